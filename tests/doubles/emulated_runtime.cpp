#include "tests/doubles/emulated_runtime.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "tests/doubles/emulated_allocation.hpp"
#include "tests/doubles/emulated_launch.hpp"
#include "tests/doubles/emulated_monitor.hpp"
#include "tests/doubles/emulated_stream.hpp"

namespace xferbench {
namespace {

// Its caller reads the host's clock, so it lasts at least as long as the model says.
class EmulatedHsaCopy final : public HsaCopy {
 public:
  EmulatedHsaCopy(std::shared_ptr<EmulatedDriver> driver, const CopyRange& storage, Flow flow)
      : driver_(std::move(driver)), storage_(storage), flow_(std::move(flow)) {}

  void run(Deadline deadline) override {
    const EmulatedLaunch launch{.driver = *driver_, .gpu_index = flow_.gpu};
    const Deadline end = deadline_after(launch.seconds_for({flow_}).front());
    if (end > deadline) throw StallError("an emulated HSA copy would not end by its deadline");
    launch.copy_through_parts(storage_, flow_);
    std::this_thread::sleep_until(end);
  }

 private:
  std::shared_ptr<EmulatedDriver> driver_;
  CopyRange storage_;
  Flow flow_;
};

// As strict as the real libraries are when they may not fall back: only whole, aligned blocks.
class EmulatedDirectFile final : public DirectFile {
 public:
  EmulatedDirectFile(std::shared_ptr<EmulatedDriver> driver, int gpu, int fd)
      : driver_(std::move(driver)), gpu_(gpu), fd_(fd) {}

  [[nodiscard]] std::string library() const override { return "the emulator"; }

  void transfer(bool writes, std::span<std::byte> memory, std::uint64_t file_offset) override {
    constexpr std::uint64_t kBlockBytes = 4096;
    EmulatedDriver::require(memory.size() % kBlockBytes == 0 && file_offset % kBlockBytes == 0, gpu_,
                            "a direct request is not aligned");
    std::byte* storage = driver_->resolve(gpu_, Accessor::CopyEngine, memory.data(), memory.size()).storage;
    struct alignas(kBlockBytes) Block {
      std::byte bytes[kBlockBytes];
    };
    std::vector<Block> blocks(memory.size() / kBlockBytes);  // an emulated allocation need not be aligned
    if (writes) std::memcpy(blocks.data(), storage, memory.size());
    const auto offset = static_cast<off_t>(file_offset);
    const ssize_t moved = writes ? pwrite(fd_, blocks.data(), memory.size(), offset)
                                 : pread(fd_, blocks.data(), memory.size(), offset);
    EmulatedDriver::require(std::cmp_equal(moved, memory.size()), gpu_, "a direct request fell short");
    if (!writes) std::memcpy(storage, blocks.data(), memory.size());
  }

 private:
  std::shared_ptr<EmulatedDriver> driver_;
  int gpu_;
  int fd_;
};

class EmulatedRuntime final : public GpuRuntime {
 public:
  EmulatedRuntime(const Machine& machine, const EmulatorOptions& options)
      : driver_(std::make_shared<EmulatedDriver>(machine, options)) {}

  [[nodiscard]] GpuVendor vendor() const override { return driver_->machine().vendor; }

  [[nodiscard]] std::string version() const override {
    return vendor() == GpuVendor::Amd ? "EMULATED HIP" : "EMULATED CUDA";
  }

  [[nodiscard]] std::vector<GpuInfo> describe_gpus() override {
    std::vector<GpuInfo> gpus(driver_->machine().gpus.begin(), driver_->machine().gpus.end());
    for (int gpu = 0; gpu < std::ssize(gpus); ++gpu) gpus[gpu].free_bytes = driver_->free_bytes(gpu);
    return gpus;
  }

  [[nodiscard]] GpuCondition condition(int gpu) override {
    const Gpu& info = driver_->gpu(gpu);
    return {.known = true,
            .pcie_generation = info.pcie_generation,
            .pcie_width = info.pcie_width,
            .bar_bytes = info.large_bar ? info.total_bytes : std::uint64_t{256} << 20};
  }

  [[nodiscard]] GpuUsage usage(int gpu) override { return {.processes = is_busy(gpu) ? 1 : 0}; }

  [[nodiscard]] std::unique_ptr<GpuMonitor> open_monitor(int gpu) override {
    return make_emulated_monitor(driver_->machine(), driver_->options(), gpu);
  }

