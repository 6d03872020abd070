#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "model/test_result.hpp"
#include "run/memory/buffer_set.hpp"
#include "run/validation/damage.hpp"
#include "run/validation/expectations.hpp"

namespace xferbench {

// Reads this rank's buffers that hold users' data, and makes that the pattern of their transfers.
void expect_users_data(BufferSet& buffers, std::span<Expectation> expectations, PatternSet& patterns);

// Checks this rank's buffers against their expectations. It knows nothing of executors or planted faults.
class Validator {
 public:
  // `expectations` has one item for each buffer. `label` names a transfer: "Transfer 3 (G0->G0->G1)".
  // `elsewhere` lists the data of the test's other buffers, if some here turns out wrong.
  Validator(BufferSet& buffers, std::span<const Expectation> expectations, const PatternSet& patterns,
            std::function<std::string(size_t)> label,
            std::function<std::vector<DataOrigin>()> elsewhere = {});

  void fill_sources_and_guards();
  void poison_destinations();
  void clear_flags();

  // Each check covers the guards too. `moment` says when, for the report: "iteration 3".
  std::vector<Failure> check_sources(const std::string& moment);
  std::vector<Failure> check_destinations(const std::string& moment);

  // What one pass over this rank's sources adds up to, by read-only transfer. Set by check_sources.
  [[nodiscard]] const std::map<size_t, std::uint64_t>& checksums() const { return checksums_; }

 private:
  [[nodiscard]] PatternRegion data_of(size_t buffer) const;
  [[nodiscard]] PatternRegion guard_of(size_t buffer, bool before_data) const;
  [[nodiscard]] std::string full_name(size_t buffer) const;
  [[nodiscard]] std::vector<DataOrigin> possible_origins(size_t buffer) const;
  std::vector<Failure> check(std::span<const PatternRegion> regions, const std::string& moment);
  Failure report(const PatternRegion& region, const std::string& moment);

  BufferSet& buffers_;
  std::span<const Expectation> expectations_;
  const PatternSet& patterns_;
  std::function<std::string(size_t)> label_;
  std::function<std::vector<DataOrigin>()> elsewhere_;
  std::vector<PatternRegion> sources_;       // with their guards
  std::vector<PatternRegion> destinations_;  // with the guards of all that is written
  std::vector<PatternRegion> poison_;
  std::vector<PatternRegion> users_data_;
  std::vector<PatternRegion> flags_;
  std::map<size_t, std::uint64_t> checksums_;
};

}  // namespace xferbench
