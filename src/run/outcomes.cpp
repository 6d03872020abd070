#include "run/outcomes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/statistics.hpp"
#include "run/layout.hpp"
#include "run/phases.hpp"

namespace xferbench {
namespace {

// Every rank of a collective times its own members. Each gets the mean of those times, as in nccl-tests.
void average_over_ranks(std::vector<SampleLog>& logs) {
  std::vector<std::vector<double>*> by_rank;
  for (SampleLog& log : logs) {
    if (!log.entries.empty()) by_rank.push_back(&log.entries.begin()->second.measured.samples_ms);
  }
  for (size_t i = 0; !by_rank.empty() && i < by_rank.front()->size(); ++i) {
    double sum = 0;
    for (const std::vector<double>* own : by_rank) sum += own->at(i);
    for (std::vector<double>* own : by_rank) (*own)[i] = sum / static_cast<double>(by_rank.size());
  }
}

}  // namespace

void SampleLog::add(const Outcomes& outcomes, const TestSpec& test, const Settings& settings) {
  constexpr size_t kMostKeptLaps = 10'000'000;
  const int passes = settings.run.subiterations;
  std::map<size_t, const ItemOutcome*> longest;  // a planted fault may cut a transfer into pieces
  for (const ItemOutcome& outcome : outcomes.items) {
    if (outcome.pong) continue;
    const ItemOutcome*& piece = longest[outcome.entry];
    if (piece == nullptr || outcome.ms > piece->ms) piece = &outcome;
  }
  std::map<Executor, double> rows;
  for (const auto& [number, outcome] : longest) {
    const Entry& entry = test.numbered(number);
    auto& [row, measured, lap_us] = entries[number];
    row = outcome->row;
    measured.samples_ms.push_back(outcome->ms / (std::holds_alternative<Transfer>(entry) ? passes : 1));
    if (!outcome->units.empty()) measured.units.push_back(outcome->units);
    measured.storage = outcome->storage;
    if (lap_us.size() < kMostKeptLaps)
      lap_us.insert(lap_us.end(), outcome->lap_us.begin(), outcome->lap_us.end());
    if (std::holds_alternative<Probe>(entry)) measured.readings.push_back(outcome->readings);
    // An executor that only pings takes as long as its slowest ping-pong.
    if (std::holds_alternative<PingPong>(entry)) rows[row] = std::max(rows[row], outcome->ms);
  }
  // A CPU's transfers with and without storage run as two jobs.
  for (const ExecutorOutcome& executor : outcomes.executors) rows.erase(executor.executor);
  for (const auto& [row, ms] : outcomes.executors) rows[row] = std::max(rows[row], ms / passes);
  for (const auto& [row, ms] : rows) executors[row].push_back(ms);
}

void SampleLog::close(const Settings& settings) {
  for (auto& [number, samples] : entries) {
    if (samples.lap_us.empty()) continue;
    std::ranges::sort(samples.lap_us);
    for (const int percent : settings.display.percentiles)
      samples.measured.lap_percentiles_us.push_back(percentile(samples.lap_us, percent));
  }
}

void merge_logs(std::vector<SampleLog> logs, TestResult& result) {
  const bool is_collective = collective_in(result.test) != nullptr;
  if (is_collective) average_over_ranks(logs);
  SampleLog all;
  for (SampleLog& log : logs) {
    all.entries.merge(log.entries);
    all.executors.merge(log.executors);
    std::vector<double>& slowest = result.wall_samples_ms;
    slowest.resize(std::max(slowest.size(), log.wall_samples_ms.size()));
    for (size_t i = 0; i < log.wall_samples_ms.size(); ++i)
      slowest[i] = std::max(slowest[i], log.wall_samples_ms[i]);
  }
  std::map<Executor, ExecutorResult> rows;
  for (size_t number = 0; number < result.test.entries.size(); ++number) {
    EntrySamples& samples = all.entries[number];
    const std::vector<double>& times = samples.measured.samples_ms;
    const bool probe = std::holds_alternative<Probe>(result.test.entries[number]);
    if (times.size() != result.wall_samples_ms.size() ||
        !std::ranges::all_of(times, [&](double ms) { return (probe && !is_collective) || ms > 0; })) {
      const char* complaint =
          probe ? " did not run"
                : " has no measurable time in some iteration: it did not run, or is too short for the clock";
      throw TestFailed{{{FailureKind::Runtime, {}, entry_name(result.test, number) + complaint}}};
    }
    result.entries.push_back(std::move(samples.measured));
    if (!probe) rows[samples.row].entries.push_back(number);
  }
  for (auto& [row, executor] : rows) {
    executor.executor = row;
    executor.samples_ms = std::move(all.executors[row]);
    result.executors.push_back(std::move(executor));
  }
}

std::vector<Failure> check_completion(const Outcomes& outcomes, const TestSpec& test, const Cluster& cluster,
                                      const std::string& moment) {
  std::vector<Failure> failures;
  for (const ItemOutcome& outcome : outcomes.items) {
    const auto label = [&] { return entry_label(test, outcome.entry, cluster); };
    if (outcome.failure)
      failures.push_back({outcome.failure->kind, {}, label() + ": " + outcome.failure->message});
    const auto* pingpong = std::get_if<PingPong>(&test.numbered(outcome.entry));
    const std::uint32_t lap = outcome.progress.flags_seen;
    if (pingpong == nullptr || lap == pingpong->laps + 1U) continue;
    const std::string when = lap == 0 ? "never saw its partner start"
                                      : fmt::format("stopped in lap {} of {}", lap, pingpong->laps);
    failures.push_back(
        {FailureKind::Stall,
         {},
         fmt::format("{}, {}: stalled: {} {}\nit waited for flag {} and found {}", label(), moment,
                     outcome.pong ? "pong" : "ping", when, lap_flag(lap), outcome.progress.last_found)});
  }
  return failures;
}

std::vector<Failure> check_checksums(const Outcomes& outcomes,
                                     const std::map<size_t, std::uint64_t>& expected, const TestSpec& test,
                                     const Cluster& cluster, const std::string& moment) {
  std::map<size_t, std::uint64_t> found;
  for (const ItemOutcome& outcome : outcomes.items) found[outcome.entry] += outcome.checksum;
  std::vector<Failure> failures;
  for (const auto& [transfer, checksum] : expected) {
    if (found[transfer] == checksum) continue;
    failures.push_back(
        {FailureKind::WrongChecksum, transfer,
         fmt::format("{}, {}: {}\nchecksum of the words read: expected 0x{:016X}, found 0x{:016X}",
                     entry_label(test, transfer, cluster), moment,
                     found[transfer] == 0 ? "never read" : "read wrong data, or not all of it", checksum,
                     found[transfer])});
  }
  return failures;
}

}  // namespace xferbench
