#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "presets/preset.hpp"
#include "presets/shapes/pair_readings.hpp"
#include "presets/shapes/pairing.hpp"
#include "presets/shapes/readings.hpp"

namespace xferbench {

// A preset whose tests are all known in advance, and fill the places of its tables. Work that this
// machine cannot run is left out with a warning, and its places read N/A.
class TablePreset : public Preset {
 public:
  Experiment build(const PresetInput& input) final;

 protected:
  using Adjust = std::function<void(Settings&)>;
  using PairWork = std::function<TestSpec(Place)>;
  using RoundLabel = std::function<std::string(const Pairs&)>;

  virtual void describe() = 0;  // fills in the defaults, and adds the tests
  [[nodiscard]] virtual Document view(Results results) const = 0;

  [[nodiscard]] const Cluster& cluster() const { return input_->cluster; }
  [[nodiscard]] const Machine& machine() const { return cluster().at(0); }
  [[nodiscard]] bool several_ranks() const { return cluster().size() > 1; }
  [[nodiscard]] std::string label_for(const Memory& device) const;  // with its rank if there are several
  [[nodiscard]] Settings& general() const { return input_->settings; }
  [[nodiscard]] std::uint64_t bytes() const { return input_->bytes; }
  [[nodiscard]] bool size_was_given() const { return input_->size.has_value(); }

  Setting details_setting(const std::string& name = "SHOW_DETAILS");
  void show_details() { experiment_.show_each_test = true; }
  void end_run_after(std::function<bool(const JudgedTest&)> ends) { experiment_.ends_run = std::move(ends); }
  void judge_only_best();  // for a sweep over settings or counts
  void hide_peaks() { experiment_.show_peaks = false; }
  std::vector<std::string>& warnings() { return experiment_.warnings; }
  void introduce(std::string text) { experiment_.intro.emplace_back(Text{std::move(text)}); }

  // False if this machine cannot run `work`, which then counts in the warning about what is left out.
  bool can_run(const TestSpec& work);
  void leave_out(const std::string& reason);

  // Adds a test whose figure goes at `place`, if it can run.
  void measure(CellMap& cell_map, Place place, PresetTest test);

  // Adds a test for each round, made of the work of those of its pairs that can run.
  CellMap measure(const Schedule& schedule, const PairWork& work, const RoundLabel& label);

  // A schedule over all ordered pairs of devices that is too long to hold.
  struct PairSeries {
    size_t rounds = 0;
    std::function<Pairs(size_t)> round;
    // Devices that can run with the same partners, so that one of each group answers for the rest.
    std::vector<Group> alike;
    PairWork work;  // one transfer, or none
    RoundLabel label;
  };
  // In place of all other tests. Each is made when it is needed, and puts its GB/s into `readings`.
  void measure(PairReadings& readings, PairSeries series);

  // For a test of several parts: begin it, then join each part to it. A place is linked to the first entry
  // of its part. A part that is empty or cannot run is not joined.
  void begin_test(std::string label, Adjust adjust = {});
  void join(CellMap& cell_map, Place place, const TestSpec& part);

 private:
  std::optional<PresetInput> input_;
  Experiment experiment_;
  std::optional<PresetTest> begun_;  // until its first part is joined
  size_t left_out_ = 0;
  std::string first_reason_;
};

}  // namespace xferbench
