#include "render/csv/result_csv.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "base/statistics.hpp"
#include "render/text/storage_report.hpp"
#include "render/text/suspect_report.hpp"

namespace xferbench {
namespace {

// In the order of the header. What does not apply, or was not measured, stays empty.
struct CsvRecord {
  std::string number, kind, src, exe, dst, pong, bytes, sub_executors, laps;
  std::string gbps, round_trip_us, mean_ms, median_ms, stddev_ms, iterations, noisy;
  std::string figure, value;  // a probe's headline, or the size of a transfer's pieces
  std::string peak_gbps, rating;
  std::string path;  // of a transfer with storage
};

std::string csv_figure(double value) { return fmt::format("{:.6f}", value); }

void set_route(CsvRecord& record, const Route& route, bool with_rank) {
  record.src = to_text(route.sources, with_rank);
  record.exe = to_text(route.executor, with_rank);
  record.dst = to_text(route.destinations, with_rank);
}

void set_probe(CsvRecord& record, const Probe& probe, const Verdict& verdict, bool with_rank) {
  record.kind = kind_of(probe);
  for (const Executor& executor : executors_of(probe)) record.exe += to_text(executor, with_rank);
  if (const auto buffer = buffer_of(probe))
    (std::holds_alternative<AtomicAdds>(probe) ? record.dst : record.src) =
        to_text(buffer->memory, with_rank);
  if (verdict.probe_figures.empty()) return;
  record.figure = verdict.probe_figures.front().name;
  record.value = csv_figure(verdict.probe_figures.front().value);
}

CsvRecord record_of(const TestEntry& entry) {
  const Verdict& verdict = entry.verdict();
  const bool with_rank = entry.test->with_rank;
  CsvRecord record{.number = std::to_string(entry.shown_number())};
  if (const auto* transfer = entry.as<Transfer>()) {
    record.kind = "transfer";
    set_route(record, transfer->route, with_rank);
    record.sub_executors = std::to_string(transfer->sub_executors);
    if (transfer->piece_bytes != 0) {
      record.figure = "piece_bytes";
      record.value = std::to_string(transfer->piece_bytes);
    }
  } else if (const auto* pingpong = entry.as<PingPong>()) {
    record.kind = "pingpong";
    set_route(record, pingpong->ping, with_rank);
    record.pong = to_text(pingpong->pong, with_rank);
    record.laps = std::to_string(pingpong->laps);
    if (verdict.figure) record.round_trip_us = csv_figure(*verdict.figure);
  } else {
    set_probe(record, *entry.as<Probe>(), verdict, with_rank);
  }
  if (entry.bytes() > 0) record.bytes = std::to_string(entry.bytes());
  if (verdict.figure && entry.unit() == "GB/s") record.gbps = csv_figure(*verdict.figure);
  if (verdict.expected.peak_gbps) record.peak_gbps = csv_figure(*verdict.expected.peak_gbps);
  if (verdict.rating) record.rating = name_of(*verdict.rating);
  if (entry.storage() != nullptr) record.path = csv_field(storage_mark(*entry.storage()));
  if (const std::span<const double> samples = entry.samples_ms(); !samples.empty()) {
    record.mean_ms = csv_figure(mean(samples));
    record.median_ms = csv_figure(median(samples));
    record.stddev_ms = csv_figure(standard_deviation(samples));
    record.iterations = std::to_string(samples.size());
    record.noisy = verdict.noisy ? "1" : "0";
  }
  return record;
}

int executing_rank(const TestEntry& entry) {
  if (const auto* transfer = entry.as<Transfer>()) return transfer->route.executor.rank;
  if (const auto* pingpong = entry.as<PingPong>()) return pingpong->ping.executor.rank;
  return executors_of(*entry.as<Probe>()).front().rank;
}

std::string figure_fields(const CsvRecord& r) {
  return fmt::format(
      "{}", fmt::join(std::array{r.gbps, r.round_trip_us, r.mean_ms, r.median_ms, r.stddev_ms, r.iterations,
                                 r.noisy, r.figure, r.value, r.peak_gbps, r.rating, r.path},
                      ","));
}

std::string entry_fields(const CsvRecord& r) {
  return fmt::format("{}", fmt::join(std::array{r.number, r.kind, r.src, r.exe, r.dst, r.pong, r.bytes,
                                                r.sub_executors, r.laps},
                                     ","));
}

bool could_be_formula(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return false;
  if (text[first] == '=' || text[first] == '@') return true;
  // A sign is harmless in a number, and in the tables' own dashes and arrows.
  const bool is_signed = text[first] == '+' || text[first] == '-';
  return is_signed && text.find_first_not_of("0123456789.> ", first + 1) != std::string_view::npos;
}

}  // namespace

std::string result_csv_header(const Run& /*run*/) {
  return "test,label,host,number,kind,src,exe,dst,pong,bytes,sub_executors,laps,status,validation,"
         "gbps,round_trip_us,mean_ms,median_ms,stddev_ms,iterations,noisy,figure,value,peak_gbps,rating,"
         "path\n";
}

std::string result_csv_records(const JudgedTest& test, const Run& run) {
  std::string lines;
  for (const TestEntry& entry : listed_entries(test)) {
    const CsvRecord record = record_of(entry);
    lines += fmt::format("{},{},{},{},{},{},{}\n", test.number, csv_field(test.label),
                         csv_field(run.cluster.at(executing_rank(entry)).hostname), entry_fields(record),
                         status_word(test), run.measured ? validation_word(test) : "", figure_fields(record));
  }
  return lines;
}

std::string result_csv_findings(const Run& run) {
  const CsvRecord record{.kind = "finding"};
  std::string lines;
  for (const Finding& finding : run.findings) {
    if (finding.severity != Severity::Problem) continue;
    const std::string label = finding.subject + (finding.subject.empty() ? "" : ": ") + finding.evidence;
    lines += fmt::format(",{},{},{},fail,,{}\n", csv_field(label),
                         csv_field(run.cluster.at(finding.rank).hostname), entry_fields(record),
                         figure_fields(record));
  }
  for (const Suspect& suspect : run.suspects) {
    const CsvRecord of_suspect{.kind = "suspect", .src = csv_field(suspect.part)};
    lines += fmt::format(",{},{},{},fail,,{}\n", csv_field(suspect_line(suspect)), csv_field(suspect.host),
                         entry_fields(of_suspect), figure_fields(of_suspect));
  }
  return lines;
}

std::string csv_field(std::string_view text) {
  std::string field = could_be_formula(text) ? "'" : "";
  for (const char letter : text) field.append(letter == '"' ? 2 : 1, letter);
  return text.find_first_of(",\"\r\n") == std::string_view::npos ? field : '"' + field + '"';
}

}  // namespace xferbench
