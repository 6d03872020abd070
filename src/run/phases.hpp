#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "model/test_result.hpp"
#include "ranks/communicator.hpp"
#include "ranks/wire.hpp"
#include "run/executors/job.hpp"

namespace xferbench {

// Ends a test. Once it has passed through Phases, rank 0 holds all failures, and every other rank the first.
struct TestFailed {
  std::vector<Failure> failures;
};

void serialize(auto& archive, Failure& failure) {
  archive(failure.kind, failure.entry, failure.message, failure.rank, failure.library);
}

inline void fail_if_any(std::vector<Failure> failures) {
  if (!failures.empty()) throw TestFailed{std::move(failures)};
}

// Takes all ranks through the phases of a test together, at one exchange a phase.
//
// Each call does this rank's `part` of a phase. If any rank's part threw, every rank throws TestFailed. So
// it does if the test needs a rank that is lost; otherwise that rank is left out. What the communicator
// throws passes through.
class Phases {
 public:
  Phases(Communicator& communicator, const TestSpec& test, const std::atomic<bool>* interrupted)
      : communicator_(communicator), test_(test), interrupted_(interrupted) {}

  void step(const std::function<void()>& part);

  // Rank 0 calls `take` with what each part returned, in the order of the ranks. It may throw TestFailed.
  template <class Part, class Take>
  void collect(const Part& part, const Take& take) {
    run([&] { return pack(part()); },
        [&](const Messages& results) {
          take(values_in<decltype(part())>(results));
          return Answers();
        });
  }

  // The largest of the values that the parts returned, on every rank.
  double largest(const std::function<double()>& part);

  // Each part returns values by the rank that they are for, or for kEveryRank. Returns those for this rank,
  // each with the rank that sent it.
  template <class Part>
  auto deliver(const Part& part) {
    using Value = typename decltype(part())::mapped_type;
    std::vector<std::pair<int, Value>> received;
    for (const auto& [sender, bytes] : deliver_bytes([&] {
           std::map<int, std::string> packed;
           for (const auto& [receiver, value] : part()) packed[receiver] = pack(value);
           return packed;
         })) {
      received.emplace_back(sender, unpack<Value>(bytes));
    }
    return received;
  }

  // Whether some rank had been interrupted by the end of the last phase.
  [[nodiscard]] bool interrupted() const { return any_interrupted_; }

 private:
  template <class Value>
  static std::vector<Value> values_in(const Messages& results) {
    std::vector<Value> values;
    for (const std::string& bytes : results) {
      if (!bytes.empty()) values.push_back(unpack<Value>(bytes));
    }
    return values;
  }

  std::multimap<int, std::string> deliver_bytes(const std::function<std::map<int, std::string>()>& part);
  std::string run(const std::function<std::string()>& part, const Answerer& conclude);
  Answers judge(const Messages& reports, const Answerer& conclude, std::vector<Failure>& failures);
  bool needs(int rank);

  Communicator& communicator_;
  const TestSpec& test_;
  const std::atomic<bool>* interrupted_;
  bool any_interrupted_ = false;
  std::vector<bool> needed_;  // by rank, on rank 0, once a rank is lost
};

}  // namespace xferbench
