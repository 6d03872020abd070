#include "assess/judged_test.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "assess/figures.hpp"
#include "base/statistics.hpp"
#include "base/units.hpp"

namespace xferbench {
namespace {

std::string probe_name(const Probe& probe, bool with_rank) {
  if (const auto* collective = std::get_if<Collective>(&probe))
    return fmt::format("{} over {} GPUs{}", kind_of(probe), collective->executors.size(),
                       collective->in_place ? " in place" : "");
  std::string name = fmt::format("{} ", kind_of(probe));
  for (const Executor& executor : executors_of(probe)) name += to_text(executor, with_rank);
  if (const auto buffer = buffer_of(probe)) name.append(" ").append(to_text(buffer->memory, with_rank));
  if (const auto* adds = std::get_if<AtomicAdds>(&probe)) name.append(" ").append(name_of(adds->type));
  if (const auto* launches = std::get_if<EmptyLaunches>(&probe))
    name += fmt::format(" batch={} blocks={} block_size={}", launches->batch, launches->blocks,
                        launches->block_size);
  return name;
}

}  // namespace

JudgedTest judge_test(TestResult result, const Cluster& cluster) {
  JudgedTest test{std::move(result)};
  test.with_rank = cluster.size() > 1;
  test.verdicts = verdicts_of(test, cluster);
  for (const ExecutorResult& executor : test.executors) {
    const std::uint64_t bytes = executor_bytes(test, executor);
    test.executor_gbps.push_back(bytes > 0 ? std::optional(gbps(bytes, mean(executor.samples_ms)))
                                           : std::nullopt);
  }
  return test;
}

bool add_untested(Assessment& run, std::vector<std::string> untested) {
  run.untested = std::move(untested);
  const bool has_fault =
      !run.suspects.empty() || std::ranges::count(run.findings, Severity::Problem, &Finding::severity) > 0;
  if (run.untested.empty() || (has_fault && !run.passed)) return false;
  run.passed = false;
  return true;
}

std::span<const double> TestEntry::samples_ms() const {
  return number < test->entries.size() ? test->entries[number].samples_ms : std::span<const double>();
}

const StorageMethod* TestEntry::storage() const {
  if (number >= test->entries.size()) return nullptr;
  const std::optional<StorageMethod>& method = test->entries[number].storage;
  return method ? &*method : nullptr;
}

std::string TestEntry::name() const {
  if (const auto* transfer = as<Transfer>()) return entry_text(*transfer, test->with_rank);
  if (const auto* probe = as<Probe>()) return probe_name(*probe, test->with_rank);
  return to_text(as<PingPong>()->ping, test->with_rank) + " <+> " +
         to_text(as<PingPong>()->pong, test->with_rank);
}

std::string_view TestEntry::unit() const {
  const auto* probe = as<Probe>();
  if (probe == nullptr) return as<Transfer>() != nullptr ? "GB/s" : "us";
  const std::string_view figure = probe_figure_names(*probe).back();
  return figure.ends_with("gbps") ? "GB/s" : figure.substr(figure.rfind('_') + 1);
}

std::uint64_t TestEntry::bytes() const {
  if (const auto* collective = std::get_if<Collective>(as<Probe>())) return collective->bytes;
  if (const auto* probe = as<Probe>()) return buffer_of(*probe).value_or(ProbeBuffer()).bytes;
  return as<Transfer>() != nullptr ? as<Transfer>()->bytes : 0;
}

int TestEntry::sub_executors() const { return as<Transfer>() != nullptr ? as<Transfer>()->sub_executors : 0; }

size_t TestEntry::shown_number() const {
  return as<Probe>() == nullptr ? number : probe_number(test->test, number);
}

std::vector<TestEntry> listed_entries(const JudgedTest& test) {
  std::vector<TestEntry> entries(test.test.entries.size());
  for (size_t i = 0; i < entries.size(); ++i) entries[i] = {&test, i};
  std::ranges::sort(entries, {}, [&](const TestEntry& entry) {
    return std::pair(test.test.entries[entry.number].index(), entry.number);
  });
  return entries;
}

bool measures_speed(const Entry& entry) {
  return std::get_if<ClockSkew>(std::get_if<Probe>(&entry)) == nullptr;
}

std::vector<TestEntry> speed_entries(const JudgedTest& test) {
  if (test.skipped()) return {};
  std::vector<TestEntry> entries = listed_entries(test);
  std::erase_if(entries,
                [&](const TestEntry& entry) { return !measures_speed(test.test.entries[entry.number]); });
  return entries;
}

std::vector<size_t> noisy_entries(const JudgedTest& test) {
  std::vector<size_t> numbers;
  for (size_t i = 0; i < test.verdicts.size(); ++i) {
    // The tables of launches and clocks, which have no buffer, show their own range.
    const TestEntry entry{&test, i};
    if (entry.verdict().noisy && (entry.as<Probe>() == nullptr || entry.bytes() > 0))
      numbers.push_back(entry.shown_number());
  }
  return numbers;
}

}  // namespace xferbench
