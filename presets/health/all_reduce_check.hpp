#pragma once

#include <optional>
#include <string>
#include <vector>

#include "assess/links/all_reduce_verdict.hpp"
#include "presets/preset.hpp"

namespace xferbench {

// The last test of `healthcheck` on several GPUs: one all-reduce through NCCL or RCCL, since copies can pass
// where collectives hang. The survey of links never sees it.
class AllReduceCheck {
 public:
  // Under a shorter time limit the library could not even start.
  static constexpr double kLeastSeconds = 30;

  // Lets it follow the last test of the experiment's picker. `timeout_s` is the user's. The cluster and this
  // object must outlive the experiment.
  void append_to(Experiment& experiment, const PresetInput& input, double timeout_s);

  // Call it once the links are judged. It may fail the run.
  void conclude(Assessment& run);

  // "PASS" and the like, with lines of detail. Empty if the machine has no such check.
  [[nodiscard]] std::optional<Text> outcome() const;
  [[nodiscard]] Document details() const;

 private:
  [[nodiscard]] std::optional<std::string> why_left_out(Results results, const TestClock& clock) const;
  std::optional<PresetTest> plan(Results results, const TestClock& clock);
  [[nodiscard]] Results of_links(Results results) const;

  const Cluster* cluster_ = nullptr;
  std::vector<Executor> members_;
  double timeout_s_ = 0;
  AllReduceTerms terms_;
  bool planned_ = false;
  std::optional<size_t> position_;  // among the tests, once it is handed out
  std::string note_ = "the run ended before it";
  std::optional<AllReduceVerdict> verdict_;
};

}  // namespace xferbench
