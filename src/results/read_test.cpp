#include "results/read_test.hpp"

#include <algorithm>
#include <charconv>
#include <map>

#include "results/location_text.hpp"
#include "results/optional_fields.hpp"
#include "results/result_json.hpp"

namespace xferbench {
namespace {

double measured_figure(const JsonInput& input) {
  const double value = input.number();
  if (value < 1e-30 || value > 1e30) input.refuse("not a figure that can have been measured");
  return value;
}

std::vector<double> numbers_at(const JsonInput& object, std::string_view key) {
  const JsonInput::Items items = items_at(object, key);
  std::vector<double> numbers;
  numbers.reserve(items.size());
  for (const JsonInput& item : items) numbers.push_back(item.number());
  return numbers;
}

// An entry's three parts, which a test keeps in three lists.
struct ReadEntry {
  Entry entry;
  EntryResult measured;
  Verdict verdict;
};

class TestReader {
 public:
  TestReader(const JsonInput& input, Run& run) : input_(input), run_(run) {}

  JudgedTest read() && {
    test_.number = run_.tests.size() + 1;
    test_.label = text_at(input_, "label");
    test_.with_rank = run_.cluster.size() > 1;
    test_.settings = values_at(input_, "settings");
    test_.warnings = texts_of(items_at(input_, "warnings"));
    test_.skip_reason = text_at(input_, "skip_reason");
    if (!test_.skipped() && !read_status(input_)) read_failures();
    has_figures_ = run_.measured && test_.passed() && !test_.skipped();
    read_entries();
    for (const JsonInput& row : items_at(input_, "executors")) {
      test_.executors.push_back(
          {.executor = executor(row.at("exe")), .samples_ms = {row.at("mean_ms").number()}});
      test_.executor_gbps.push_back(number_at(row, "gbps"));
    }
    test_.wall_samples_ms = numbers_at(input_, "wall_samples_ms");
    return std::move(test_);
  }

 private:
  void read_failures() {
    const auto name = [](FailureKind kind) { return kFailureKindNames.at(static_cast<size_t>(kind)); };
    for (const JsonInput& item : items_at(input_, "failures")) {
      const auto kind = enumerator_at<FailureKind>(item, "kind", kFailureKindNames.size(), name);
      Failure& failure = test_.failures.emplace_back(
          Failure{kind.value_or(FailureKind::Runtime), {}, item.at("message").text()});
      if (const auto rank = item.find("rank")) failure.rank = rank->integer();
      if (const auto entry = item.find("transfer")) failure.entry = entry->whole_number();
    }
    if (test_.failures.empty()) test_.failures.emplace_back();
  }

  // The file has a list for each kind of entry, and numbers the transfers and ping-pongs in one sequence.
  void read_entries() {
    std::multimap<std::uint64_t, ReadEntry> entries;
    const auto add = [&](const JsonInput& item, ReadEntry entry) {
      if (has_figures_) entry.measured.samples_ms = numbers_at(item, "samples_ms");
      entry.verdict.noisy = switch_at(item, "noisy", false);
      if (text_at(item, "validation") == "off") test_.validation = Validation::Off;
      const auto number = std::holds_alternative<Probe>(entry.entry) ? std::nullopt : item.find("number");
      entries.emplace(number ? number->whole_number() : UINT64_MAX, std::move(entry));
    };
    for (const JsonInput& item : items_at(input_, "transfers")) add(item, transfer(item));
    for (const JsonInput& item : items_at(input_, "pingpongs")) add(item, pingpong(item));
    for (const JsonInput& item : items_at(input_, "probes")) add(item, probe(item));
    for (auto& [number, read] : entries) {
      test_.test.entries.push_back(std::move(read.entry));
      test_.verdicts.push_back(std::move(read.verdict));
      if (has_figures_) test_.entries.push_back(std::move(read.measured));
    }
  }

  template <class Location>
  Location location(const JsonInput& input, const std::optional<Location>& parsed) {
    if (!parsed) input.refuse("names no memory or executor that this release knows");
    test_.with_rank = test_.with_rank || parsed->rank > 0;
    return *parsed;
  }
  Memory memory(const JsonInput& input) { return location(input, memory_from_text(input.text())); }
  Executor executor(const JsonInput& input) { return location(input, executor_from_text(input.text())); }

  Route route(const JsonInput& input) {
    Route read{.executor = executor(input.at("exe"))};
    for (const JsonInput& item : input.at("src").items()) read.sources.push_back(memory(item));
    for (const JsonInput& item : input.at("dst").items()) read.destinations.push_back(memory(item));
    return read;
  }

