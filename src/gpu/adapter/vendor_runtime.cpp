#include <fmt/format.h>

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "gpu/adapter/allocations.hpp"
#include "gpu/adapter/file_library.hpp"
#include "gpu/adapter/on_gpu.hpp"
#include "gpu/adapter/registration.hpp"
#include "gpu/adapter/streams.hpp"
#include "gpu/adapter/vendor.hpp"
#include "model/location.hpp"

namespace xferbench {
namespace {

class VendorRuntime final : public GpuRuntime {
 public:
  [[nodiscard]] GpuVendor vendor() const override { return vendor::identity(); }
  [[nodiscard]] std::string version() const override { return vendor::version(); }

  [[nodiscard]] std::vector<GpuInfo> describe_gpus() override {
    std::vector<GpuInfo> gpus;
    gpus.reserve(gpu_count_);
    for (int gpu = 0; gpu < gpu_count_; ++gpu) gpus.push_back(about_gpu(gpu, [&] { return describe(gpu); }));
    return gpus;
  }

  [[nodiscard]] GpuCondition condition(int gpu) override {
    return about_gpu(gpu, [&] { return vendor::condition(gpu); });
  }

  // A GPU that has broken down is for the tests to report.
  [[nodiscard]] GpuUsage usage(int gpu) override {
    try {
      return vendor::usage(gpu);
    } catch (const RunError&) {
      return {};
    }
  }

  [[nodiscard]] std::unique_ptr<GpuMonitor> open_monitor(int gpu) override {
    return about_gpu(gpu, [&] { return vendor::open_monitor(gpu); });
  }

  void enable_peer_access(int gpu, int owner) override {
    if (gpu == owner) return;
    on_gpu(gpu, [&] {
      if (!vendor::can_access_peer(gpu, owner))
        throw RunError(fmt::format("no peer access to GPU {}", owner));
      vendor::enable_peer_access(owner);
    });
  }

  std::unique_ptr<GpuAllocation> allocate(int gpu, MemoryKind kind, std::uint64_t bytes,
                                          Sharing sharing) override {
    return on_gpu(gpu, [&] {
      if (!is_gpu_memory(kind)) throw RunError(fmt::format("{} is not GPU memory", static_cast<char>(kind)));
      if (kind == MemoryKind::Managed && sharing != Sharing::None) {
        throw RunError("managed memory (M) cannot be shared with another rank; use G");
      }
      if (sharing == Sharing::Pod) return allocate_for_pod(gpu, kind, bytes, peers_of(gpu));
      return allocate_on_device(gpu, kind, bytes, sharing == Sharing::Host);
    });
  }

  std::unique_ptr<GpuAllocation> allocate_pinned(int gpu, MemoryKind kind, std::uint64_t bytes) override {
    return on_gpu(gpu, [&] {
      if (is_gpu_memory(kind) || kind == MemoryKind::Unpinned) {
        throw RunError(fmt::format("{} is not pinned host memory", static_cast<char>(kind)));
      }
      return allocate_pinned_for(gpu, kind, bytes);
    });
  }

  std::unique_ptr<GpuAllocation> register_host(int gpu, std::span<std::byte> pages) override {
    return on_gpu(gpu, [&] { return register_pages(gpu, pages); });
  }

  std::unique_ptr<GpuAllocation> allocate_migrating(int gpu, std::uint64_t bytes) override {
    if (!about_gpu(gpu, [&] { return vendor::migrates_pages(gpu); })) return nullptr;
    return allocate(gpu, MemoryKind::Managed, bytes, Sharing::None);
  }

  std::unique_ptr<GpuAllocation> import_memory(int gpu, const std::string& handle) override {
    return on_gpu(gpu, [&] { return import_allocation(gpu, handle); });
  }

  std::unique_ptr<GpuStream> create_stream(int gpu, const StreamOptions& options) override {
    return on_gpu(gpu, [&] { return make_vendor_stream(gpu, options); });
  }

  std::unique_ptr<GpuEvent> create_event(int gpu) override {
    return on_gpu(gpu, [&] { return make_vendor_event(gpu); });
  }

  std::unique_ptr<HsaCopy> prepare_hsa_copy(int gpu, std::optional<int> engine,
                                            const CopyRange& range) override {
    return about_gpu(gpu, [&] { return vendor::prepare_hsa_copy(gpu, engine, range); });
  }

  std::unique_ptr<DirectFile> open_direct_file(int gpu, const DirectFileRequest& request) override {
    const auto select_gpu = [gpu] { on_gpu(gpu, [] {}); };
    select_gpu();
    static const FileLibrary library = start_file_library(load_file_library(vendor()), vendor(), std::getenv);
    return make_direct_file(library, request, select_gpu);
  }

 private:
  [[nodiscard]] GpuInfo describe(int gpu) const {
    GpuInfo info = vendor::describe(gpu);
    const LaunchLimits limits = vendor::launch_limits(gpu);
    info.compute_units = static_cast<int>(limits.compute_units);
    info.wave_size = static_cast<int>(limits.wave_size);
    info.threads_per_unit = static_cast<int>(limits.threads_per_unit);
    for (int peer = 0; peer < gpu_count_; ++peer) {
      info.links.push_back(peer == gpu ? GpuLink{.peer_access = true, .native_atomics = true}
                                       : vendor::link(gpu, peer));
    }
    return info;
  }

  // The other GPUs that can touch memory of `owner`.
  [[nodiscard]] std::vector<int> peers_of(int owner) const {
    std::vector<int> peers;
    for (int gpu = 0; gpu < gpu_count_; ++gpu) {
      if (gpu != owner && vendor::can_access_peer(gpu, owner)) peers.push_back(gpu);
    }
    return peers;
  }

  int gpu_count_ = vendor::start();
};

}  // namespace
}  // namespace xferbench

xferbench::GpuRuntime* xferbench_open_gpu_runtime() {
  return std::make_unique<xferbench::VendorRuntime>().release();
}
