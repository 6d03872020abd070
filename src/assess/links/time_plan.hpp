#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "assess/links/link.hpp"
#include "settings/settings.hpp"

// How a check of links fits into a time limit. These functions see only numbers, and read no clock.

namespace xferbench {

// What the time of a test follows from.
struct TestWork {
  LinkClass type = LinkClass::HostMemory;
  std::uint64_t bytes = 0;        // of each transfer
  double slowest_gbps = 0;        // the peak of its slowest transfer, or a guess
  std::uint64_t least_bytes = 0;  // under this size, a sound link could look slow
  int host_buffers = 0;           // on the rank with the most; the CPUs pin, fill and check these
  int iterations = 0;             // with the warm-ups

  [[nodiscard]] double iteration_s() const;
  [[nodiscard]] double seconds() const;  // once its memory is allocated
};

TestWork work_of(LinkClass type, const TestSpec& test, const RunSettings& run, const Cluster& cluster);

size_t most_gpus(const Cluster& cluster);  // that a rank has to start

// What a check gives up for time, in this order.
enum class Economy : std::uint8_t { None, FewerIterations, SmallerSizes };

inline constexpr int kHurriedWarmups = 2;
inline constexpr int kHurriedIterations = 5;  // the fewest of which the slowest one is still left out

// The least economy with which all tests take half of the time, so that a miss can be measured again.
Economy choose_economy(std::span<const TestWork> tests, size_t gpus, double seconds);

// The one size of each class under Economy::SmallerSizes.
std::map<LinkClass, std::uint64_t> smaller_sizes(std::span<const TestWork> tests);

// Positions in running order: a test of every class, then a second of every class, and so on. The classes
// that only confirm another come once those that first reach a part are complete.
std::vector<size_t> most_telling_first(std::span<const LinkClass> tests);

// How long any one wait of a test may take. A dead link then costs a small part of the limit, and a sound one
// still has ample time.
double wait_limit_s(const TestWork& test, double time_limit_s);

// The time that is kept for the verdict, the files and the end of the process.
double closing_s(double time_limit_s, size_t gpus, size_t ranks);

// Predicts a test's time by the model, until a test of its class has run.
class TestTimes {
 public:
  void note(const TestWork& test, double seconds);
  [[nodiscard]] double predict_s(const TestWork& test) const;
  [[nodiscard]] double spent_s() const { return spent_s_; }

 private:
  std::map<LinkClass, double> last_s_;
  double spent_s_ = 0;
};

}  // namespace xferbench