  void enable_peer_access(int gpu, int owner) override { driver_->enable_peer_access(gpu, owner); }

  std::unique_ptr<GpuAllocation> allocate(int gpu, MemoryKind kind, std::uint64_t bytes,
                                          Sharing sharing) override {
    EmulatedDriver::require(is_gpu_memory(kind), gpu, "GPU memory is of kind G, F, U or M");
    require_idle(gpu);
    return allocate_emulated(driver_, gpu, kind, bytes, sharing);
  }

  std::unique_ptr<GpuAllocation> allocate_pinned(int gpu, MemoryKind kind, std::uint64_t bytes) override {
    EmulatedDriver::require(!indexed_by_gpu(kind) && kind != MemoryKind::Unpinned, gpu,
                            "pinned memory is of kind C, B, D or K");
    require_idle(gpu);
    return allocate_emulated(driver_, gpu, kind, bytes, Sharing::None);
  }

  std::unique_ptr<GpuAllocation> register_host(int gpu, std::span<std::byte> pages) override {
    if (driver_->gpu(gpu).confidential) return nullptr;
    return register_emulated(driver_, pages);
  }

  std::unique_ptr<GpuAllocation> allocate_migrating(int gpu, std::uint64_t bytes) override {
    if (!driver_->gpu(gpu).managed_memory) return nullptr;
    return allocate_emulated(driver_, gpu, MemoryKind::ManagedOnHost, bytes, Sharing::None);
  }

  std::unique_ptr<GpuAllocation> import_memory(int gpu, const std::string& handle) override {
    return import_emulated(driver_, gpu, handle);
  }

  std::unique_ptr<GpuStream> create_stream(int gpu, const StreamOptions& options) override {
    require_idle(gpu);
    return make_emulated_stream(driver_, gpu, options);
  }

  std::unique_ptr<GpuEvent> create_event(int gpu) override {
    static_cast<void>(driver_->gpu(gpu));
    return make_emulated_event(gpu);
  }

  std::unique_ptr<HsaCopy> prepare_hsa_copy(int gpu, std::optional<int> engine,
                                            const CopyRange& range) override {
    const EmulatedLaunch launch{.driver = *driver_, .gpu_index = gpu};
    launch.require(vendor() == GpuVendor::Amd, "HSA is for AMD only");
    const ResolvedBytes from = driver_->resolve(gpu, Accessor::Hsa, range.source, range.bytes);
    const ResolvedBytes to = driver_->resolve(gpu, Accessor::Hsa, range.destination, range.bytes);
    if (engine) {
      launch.require(*engine >= 0 && *engine < launch.gpu().dma_engines, "there is no such DMA engine");
      const int peer = from.end == gpu ? to.end : from.end;
      const std::uint32_t able = peer >= 0 ? launch.gpu().links[peer].dma_engines : 0;
      launch.require(able == 0 || (able >> *engine & 1) != 0, "this DMA engine cannot serve that pair");
    }

    const Flow flow{.gpu = gpu,
                    .sources = {from.end},
                    .destinations = {to.end},
                    .bytes = static_cast<double>(range.bytes),
                    .mover = DataMover::CopyEngine};
    return std::make_unique<EmulatedHsaCopy>(driver_, CopyRange{to.storage, from.storage, range.bytes}, flow);
  }

  std::unique_ptr<DirectFile> open_direct_file(int gpu, const DirectFileRequest& request) override {
    if (!driver_->options().direct_storage) return GpuRuntime::open_direct_file(gpu, request);
    return std::make_unique<EmulatedDirectFile>(driver_, gpu, request.fd);
  }

 private:
  [[nodiscard]] bool is_busy(int gpu) const {
    const EmulatorOptions& options = driver_->options();
    return std::ranges::any_of(options.plants, [&](const Plant& plant) {
      return plant.effect == PlantEffect::Busy && plant.is_on_rank(options.rank) &&
             plant.names("gpu" + std::to_string(gpu)) && plant.holds_at(options.elapsed_s());
    });
  }

  // As in exclusive mode, so that any use of a busy GPU fails a test.
  void require_idle(int gpu) const {
    EmulatedDriver::require(!is_busy(gpu), gpu, "another process holds it");
  }

  std::shared_ptr<EmulatedDriver> driver_;
};

}  // namespace

std::unique_ptr<GpuRuntime> make_emulated_runtime(const Machine& machine, const EmulatorOptions& options) {
  return std::make_unique<EmulatedRuntime>(machine, options);
}

}  // namespace xferbench
