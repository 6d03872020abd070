#include "tests/doubles/split_runtime.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/error.hpp"

namespace xferbench {
namespace {

class SplitRuntime final : public GpuRuntime {
 public:
  SplitRuntime(std::shared_ptr<GpuRuntime> whole, int parts) : whole_(std::move(whole)), parts_(parts) {}

  [[nodiscard]] GpuVendor vendor() const override { return whole_->vendor(); }

  [[nodiscard]] std::string version() const override {
    return fmt::format("{}, one GPU shown as {}", whole_->version(), parts_);
  }

  [[nodiscard]] std::vector<GpuInfo> describe_gpus() override {
    GpuInfo part = whole_->describe_gpus().at(0);
    part.total_bytes /= parts_;
    part.free_bytes /= parts_;
    const GpuLink to_itself = part.links.at(0);
    GpuLink to_sibling = to_itself;
    to_sibling.type = LinkType::Other;
    to_sibling.hops = 1;
    to_sibling.native_atomics = true;
    part.links.assign(parts_, to_sibling);

    std::vector<GpuInfo> gpus(parts_, part);
    for (int gpu = 0; gpu < parts_; ++gpu) gpus[gpu].links[gpu] = to_itself;
    return gpus;
  }

  [[nodiscard]] GpuCondition condition(int gpu) override { return whole_->condition(real(gpu)); }
  [[nodiscard]] GpuUsage usage(int gpu) override { return whole_->usage(real(gpu)); }
  [[nodiscard]] std::unique_ptr<GpuMonitor> open_monitor(int gpu) override {
    return whole_->open_monitor(real(gpu));
  }

  void enable_peer_access(int gpu, int owner) override { whole_->enable_peer_access(real(gpu), real(owner)); }

  std::unique_ptr<GpuAllocation> allocate(int gpu, MemoryKind kind, std::uint64_t bytes,
                                          Sharing sharing) override {
    return whole_->allocate(real(gpu), kind, bytes, sharing);
  }

  std::unique_ptr<GpuAllocation> allocate_pinned(int gpu, MemoryKind kind, std::uint64_t bytes) override {
    return whole_->allocate_pinned(real(gpu), kind, bytes);
  }

  std::unique_ptr<GpuAllocation> register_host(int gpu, std::span<std::byte> pages) override {
    return whole_->register_host(real(gpu), pages);
  }

  std::unique_ptr<GpuAllocation> allocate_migrating(int gpu, std::uint64_t bytes) override {
    return whole_->allocate_migrating(real(gpu), bytes);
  }

  std::unique_ptr<GpuAllocation> import_memory(int gpu, const std::string& handle) override {
    return whole_->import_memory(real(gpu), handle);
  }

  std::unique_ptr<GpuStream> create_stream(int gpu, const StreamOptions& options) override {
    return whole_->create_stream(real(gpu), options);
  }

  std::unique_ptr<GpuEvent> create_event(int gpu) override { return whole_->create_event(real(gpu)); }

  std::unique_ptr<HsaCopy> prepare_hsa_copy(int gpu, std::optional<int> engine,
                                            const CopyRange& range) override {
    return whole_->prepare_hsa_copy(real(gpu), engine, range);
  }

  std::unique_ptr<DirectFile> open_direct_file(int gpu, const DirectFileRequest& request) override {
    return whole_->open_direct_file(real(gpu), request);
  }

 private:
  [[nodiscard]] int real(int gpu) const {
    if (gpu < 0 || gpu >= parts_) throw RunError(fmt::format("there is no GPU {}", gpu));
    return 0;
  }

  std::shared_ptr<GpuRuntime> whole_;
  int parts_;
};

}  // namespace

std::unique_ptr<GpuRuntime> split_runtime(std::shared_ptr<GpuRuntime> whole, int parts) {
  return std::make_unique<SplitRuntime>(std::move(whole), parts);
}

}  // namespace xferbench
