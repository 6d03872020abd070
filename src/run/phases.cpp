#include "run/phases.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "model/entry_locations.hpp"
#include "run/executors/collective/library_errors.hpp"

namespace xferbench {
namespace {

// What a rank says of its part of a phase, and what rank 0 answers.
struct PhaseReport {
  bool interrupted = false;
  std::vector<Failure> failures;
  std::string result;
};

void serialize(auto& archive, PhaseReport& report) {
  archive(report.interrupted, report.failures, report.result);
}

PhaseReport attempt(const std::function<std::string()>& part) {
  try {
    return {.result = part()};
  } catch (TestFailed& failed) {
    return {.failures = std::move(failed.failures)};
  } catch (const CollectiveLibraryStall& error) {
    return {
        .failures = {{.kind = FailureKind::Stall, .message = error.what(), .library = LibraryFault::Stall}}};
  } catch (const CollectiveLibraryError& error) {
    return {.failures = {{.message = error.what(), .library = LibraryFault::Error}}};
  } catch (const StallError& error) {
    return {
        .failures = {{FailureKind::Stall,
                      {},
                      fmt::format("stalled: {}\n--timeout sets how long a wait may take", error.what())}}};
  } catch (const UnavailableError& error) {
    return {.failures = {{FailureKind::Unavailable, {}, error.what()}}};
  } catch (const std::exception& error) {
    return {.failures = {{FailureKind::Runtime, {}, error.what()}}};
  }
}

}  // namespace

std::string Phases::run(const std::function<std::string()>& part, const Answerer& conclude) {
  PhaseReport own = attempt(part);
  own.interrupted = interrupted_ != nullptr && *interrupted_;
  for (Failure& failure : own.failures) failure.rank = communicator_.rank();
  if (communicator_.size() > 1) {
    for (Failure& failure : own.failures)
      failure.message.insert(0, fmt::format("rank {}: ", communicator_.rank()));
  }
  std::vector<Failure> of_all_ranks;
  auto answer = unpack<PhaseReport>(communicator_.exchange(
      pack(own), [&](const Messages& reports) { return judge(reports, conclude, of_all_ranks); }));
  any_interrupted_ = answer.interrupted;
  fail_if_any(std::move(communicator_.rank() == 0 ? of_all_ranks : answer.failures));
  return std::move(answer.result);
}

// On rank 0.
Answers Phases::judge(const Messages& reports, const Answerer& conclude, std::vector<Failure>& failures) {
  Messages results(reports.size());
  PhaseReport report;
  for (int rank = 0; rank < std::ssize(reports); ++rank) {
    if (communicator_.has_lost(rank)) {
      if (needs(rank))
        failures.push_back({FailureKind::LostRank,
                            {},
                            fmt::format("lost rank {}; the others go on without it", rank),
                            rank});
      continue;
    }
    if (rank == 0 || reports[rank] != reports[rank - 1]) report = unpack<PhaseReport>(reports[rank]);
    any_interrupted_ |= report.interrupted;
    failures.insert(failures.end(), report.failures.begin(), report.failures.end());
    results[rank] = report.result;
  }
  try {
    fail_if_any(std::exchange(failures, {}));
    Answers answers = conclude(std::move(results));
    const auto wrap = [&](std::string& result) {
      result = pack(PhaseReport{any_interrupted_, {}, std::move(result)});
    };
    wrap(answers.usual);
    for (auto& [rank, result] : answers.own) wrap(result);
    return answers;
  } catch (TestFailed& failed) {
    failures = std::move(failed.failures);
    return {pack(PhaseReport{any_interrupted_, {failures.front()}})};
  }
}

bool Phases::needs(int rank) {
  if (needed_.empty()) {
    needed_.resize(communicator_.size());
    for (const Entry& entry : test_.entries)
      for_each_location(entry, [&](const auto& used) { needed_.at(used.rank) = true; });
  }
  return needed_[rank];
}

void Phases::step(const std::function<void()>& part) {
  run(
      [&] {
        part();
        return std::string();
      },
      [](const Messages&) { return Answers(); });
}

double Phases::largest(const std::function<double()>& part) {
  return unpack<double>(run(
      [&] { return pack(part()); },
      [](const Messages& results) { return Answers{pack(std::ranges::max(values_in<double>(results)))}; }));
}

std::multimap<int, std::string> Phases::deliver_bytes(
    const std::function<std::map<int, std::string>()>& part) {
  using BySender = std::multimap<int, std::string>;
  const auto sort_by_receiver = [](const Messages& results) {
    std::map<int, BySender> by_receiver;
    for (int sender = 0; sender < std::ssize(results); ++sender) {
      if (results[sender].empty()) continue;
      for (auto& [receiver, bytes] : unpack<std::map<int, std::string>>(results[sender]))
        by_receiver[receiver].emplace(sender, std::move(bytes));
    }
    const BySender for_all = std::move(by_receiver[kEveryRank]);
    by_receiver.erase(kEveryRank);
    Answers answers{pack(for_all)};
    for (auto& [receiver, own] : by_receiver) {
      own.insert(for_all.begin(), for_all.end());
      answers.own[receiver] = pack(own);
    }
    return answers;
  };
  return unpack<BySender>(run([&] { return pack(part()); }, sort_by_receiver));
}

}  // namespace xferbench
