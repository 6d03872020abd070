#include "render/monitoring/prometheus.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "render/fleet/fleet.hpp"
#include "render/monitoring/metric_set.hpp"
#include "render/monitoring/part_checks.hpp"
#include "render/monitoring/verdict_line.hpp"
#include "render/run_text.hpp"
#include "render/text/storage_report.hpp"

namespace xferbench {
namespace {

constexpr Metric kRunPassed{"run_passed", "1 if the run passed. 0 if it failed or gave no verdict."};
constexpr Metric kRunOutcome{"run_outcome", "1 for the way in which the run ended, and 0 for the others."};
constexpr Metric kRunTime{"run_timestamp_seconds", "When the run began, in seconds since 1970."};
constexpr Metric kRunDuration{"run_duration_seconds", "How long the run took."};
constexpr Metric kRunInfo{"run_info",
                          "Always 1. The labels give the version, and say if the hardware is emulated."};
constexpr Metric kHostPassed{"host_passed", "1 if the host passed, and 0 if a fault lies on it."};
constexpr Metric kSuspect{"suspect", "1 for each part that the run blames."};
constexpr Metric kSuspects{"suspects", "How many parts the run blames."};
constexpr Metric kPartPassed{"part_passed", "1 if the part passed the check, and 0 if the check blames it."};
constexpr Metric kLinkRate{"link_bandwidth_bytes_per_second", "What the link carried."};
constexpr Metric kLinkExpected{"link_expected_bytes_per_second",
                               "The least that the link must carry to pass."};
constexpr Metric kLinkPassed{"link_passed", "1 if the link passed, and 0 if it is slow or broken."};
constexpr Metric kEvents{"part_events_total", "What an error counter of the part read after the run."};
constexpr Metric kEventsInRun{"part_events_in_run",
                              "How far an error counter of the part rose during the run."};
constexpr Metric kFindings{"findings", "How many findings of this severity the host has."};
constexpr Metric kTests{"tests", "How many tests ran."};
constexpr Metric kTestsFailed{"tests_failed", "How many tests failed."};
constexpr Metric kTransferRate{"transfer_bandwidth_bytes_per_second", "What the transfer or probe carried."};
constexpr Metric kTransferPeak{"transfer_peak_bytes_per_second",
                               "The most that the hardware allows the transfer."};
constexpr Metric kLatency{"transfer_latency_seconds",
                          "The round trip of a ping-pong, or the time that a probe took."};
constexpr Metric kTransferPassed{"transfer_passed", "1 if its test passed, and 0 if it failed."};
constexpr Metric kLeftOut{"transfers_left_out",
                          "How many transfers have no series, since the run has too many."};
constexpr Metric kBurninBytes{"burnin_checked_bytes", "How much data the burn-in moved and checked."};

// In the order of RunOutcome.
constexpr std::array<const char*, 5> kOutcomeLabels = {"passed", "failed", "untested", "interrupted",
                                                       "dry_run"};

constexpr size_t kMostTransferSeries = 2048;  // a sweep may be endless

double bytes_per_second(double gbps) { return std::round(gbps * 1e9); }

std::optional<double> seconds_since_1970(const std::string& iso_time) {
  std::tm time{};
  if (strptime(iso_time.c_str(), "%Y-%m-%dT%H:%M:%SZ", &time) == nullptr) return std::nullopt;
  return static_cast<double>(timegm(&time));
}

class RunMetrics {
 public:
  RunMetrics(const Run& run, MetricSet& metrics) : run_(run), metrics_(metrics), name_(run_name(run)) {}

  void add_all() {
    add_outcome();
    if (!run_.measured) return;
    if (run_.has_verdict()) add_verdicts();
    for (const Check& check : run_.checks) {
      for (const CheckedLink& link : check.links) add_link(check, link);
    }
    for (const CounterChange& change : run_.counters) add_counter(change);
    add_findings();
    if (run_.timeline) add(kBurninBytes, 0, {}, run_.timeline->bytes);
    if (run_.checks.empty() && !run_.tests.empty()) add_tests();
  }

 private:
  void add_on_host(const Metric& metric, const std::string& host, MetricLabels labels, double value) {
    labels.insert(labels.begin(), {{"host", host}, {"command", name_}});
    metrics_.add(metric, labels, value);
  }

  void add(const Metric& metric, int rank, MetricLabels labels, double value) {
    add_on_host(metric, host_of_rank(run_, rank), std::move(labels), value);
  }

  void add_outcome() {
    add(kRunPassed, 0, {}, run_.outcome() == RunOutcome::Passed ? 1 : 0);
    for (size_t i = 0; i < kOutcomeLabels.size(); ++i)
      add(kRunOutcome, 0, {{"outcome", kOutcomeLabels[i]}}, i == static_cast<size_t>(run_.outcome()) ? 1 : 0);
    if (const auto started = seconds_since_1970(run_.started)) add(kRunTime, 0, {}, *started);
    if (run_.duration_s) add(kRunDuration, 0, {}, *run_.duration_s);
    const auto version =
        std::ranges::find_if(run_.versions, [](const auto& one) { return one.first == "xferbench"; });
    add(kRunInfo, 0,
        {{"version", version == run_.versions.end() ? "" : version->second}, {"note", run_.note}}, 1);
  }

