#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/units.hpp"
#include "model/probe_host.hpp"
#include "run/executors/probes/probe_runner.hpp"
#include "run/memory/buffer_set.hpp"
#include "run/memory/cpu_affinity.hpp"
#include "run/memory/gpu_workspace.hpp"
#include "run/memory/host_cache.hpp"

namespace xferbench {
namespace {

// Each iteration goes on where the last one ended, so a line is met again only after all the others.
class ChaseRunner final : public ProbeRunner {
 public:
  ChaseRunner(const PointerChase& probe, const ProbeSetup& setup)
      : probe_(probe),
        setup_(setup),
        cycle_{static_cast<std::uint32_t>(probe.bytes / kChaseLineBytes), setup.key} {
    // A working set that may stay cached is first walked whole.
    lead_in_ = probe.bytes <= 2 * cache_bytes() ? cycle_.lines : short_lead_in();
    if (runs_on_cpu(probe.executor.kind)) {
      add_thread();
    } else {
      add_kernel();
    }
  }

  void reset() override { *trail_ = {}; }

  ItemOutcome collect() override {
    const ChaseTrail expected = expected_trail(cycle_, step_, lead_in_ + probe_.loads);
    step_ += expected.loads;
    lead_in_ = short_lead_in();
    if (*trail_ != expected) {
      return failed(
          FailureKind::WrongData,
          fmt::format(
              "{} loads with sum {} ended at byte {}, but should be {} loads with sum {} ending at byte {}",
              trail_->loads, trail_->sum, 4 * std::uint64_t{trail_->word}, expected.loads, expected.sum,
              4 * std::uint64_t{expected.word}));
    }
    if (ticks_ == nullptr) return {.ms = host_ms_};
    return {.ms = setup_.context.workspaces.at(probe_.executor.index).ms(*ticks_)};
  }

 private:
  [[nodiscard]] const Site& home() const { return setup_.context.buffers.at(*setup_.buffer).home; }

  // A launch or a sleep may have emptied a core's own caches, so a set that could fit is walked whole.
  [[nodiscard]] std::uint64_t short_lead_in() const { return probe_.bytes <= 4 * kMiB ? cycle_.lines : 4096; }

  [[nodiscard]] std::uint64_t cache_bytes() const {
    const Machine& machine = setup_.context.machine();
    const bool on_gpu = home().device == DeviceKind::Gpu;
    if (runs_on_cpu(probe_.executor.kind))
      return on_gpu ? 0 : machine.nodes.at(probe_.executor.index).cache_bytes;
    return machine.gpus.at(probe_.executor.index).cache_bytes +
           (on_gpu ? machine.gpus.at(home().index).memory_side_cache_bytes : 0);
  }

  // Writes the links or, with `damaged`, checks them.
  void run_link_kernel(int gpu, std::uint32_t* damaged = nullptr) {
    GpuWorkspace& workspace = setup_.context.workspaces.at(gpu);
    workspace.stream().launch(
        LinkKernel{setup_.context.buffers.address_for_gpu({*setup_.buffer}, gpu), cycle_, damaged});
    workspace.finish();
  }

  // A kernel that followed a wrong address would leave the GPU unusable for all later tests.
  void check_links_by(int gpu) {
    auto* damaged = setup_.context.workspaces.at(gpu).host_array<std::uint32_t>(1);
    run_link_kernel(gpu, damaged);
    if (*damaged != 0)
      throw RunError(fmt::format("GPU {} wrote the links of a pointer chase, and read other ones back", gpu));
  }

  void follow_on_host(std::span<const std::uint32_t> words, std::uint64_t loads) {
    constexpr std::uint64_t kLoadsBetweenChecks = 1 << 16;
    for (std::uint64_t done = 0; done < loads && !setup_.launcher.cancelled(); done += kLoadsBetweenChecks) {
      follow_links(words, std::min(kLoadsBetweenChecks, loads - done), *trail_);
    }
  }

  void add_thread() {
    const std::span words(setup_.context.buffers.address({*setup_.buffer}), probe_.bytes / 4);
    if (home().device == DeviceKind::Gpu) {
      run_link_kernel(home().index);
    } else {
      const Machine& machine = setup_.context.machine();
      const std::uint64_t bytes = cycle_.lines * kChaseLineBytes;
      for_chunks_on_node(machine, home().index, bytes, [&](std::uint64_t begin, std::uint64_t end) {
        write_links(cycle_, begin / kChaseLineBytes, end / kChaseLineBytes, words);
      });
      // Lines left in those threads' caches would answer in place of the memory.
      for_chunks_on_node(machine, home().index, bytes, [&](std::uint64_t begin, std::uint64_t end) {
        flush_from_caches(std::as_bytes(words).subspan(begin, end - begin));
      });
    }
    setup_.launcher.add_thread(probe_.executor.index, [this, words] {
      trail_->word = cycle_.word_at(step_);
      follow_on_host(words, lead_in_);
      const Clock::time_point began = Clock::now();
      follow_on_host(words, probe_.loads);
      host_ms_ = ms_between(began, Clock::now());
    });
  }

  void add_kernel() {
    const int gpu = probe_.executor.index;
    GpuWorkspace& workspace = setup_.context.workspaces.at(gpu);
    run_link_kernel(gpu);
    check_links_by(gpu);
    trail_ = workspace.host_array<ChaseTrail>(1);
    ticks_ = workspace.host_array<std::uint64_t>(1);
    ChaseKernel kernel{.words = setup_.context.buffers.address_for_gpu({*setup_.buffer}, gpu),
                       .loads = probe_.loads,
                       .patience_ticks = workspace.ticks(setup_.context.settings.run.timeout_s),
                       .trail = trail_,
                       .ticks = ticks_};
    const auto launch = [this, kernel](GpuStream& stream, std::uint64_t /*step*/) mutable {
      kernel.start = cycle_.word_at(step_);
      kernel.lead_in = lead_in_;
      stream.launch(kernel);
    };
    setup_.launcher.add_stream({.gpu = gpu, .enqueue = launch}, kernel);
  }

  PointerChase probe_;
  ProbeSetup setup_;
  ChaseCycle cycle_;
  std::uint64_t step_ = 0;
  std::uint64_t lead_in_ = 0;
  ChaseTrail host_trail_;
  double host_ms_ = 0;
  ChaseTrail* trail_ = &host_trail_;
  std::uint64_t* ticks_ = nullptr;  // of a kernel
};

}  // namespace

std::unique_ptr<ProbeRunner> make_probe_runner(const PointerChase& probe, const ProbeSetup& setup) {
  return std::make_unique<ChaseRunner>(probe, setup);
}

}  // namespace xferbench
