#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "language/config.hpp"
#include "language/syntax.hpp"
#include "model/test_spec.hpp"
#include "settings/settings.hpp"
#include "topology/machine.hpp"

namespace xferbench {

struct PlannedTest {
  TestSpec test;  // legal, and with its counts completed
  std::vector<std::string> warnings;
  size_t line_number = 0;
};

// A config's echoes and tests in running order. It holds one test at a time, however many there are.
class Plan {
 public:
  // Throws InputError if the config holds no test, or one that cannot run. A `size` of 0 sweeps the
  // sizes. The settings and the cluster must outlive the plan, unchanged.
  Plan(Config config, std::uint64_t size, const Settings& settings, const Cluster& cluster);

  [[nodiscard]] size_t test_count() const { return test_count_; }

  void for_each(const Config::EchoVisitor& on_echo,
                const std::function<void(const PlannedTest&)>& on_test) const;

 private:
  Config config_;
  std::vector<std::uint64_t> sizes_;
  const Settings& settings_;
  const Cluster& cluster_;
  std::vector<bool> has_warnings_;  // by line number, at the largest size; other lines need no second check
  size_t test_count_ = 0;
};

// The sizes of a size-0 sweep: ascending multiples of 4.
std::vector<std::uint64_t> sweep_sizes(const RunSettings& settings);

// The cross product of each entry's sets, not yet checked. A transfer without a size of its own has 0
// bytes. Throws LineError for a device that is not there, an entry that matches nothing, and, before
// building many, more than kMaxTransfersPerTest.
TestSpec expand(std::string_view line, const Cluster& cluster);

// Where in the line the text begins that expands to the entry of this number.
size_t offset_of_entry(std::string_view line, size_t number, const Cluster& cluster);

// How many routes `syntax` stands for. Throws LineError for a device that is not there, and for more
// routes than the test has `room` for.
size_t count_routes(const RouteSyntax& syntax, const Cluster& cluster, size_t room);

// Visits those routes. From the outermost, the loops are: the implied rank, each source, each destination,
// the executor. Also throws LineError if an N executor finds no NICs.
void for_each_route(const RouteSyntax& syntax, const Cluster& cluster,
                    const std::function<void(const Route&)>& visit);

}  // namespace xferbench
