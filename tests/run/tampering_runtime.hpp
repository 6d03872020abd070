#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "gpu/gpu_runtime.hpp"
#include "tests/doubles/batch_ranges.hpp"

namespace xferbench {

// Another runtime, except that each kernel call is first shown to `tamper`, which may change it.
// `watch` is shown each copy, and null for each event.
class TamperingRuntime final : public GpuRuntime {
 public:
  using Tamper = std::function<void(KernelCall&)>;
  using Watch = std::function<void(const CopyRange*)>;
  using Release = std::function<void(std::uint64_t bytes)>;

  TamperingRuntime(
      GpuRuntime& honest, Tamper tamper, Watch watch = [](const CopyRange*) {})
      : honest_(honest), tamper_(std::move(tamper)), watch_(std::move(watch)) {}

  [[nodiscard]] GpuVendor vendor() const override { return honest_.vendor(); }
  [[nodiscard]] std::string version() const override { return honest_.version(); }
  [[nodiscard]] std::vector<GpuInfo> describe_gpus() override { return honest_.describe_gpus(); }
  [[nodiscard]] GpuCondition condition(int gpu) override { return honest_.condition(gpu); }
  void enable_peer_access(int gpu, int owner) override { honest_.enable_peer_access(gpu, owner); }
  std::unique_ptr<GpuAllocation> allocate(int gpu, MemoryKind kind, std::uint64_t bytes,
                                          Sharing sharing) override {
    return honest_.allocate(gpu, kind, bytes, sharing);
  }
  std::unique_ptr<GpuAllocation> allocate_pinned(int gpu, MemoryKind kind, std::uint64_t bytes) override {
    return honest_.allocate_pinned(gpu, kind, bytes);
  }
  std::unique_ptr<GpuAllocation> import_memory(int gpu, const std::string& handle) override {
    return honest_.import_memory(gpu, handle);
  }
  std::unique_ptr<GpuStream> create_stream(int gpu, const StreamOptions& options) override {
    ++streams_created;
    return std::make_unique<Stream>(honest_.create_stream(gpu, options), tamper_, watch_, on_release);
  }
  std::unique_ptr<GpuEvent> create_event(int gpu) override { return honest_.create_event(gpu); }
  std::unique_ptr<HsaCopy> prepare_hsa_copy(int gpu, std::optional<int> engine,
                                            const CopyRange& range) override {
    return honest_.prepare_hsa_copy(gpu, engine, range);
  }

  // Is shown each release of an engine, with the size of that stream's last copy.
  Release on_release = [](std::uint64_t) {};
  size_t streams_created = 0;

 private:
  class Stream final : public GpuStream {
   public:
    Stream(std::unique_ptr<GpuStream> honest, const Tamper& tamper, const Watch& watch,
           const Release& on_release)
        : honest_(std::move(honest)), tamper_(tamper), watch_(watch), on_release_(on_release) {}

    void preload(const KernelCall& call) override { honest_->preload(call); }
    void launch(const KernelCall& call) override {
      KernelCall changed = call;
      tamper_(changed);
      honest_->launch(changed);
    }
    void launch_with_events(const KernelCall& call, GpuEvent* start, GpuEvent* stop) override {
      honest_->launch_with_events(call, start, stop);
    }
    void copy(const CopyRange& range) override {
      watch_(&range);
      last_copy_bytes_ = range.bytes;
      honest_->copy(range);
    }
    void copy_batch(const CopyBatch& batch) override {
      for (const CopyRange& range : ranges_in(batch)) watch_(&range);
      honest_->copy_batch(batch);
    }
    void prefetch(const PageMove& move) override { honest_->prefetch(move); }
    void record(GpuEvent& event) override {
      watch_(nullptr);
      honest_->record(event);
    }
    void* lend() override { return honest_->lend(); }
    [[nodiscard]] bool idle() override { return honest_->idle(); }
    void release_engine() override {
      on_release_(std::exchange(last_copy_bytes_, 0));
      honest_->release_engine();
    }

   private:
    std::unique_ptr<GpuStream> honest_;
    const Tamper& tamper_;
    const Watch& watch_;
    const Release& on_release_;
    std::uint64_t last_copy_bytes_ = 0;
  };

  GpuRuntime& honest_;
  Tamper tamper_;
  Watch watch_;
};

}  // namespace xferbench
