#include <fmt/format.h>

#include <cstdint>
#include <memory>
#include <optional>

#include "base/units.hpp"
#include "model/pattern_host.hpp"
#include "run/executors/probes/probe_runner.hpp"
#include "run/memory/block_pool.hpp"
#include "run/memory/gpu_workspace.hpp"

namespace xferbench {
namespace {

constexpr std::uint64_t kLeadInBytes = 2 * kMiB;

// Memory that is pinned in place is allocated and filled beforehand, and other memory is allocated pinned.
// Before it is released, a kernel reads all of it, which proves that the GPU could reach it. One thread
// does all of that, as in a program: pinning takes longer where other threads made the pages.
class PinningRunner final : public ProbeRunner {
 public:
  PinningRunner(const Pinning& probe, const ProbeSetup& setup)
      : probe_(probe),
        context_(setup.context),
        workspace_(setup.context.workspaces.at(probe.executor.index)),
        tally_(workspace_.device_array<CheckTally>(1)),
        pattern_{.key = setup.key} {
    setup.launcher.add_thread(probe.memory.index, [this] {
      pin();
      outcome_ = check_and_release();
    });
  }

  void reset() override { ++pattern_.key; }

  ItemOutcome collect() override { return outcome_; }

 private:
  void fill(std::byte* memory) const {
    generate_words(pattern_, 0, {reinterpret_cast<std::uint32_t*>(memory), probe_.bytes / 4});
  }

  void pin() {
    const Machine& machine = context_.machine();
    const int gpu = probe_.executor.index;
    const int os_node = machine.nodes.at(probe_.memory.index).os_index;
    const bool has_choice = machine.nodes.size() + machine.hidden_nodes > 1;
    std::optional<NodePolicy> policy;
    if (has_choice && places_by_binding(machine, probe_.memory.index)) policy.emplace(os_node);
    if (const HostPaging paging = traits_of(probe_.memory.kind).paging; paging != HostPaging::Any) {
      fill(pages_.emplace(probe_.bytes, std::nullopt, paging).data());
      lead_in();
    }
    const Clock::time_point began = Clock::now();
    pinned_ = pages_ ? pin_in_place(*context_.runtime, gpu, {pages_->data(), probe_.bytes})
                     : context_.runtime->allocate_pinned(gpu, probe_.memory.kind, probe_.bytes);
    pin_ms_ = ms_between(began, Clock::now());
    // The copies from this node give the caveat, if there is one.
    if (has_choice) {
      verify_placement({pages_ ? pages_->data() : pinned_->data(), probe_.bytes}, probe_.memory.index,
                       os_node, policy.has_value());
    }
  }

  // Pins and releases other memory. Otherwise the figure would depend on how much of the driver our fill has
  // pushed out of the caches, by a tenth for huge pages.
  void lead_in() const {
    pin_in_place(*context_.runtime, probe_.executor.index, {lead_in_pages_.data(), kLeadInBytes}).reset();
  }

  ItemOutcome check_and_release() {
    if (!pages_) fill(pinned_->data());
    const std::uint64_t words = probe_.bytes / 4;
    CheckTally tally;
    workspace_.upload(tally_, &tally, sizeof tally);
    workspace_.stream().launch(
        CheckKernel{reinterpret_cast<const std::uint32_t*>(pinned_->data()), words, pattern_, false, tally_});
    workspace_.download(&tally, tally_, sizeof tally);
    if (tally.matches != words) {
      return failed(FailureKind::WrongData,
                    fmt::format("the GPU read {} of {} words wrong", words - tally.matches, words));
    }
    const Clock::time_point began = Clock::now();
    pinned_.reset();
    const double unpin_ms = ms_between(began, Clock::now());
    return {.ms = pin_ms_ + unpin_ms, .readings = {unpin_ms}};
  }

  Pinning probe_;
  const JobContext& context_;
  GpuWorkspace& workspace_;
  CheckTally* tally_;
  Pattern pattern_;
  HostPages lead_in_pages_{kLeadInBytes, std::nullopt};
  std::optional<HostPages> pages_;
  std::unique_ptr<GpuAllocation> pinned_;
  double pin_ms_ = 0;
  ItemOutcome outcome_;
};

}  // namespace

std::unique_ptr<ProbeRunner> make_probe_runner(const Pinning& probe, const ProbeSetup& setup) {
  return std::make_unique<PinningRunner>(probe, setup);
}

}  // namespace xferbench
