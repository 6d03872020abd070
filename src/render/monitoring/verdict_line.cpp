#include "render/monitoring/verdict_line.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "base/text.hpp"
#include "base/units.hpp"
#include "model/entry_locations.hpp"
#include "render/fleet/fleet.hpp"
#include "render/fleet/fleet_text.hpp"
#include "render/run_text.hpp"

namespace xferbench {
namespace {

constexpr size_t kHeadBytes = 80;  // node-problem-detector keeps this much of a message
constexpr size_t kLeastHostBytes = 24;
constexpr size_t kMostReasonBytes = 400;
constexpr size_t kMostFurtherSuspects = 4;

// A long name loses its domain first, and then its middle, since hosts mostly differ at the end.
std::string host_within(std::string host, size_t bytes) {
  if (host.size() > bytes && host.find('.') > 0) host = host.substr(0, host.find('.'));
  if (host.size() <= bytes) return host;
  const std::string_view start = first_bytes(host, (bytes - 1) / 2);
  const size_t middle = first_bytes(host, host.size() - (bytes - 1 - start.size()) + 3).size();
  return fmt::format("{}~{}", start, host.substr(middle));
}

// "FAIL node17" and `head`, both within the first bytes of the line, and then `rest`.
std::string failure_text(const std::string& host, const std::string& head, const std::string& rest) {
  constexpr std::string_view kStart = "FAIL ";
  const std::string whole = on_one_line(host);
  const size_t room = kHeadBytes - kStart.size();
  const std::string shown = host_within(whole, room - std::min(head.size(), room - kLeastHostBytes));
  return fmt::format("{}{}{}{}{}", kStart, shown, head, rest, shown == whole ? "" : " (on " + whole + ")");
}

std::string reason_text(const std::string& reason) { return ": " + shortened(reason, kMostReasonBytes); }

std::string directed_parts(const Suspect& suspect) {
  return suspect_parts(suspect) +
         (suspect.direction == Direction::Both ? "" : fmt::format(" ({})", name_of(suspect.direction)));
}

// A rail or an uplink lies on no one host, so it goes by the first that it affects.
std::string first_host_of(const Suspect& suspect, const Run& run) {
  if (!suspect.host.empty()) return suspect.host;
  return host_of_rank(run, suspect.ranks.empty() ? 0 : suspect.ranks.front());
}

std::string suspects_text(const Run& run) {
  const Suspect& first = run.suspects.front();
  const auto others = std::span(run.suspects).subspan(1);
  std::string rest = others.empty() ? "" : " and " + counted(others.size(), "more part");
  rest += reason_text(first.evidence);
  std::vector<std::string> named;
  for (const Suspect& other : others.first(std::min(others.size(), kMostFurtherSuspects)))
    named.push_back(fmt::format("{} on {}", directed_parts(other), first_host_of(other, run)));
  if (!named.empty())
    rest +=
        fmt::format(". Also {}{}", fmt::join(named, ", "), named.size() < others.size() ? " and others" : "");
  const bool spans_hosts = first.host.empty() && first.ranks.size() > 1;
  const std::string more_hosts =
      spans_hosts ? fmt::format(" and {},", counted(first.ranks.size() - 1, "more host")) : "";
  return failure_text(first_host_of(first, run), more_hosts + " " + directed_parts(first), rest);
}

// A failed test shows which devices took part, and not which of them is to blame.
std::string failed_test_text(const JudgedTest& test, const Run& run) {
  const Failure& failure = test.failures.front();
  if (const Collective* collective = collective_in(test.test)) {
    return failure_text(host_of_rank(run, failure.rank.value_or(0)),
                        fmt::format(": {} failed, and names no part", name_of(collective->kind)),
                        reason_text(failure.message));
  }
  const std::vector<bool> blamed = blamed_entries(test);
  const auto entry = static_cast<size_t>(std::ranges::find(blamed, true) - blamed.begin());
  std::vector<Part> devices;
  if (entry < blamed.size() && failure.kind != FailureKind::LostRank)
    devices = devices_in({&test, entry}, run.cluster);
  if (devices.empty()) devices = {{PartKind::Host, failure.rank.value_or(0)}};
  std::vector<std::string> names;
  names.reserve(devices.size());
  for (const Part& device : devices) names.push_back(name_of(device));
  return failure_text(host_of_rank(run, devices.front().rank),
                      fmt::format(": test {} on {}", test.number, fmt::join(names, ", ")),
                      reason_text(failure.message.substr(0, failure.message.find('\n'))));
}

std::string failed_run_text(const Run& run, const TestTally& tests) {
  if (!run.suspects.empty()) return suspects_text(run);
  if (tests.first_failed) return failed_test_text(*tests.first_failed, run);
  if (!run.error.empty()) return failure_text(host_of_rank(run, 0), ": broke off", reason_text(run.error));
  const auto problem = std::ranges::find(run.findings, Severity::Problem, &Finding::severity);
  if (problem == run.findings.end())
    return failure_text(host_of_rank(run, 0), ": ", run_name(run) + " did not pass, and names no part");
  const std::string subject =
      problem->subject.empty() ? std::string(name_of(problem->topic)) : problem->subject;
  return failure_text(host_of_rank(run, problem->rank), " " + subject, reason_text(problem->evidence));
}

std::string what_passed(const Run& run, const TestTally& tests) {
  if (!run.measured) return fmt::format("checked {}, and measured nothing", counted(tests.count, "test"));
  if (run.timeline) return "found no faulty part in " + elapsed_text(run.timeline->elapsed_s);
  if (run.checks.empty())
    return fmt::format("ran {}{}", counted(tests.count, "test"),
                       tests.any_unvalidated ? ", UNVALIDATED" : "");
  size_t sound = 0;
  size_t unjudged = 0;
  size_t slow = 0;
  for (const Check& check : run.checks) {
    for (const CheckedLink& link : check.links)
      ++(link.state == CheckState::Pass ? sound : link.state == CheckState::Unjudged ? unjudged : slow);
  }
  return fmt::format("found {}{}{}", counted(sound, "sound link"),
                     slow == 0 ? "" : fmt::format(" and {} slow or broken", slow),
                     unjudged == 0 ? "" : fmt::format(", and did not judge {}", unjudged));
}

std::string passed_run_text(const Run& run, const TestTally& tests) {
  std::set<std::string> hosts;
  for (const Machine& machine : run.cluster) hosts.insert(machine.hostname);
  return fmt::format("PASS {}{}: {} {}", host_of_rank(run, 0),
                     hosts.size() > 1 ? " and " + counted(hosts.size() - 1, "more host") : "", run_name(run),
                     what_passed(run, tests));
}

std::string verdict_text(const Run& run, const TestTally& tests) {
  switch (run.outcome()) {
    case RunOutcome::Failed:
      return failed_run_text(run, tests);
    case RunOutcome::Untested:
      return failure_text(host_of_rank(run, 0), ": could not test", reason_text(untested_text(run)));
    case RunOutcome::Interrupted:
      return failure_text(host_of_rank(run, 0), ": could not test", ": the run was interrupted");
    default:
      return passed_run_text(run, tests);
  }
}

}  // namespace

void TestTally::add(const JudgedTest& test, bool failure_expected) {
  count += test.skipped() ? 0 : 1;
  any_unvalidated = any_unvalidated || test.validation == Validation::Off;
  if (!test.passed() && !failure_expected && !first_failed) first_failed = test;
}

TestTally tally_of(const Run& run) {
  TestTally tally;
  for (const JudgedTest& test : run.tests) tally.add(test);
  return tally;
}

std::string verdict_line(const Run& run, const TestTally& tests) {
  return on_one_line(verdict_text(run, tests) + (run.note.empty() ? "" : " [" + run.note + "]"));
}

std::string run_name(const Run& run) {
  if (!run.name.empty()) return run.name;
  return run.command.size() > 1 && !run.command[1].starts_with('-') ? run.command[1] : "xferbench";
}

std::string host_of_rank(const Run& run, int rank) {
  const bool is_known = rank >= 0 && std::cmp_less(rank, run.cluster.size());
  return is_known && !run.cluster[rank].hostname.empty() ? run.cluster[rank].hostname : "unknown-host";
}

std::vector<Part> devices_in(const TestEntry& entry, const Cluster& cluster) {
  std::set<Part> devices;
  std::vector<Executor> executors;
  for_each_location(entry.test->test.entries.at(entry.number), [&]<class Location>(const Location& used) {
    if constexpr (std::is_same_v<Location, Executor>) {
      executors.push_back(used);
    } else {
      if (is_gpu_memory(used.kind)) devices.insert({PartKind::Gpu, used.rank, used.index});
      if (is_storage(used.kind)) devices.insert({PartKind::Drive, used.rank, used.index});
    }
  });
  for (const Executor& executor : executors) {
    if (runs_on_gpu(executor.kind)) devices.insert({PartKind::Gpu, executor.rank, executor.index});
    if (const auto nic = nic_of_executor(executor, cluster))
      devices.insert({PartKind::Nic, executor.rank, *nic});
  }
  if (devices.empty()) return {{PartKind::Host, executors.empty() ? 0 : executors.front().rank}};
  return {devices.begin(), devices.end()};
}

}  // namespace xferbench
