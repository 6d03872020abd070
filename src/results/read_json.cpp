#include <fstream>

#include "base/error.hpp"
#include "results/counters_json.hpp"
#include "results/optional_fields.hpp"
#include "results/read_test.hpp"
#include "results/result_json.hpp"
#include "results/suspects_json.hpp"
#include "results/timeline_json.hpp"
#include "topology/free_memory.hpp"
#include "topology/machine_json.hpp"

namespace xferbench {
namespace {

Finding read_finding(const JsonInput& input) {
  const auto rank = input.find("rank");
  const auto of_one_host = input.find("of_one_host");
  return {enumerator_at(input, "severity", Severity::Ok).value_or(Severity::Advice),
          enumerator_at(input, "topic", Topic::LostRank).value_or(Topic::Bandwidth),
          text_at(input, "subject"),
          text_at(input, "evidence"),
          text_at(input, "cure"),
          rank ? rank->integer() : 0,
          !of_one_host || of_one_host->boolean()};
}

ChartData read_chart(const JsonInput& input) {
  ChartData data{
      .chart = {.kind = input.at("kind").text() == "curves" ? ChartKind::Curves : ChartKind::Matrix,
                .title = text_at(input, "title"),
                .unit = text_at(input, "unit"),
                .row_title = text_at(input, "row_title"),
                .column_title = text_at(input, "column_title"),
                .lower_is_better = switch_at(input, "lower_is_better", false)},
      .rows = texts_of(input.at("rows").items()),
      .columns = texts_of(input.at("columns").items())};
  for (const JsonInput& row : input.at("values").items()) {
    auto& values = data.values.emplace_back();
    for (const JsonInput& cell : row.items()) {
      values.push_back(cell.is_null() ? std::nullopt : std::optional(cell.number()));
    }
    if (values.size() != data.columns.size()) row.refuse("expected a value for each column");
  }
  if (data.values.size() != data.rows.size()) input.at("values").refuse("expected a list for each row");
  return data;
}

Run read_run(const JsonInput& document, const std::string& file_name) {
  document.require_schema(kResultSchema);
  if (!document.find("tests")) document.refuse("holds no results; they are saved by a run with --json FILE");
  Run run;
  run.file = file_name;
  run.cut_short = document.is_cut_short() || switch_at(document, "cut_short", false);
  run.passed = !run.cut_short && read_status(document);
  run.command = texts_of(items_at(document, "command"));
  run.started = text_at(document, "started");
  run.name = text_at(document, "name");
  run.duration_s = number_at(document, "duration_s");
  run.note = text_at(document, "note");
  run.measured = switch_at(document, "measured", true);
  run.interrupted = switch_at(document, "interrupted", false);
  run.error = text_at(document, "error");
  run.untested = texts_of(items_at(document, "untested"));
  run.could_not_test = switch_at(document, "could_not_test", false);
  if (const auto seed = document.find("seed")) run.seed = seed->whole_number();
  run.versions = values_at(document, "versions");
  run.settings = values_at(document, "settings");
  if (document.find("topology")) run.cluster = read_cluster(document);
  run.rank_addresses = texts_of(items_at(document, "rank_addresses"));
  const JsonInput::Items tests = document.at("tests").items();
  run.tests.reserve(tests.size());
  for (const JsonInput& test : tests) run.tests.push_back(read_test(test, run));
  for (const JsonInput& finding : items_at(document, "findings"))
    run.findings.push_back(read_finding(finding));
  read_suspects_and_checks(document, run);
  run.counters = read_counters(document);
  run.timeline = read_timeline(document);
  if (const auto view = document.find("view")) {
    run.view_text = text_at(*view, "text");
    for (const JsonInput& chart : items_at(*view, "charts")) run.charts.push_back(read_chart(chart));
  }
  return run;
}

void refuse_csv(const std::filesystem::path& file) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(file, error)) return;  // a pipe can be read only once
  constexpr std::string_view kCsvStart = "test,label,";
  std::string start(kCsvStart.size(), '\0');
  std::ifstream(file).read(start.data(), std::ssize(start));
  if (start == kCsvStart)
    throw InputError(file.string() + " is CSV, which a spreadsheet opens. Give the file of --json instead");
}

JsonInput load_unless_csv(const std::filesystem::path& file, std::uint64_t free_memory) {
  try {
    return JsonInput::load(file, UINT64_MAX, free_memory, "tests");  // a long run has no bound on its size
  } catch (const InputError&) {
    refuse_csv(file);
    throw;
  }
}

JsonInput load_result_document(const std::filesystem::path& file, std::optional<std::uint64_t> free_memory) {
  JsonInput document = load_unless_csv(file, free_memory ? *free_memory : available_memory(SystemFiles()));
  // Under any other name it may be a baseline that was damaged in a copy, and must not pass for one.
  if (document.is_cut_short() && file.filename().string().find(kPartialSuffix) == std::string::npos) {
    document.refuse("not valid JSON: it is cut short. To read the tests that it holds, add " +
                    std::string(kPartialSuffix) + " to its name");
  }
  return document;
}

}  // namespace

Run parse_run(std::string_view text, const std::string& file_name) {
  return read_run(JsonInput::parse(text, file_name), file_name);
}

Run load_run(const std::filesystem::path& file, std::optional<std::uint64_t> free_memory) {
  return read_run(load_result_document(file, free_memory), file);
}

std::optional<Run> load_run_if_it_is_one(const std::filesystem::path& file,
                                         std::optional<std::uint64_t> free_memory) {
  const JsonInput document = load_result_document(file, free_memory);
  if (!document.is_object() || !document.find("tests")) return std::nullopt;
  return read_run(document, file);
}

}  // namespace xferbench
