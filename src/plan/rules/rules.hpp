#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "model/test_spec.hpp"
#include "settings/settings.hpp"
#include "topology/machine.hpp"

// The parts of check_test. Each throws InputError.

namespace xferbench {

// Every GPU keeps at least this many blocks of one thread on a compute unit at once.
inline constexpr std::int64_t kResidentBlocksPerUnit = 8;

// One test's warnings. A wildcard can repeat a warning a million times, so only the first are kept.
class Warnings {
 public:
  void add(std::string text) {
    if (std::ranges::find(kept_, text) != kept_.end()) return;
    if (kept_.size() < kMostKept) {
      kept_.push_back(std::move(text));
    } else {
      ++dropped_;
    }
  }

  [[nodiscard]] std::vector<std::string> list() const {
    std::vector<std::string> all = kept_;
    if (dropped_ > 0) all.push_back("and " + std::to_string(dropped_) + " more for this test");
    return all;
  }

 private:
  static constexpr size_t kMostKept = 16;
  std::vector<std::string> kept_;
  size_t dropped_ = 0;
};

struct RuleContext {
  const Settings& settings;
  const Cluster& cluster;
  Warnings& warnings;
  bool shows_figures = true;

  [[nodiscard]] bool with_rank() const { return cluster.size() > 1; }
};

inline void refuse_if(const std::optional<std::string>& why) {
  if (why) throw InputError(*why);
}

// The arguments are evaluated even for a legal test, so they should be cheap.
template <class... Args>
void refuse_if(bool illegal, fmt::format_string<Args...> why, Args&&... args) {
  if (illegal) throw InputError(fmt::format(why, std::forward<Args>(args)...));
}

// For the executor of a ping-pong half or a probe.
inline void refuse_cu_mask(const Executor& executor, const RuleContext& context) {
  refuse_if(runs_as_kernel(executor.kind) && !context.settings.gfx.cu_mask.empty(),
            "CU_MASK applies to transfers only; unset it");
}

// The rules for one entry by itself. The caller adds the entry's name to the message.
void check_transfer(const Transfer& transfer, const RuleContext& context);
void check_pingpong(const PingPong& pingpong, const RuleContext& context);
void check_probe(const Probe& probe, const RuleContext& context);

void check_pieces(const Transfer& transfer, const RuleContext& context);  // of one that has a piece size

// The settings that bear on one transfer.
void check_transfer_settings(const Route& route, const RuleContext& context);

// The rules for each executor's work over all entries, which must each be legal.
void check_executor_loads(const TestSpec& test, const RuleContext& context);
void check_gpu_streams(const TestSpec& test, const RuleContext& context);

}  // namespace xferbench