  ReadEntry transfer(const JsonInput& input) {
    ReadEntry read{
        Transfer{route(input), input.at("bytes").whole_number(), input.at("sub_executors").integer()}};
    if (const auto piece = input.find("piece_bytes"))
      std::get<Transfer>(read.entry).piece_bytes = piece->whole_number();
    Verdict& verdict = read.verdict;
    verdict.expected.limit.channel = {.name = text_at(input, "limit"),
                                      .peak_gbps = number_at(input, "limit_gbps").value_or(0)};
    verdict.expected.peak_gbps = number_at(input, "peak_gbps");
    if (!has_figures_) return read;
    verdict.figure = measured_figure(input.at("gbps"));
    if (const auto method = input.find("storage")) {
      read.measured.storage = {text_at(*method, "path"), text_at(*method, "interface"),
                               text_at(*method, "why_staged"), text_at(*method, "why_cached")};
    }
    verdict.share = number_at(input, "share_of_peak");
    verdict.rating = enumerator_at(input, "rating", Rating::Untrusted);
    verdict.cached = switch_at(input, "cached", false);
    const std::string text = text_at(input, "verdict");
    if (const size_t colon = text.find(": "); colon != std::string::npos)
      verdict.reasons = {text.substr(colon + 2)};
    return read;
  }

  ReadEntry pingpong(const JsonInput& input) {
    PingPong halves{.laps = input.at("laps").integer()};
    if (halves.laps == 0) input.at("laps").refuse("expected at least one lap");
    if (input.find("ping")) halves = {route(input.at("ping")), route(input.at("pong")), halves.laps};
    ReadEntry read{std::move(halves)};
    if (!has_figures_) return read;
    read.verdict.figure = measured_figure(input.at("round_trip_us"));
    const auto laps = input.find("lap_percentiles_us");
    std::map<int, double> by_percent;
    for (const std::string& key : laps ? laps->keys() : std::vector<std::string>()) {
      int percent = 0;
      if (std::from_chars(key.data(), key.data() + key.size(), percent).ec != std::errc())
        laps->refuse("expected percentages as keys");
      by_percent[percent] = laps->at(key).number();
    }
    if (laps) run_.percentiles.clear();
    for (const auto& [percent, us] : by_percent) {
      run_.percentiles.push_back(percent);
      read.measured.lap_percentiles_us.push_back(us);
    }
    return read;
  }

  Probe probe_spec(const JsonInput& input) {
    std::vector<Executor> executors;
    for (const JsonInput& item : input.at("exe").items()) executors.push_back(executor(item));
    if (executors.empty()) input.at("exe").refuse("expected at least one executor");
    const auto count = [&](std::string_view key) { return input.at(key).integer(); };
    const std::string kind = input.at("kind").text();
    if (const auto* name = std::ranges::find(kCollectiveNames, kind); name != kCollectiveNames.end()) {
      return Collective{static_cast<CollectiveKind>(name - kCollectiveNames.begin()), executors,
                        input.at("bytes").whole_number(), count("calls"),
                        switch_at(input, "in_place", false)};
    }
    if (kind == kind_of(AtomicAdds())) {
      return AtomicAdds{executors, memory(input.at("memory")),
                        enumerator_at(input, "type", AtomicType::Bf16).value_or(AtomicType::Int32),
                        input.at("bytes").whole_number(), count("rounds")};
    }
    if (kind == kind_of(PointerChase()))
      return PointerChase{executors[0], memory(input.at("memory")), input.at("bytes").whole_number(),
                          input.at("loads").whole_number()};
    if (kind == kind_of(EmptyLaunches()))
      return EmptyLaunches{executors[0], count("batch"), count("blocks"), count("block_size")};
    if (kind == kind_of(Pinning()))
      return Pinning{executors[0], memory(input.at("memory")), input.at("bytes").whole_number()};
    if (kind != kind_of(ClockSkew())) input.at("kind").refuse("names no probe that this release knows");
    return ClockSkew{.executor = executors[0], .blocks = count("blocks"), .timestamps = count("timestamps")};
  }

  ReadEntry probe(const JsonInput& input) {
    const Probe spec = probe_spec(input);
    ReadEntry read{spec};
    if (!has_figures_) return read;
    std::vector<ProbeFigure>& figures = read.verdict.probe_figures;
    for (const std::string_view name : probe_figure_names(spec))
      figures.push_back({name, input.at(name).number()});
    const bool is_speed = !std::holds_alternative<ClockSkew>(spec);
    read.verdict.figure = is_speed ? measured_figure(input.at(figures.back().name)) : figures.back().value;
    return read;
  }

  const JsonInput& input_;
  Run& run_;
  JudgedTest test_;
  bool has_figures_ = false;
};

}  // namespace

JudgedTest read_test(const JsonInput& input, Run& run) { return TestReader(input, run).read(); }

bool read_status(const JsonInput& object) {
  const std::string status = object.at("status").text();
  if (status != "pass" && status != "fail") object.at("status").refuse("expected pass or fail");
  return status == "pass";
}

SettingValues values_at(const JsonInput& object, std::string_view key) {
  SettingValues values;
  const auto field = object.find(key);
  if (!field) return values;
  values.reserve(field->key_count());
  for (std::string& name : field->keys()) {
    std::string text = text_at(*field, name);
    values.emplace_back(std::move(name), std::move(text));
  }
  return values;
}

}  // namespace xferbench