  void add_verdicts() {
    // The worst come first, and so stand for a host with several ranks.
    for (const FleetHost& host : fleet_of({&run_, 1}).hosts) {
      const bool fails = host.state <= HostOutcome::Failed;
      if (fails || host.state == HostOutcome::Passed || host.state == HostOutcome::Low)
        add(kHostPassed, host.rank, {}, fails ? 0 : 1);
    }
    add(kSuspects, 0, {}, static_cast<double>(run_.suspects.size()));
    for (const Suspect& suspect : run_.suspects) {
      add_on_host(kSuspect, suspect.host,
                  {{"part", suspect.part},
                   {"direction", std::string(name_of(suspect.direction))},
                   {"alternatives", fmt::to_string(fmt::join(suspect.alternatives, " "))},
                   {"name", suspect.name},
                   {"pci_address", suspect.pci_address},
                   {"serial", suspect.serial}},
                  1);
    }
    for (const PartCheck& check : part_checks(run_)) {
      if (check.state == PartState::Unjudged) continue;
      add_on_host(kPartPassed, check.host, {{"part", check.part}, {"check", check.check}},
                  check.state == PartState::Passed ? 1 : 0);
    }
  }

  void add_link(const Check& check, const CheckedLink& link) {
    const std::string part = part_of_link(link);
    const int rank = enclosing_part(part).value_or(Part{.rank = link.rank}).rank;
    const MetricLabels labels = {{"part", part}, {"check", check.name}, {"link", link.name}};
    if (link.gbps) add(kLinkRate, rank, labels, bytes_per_second(*link.gbps));
    if (link.criterion_gbps) add(kLinkExpected, rank, labels, bytes_per_second(*link.criterion_gbps));
    if (link.state != CheckState::Unjudged && run_.has_verdict())
      add(kLinkPassed, rank, labels, link.state == CheckState::Pass ? 1 : 0);
  }

  void add_counter(const CounterChange& change) {
    if (!change.after) return;
    const MetricLabels labels = {
        {"part", name_of(change.part)}, {"counter", change.name}, {"place", change.place}};
    add(kEvents, change.part.rank, labels, static_cast<double>(*change.after));
    if (change.before) add(kEventsInRun, change.part.rank, labels, static_cast<double>(change.rise));
  }

  void add_findings() {
    std::map<std::pair<std::string, Severity>, double> counts;
    for (const Finding& finding : run_.findings)
      ++counts[{host_of_rank(run_, finding.rank), finding.severity}];
    for (const auto& [key, count] : counts)
      add_on_host(kFindings, key.first, {{"severity", std::string(name_of(key.second))}}, count);
  }

  void add_tests() {
    size_t entries = 0;
    double failed = 0;
    for (const JudgedTest& test : run_.tests) {
      const bool passed = test.passed() || run_.passed;  // a passing run provoked its failures
      failed += passed ? 0 : 1;
      for (const TestEntry& entry : speed_entries(test)) {
        if (++entries <= kMostTransferSeries) add_entry(entry, passed);
      }
    }
    add(kTests, 0, {}, static_cast<double>(run_.tests.size()));
    add(kTestsFailed, 0, {}, failed);
    add(kLeftOut, 0, {}, static_cast<double>(entries - std::min(entries, kMostTransferSeries)));
  }

  void add_entry(const TestEntry& entry, bool passed) {
    const Verdict& verdict = entry.verdict();
    const std::vector<Part> devices = devices_in(entry, run_.cluster);
    const Part part = devices.back().kind == PartKind::Drive ? devices.back() : devices.front();
    const MetricLabels labels = {{"part", name_of(part)},
                                 {"test", std::to_string(entry.test->number)},
                                 {"label", entry.test->label},
                                 {"entry", std::to_string(entry.number)},
                                 {"route", entry.name()},
                                 {"bytes", entry.bytes() > 0 ? std::to_string(entry.bytes()) : ""},
                                 {"validation", is_unvalidated(entry) ? "off" : ""},
                                 {"path", entry.storage() != nullptr ? storage_mark(*entry.storage()) : ""}};
    add(kTransferPassed, part.rank, labels, passed ? 1 : 0);
    if (verdict.expected.peak_gbps)
      add(kTransferPeak, part.rank, labels, bytes_per_second(*verdict.expected.peak_gbps));
    if (!verdict.figure) return;
    if (entry.unit() == "GB/s") {
      add(kTransferRate, part.rank, labels, bytes_per_second(*verdict.figure));
    } else {
      const double per_second = entry.unit() == "ms" ? 1e3 : entry.unit() == "us" ? 1e6 : 1e9;
      add(kLatency, part.rank, labels, *verdict.figure / per_second);
    }
  }

  const Run& run_;
  MetricSet& metrics_;
  std::string name_;
};

}  // namespace

std::string prometheus_text(std::span<const Run> runs) {
  std::vector<const Run*> newest_first;
  for (const Run& run : runs) newest_first.push_back(&run);
  // Of runs that began in the same second, a pass must not hide another outcome.
  std::ranges::sort(newest_first, std::greater(), [](const Run* run) {
    return std::tuple(std::string_view(run->started), run->outcome() != RunOutcome::Passed, run);
  });
  MetricSet metrics;
  std::set<std::pair<std::string, std::string>> shown;
  for (const Run* run : newest_first) {
    if (shown.emplace(host_of_rank(*run, 0), run_name(*run)).second) RunMetrics(*run, metrics).add_all();
  }
  return metrics.text();
}

}  // namespace xferbench
