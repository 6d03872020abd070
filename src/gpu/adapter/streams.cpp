#include "gpu/adapter/streams.hpp"

#include <span>

#include "gpu/adapter/on_gpu.hpp"
#include "gpu/adapter/vendor.hpp"
#include "gpu/kernels/launch.hpp"

namespace xferbench {
namespace {

class VendorEvent final : public GpuEvent {
 public:
  explicit VendorEvent(int gpu)
      : gpu_(gpu), event_(own_on_gpu(gpu, vendor::create_event(), vendor::destroy_event)) {}

  [[nodiscard]] double ms_since(const GpuEvent& other) const override {
    return on_gpu(gpu_, [&] { return vendor::elapsed_ms(handle_of(other), event_.get()); });
  }

  static vendor::Event* handle_of(const GpuEvent& event) {
    return dynamic_cast<const VendorEvent&>(event).event_.get();
  }

 private:
  int gpu_;
  GpuOwned<vendor::Event> event_;
};

class VendorStream final : public GpuStream {
 public:
  VendorStream(int gpu, const StreamOptions& options)
      : gpu_(gpu),
        limits_(vendor::launch_limits(gpu)),
        stream_(own_on_gpu(gpu, vendor::create_stream(gpu, options), vendor::destroy_stream)) {}

  void preload(const KernelCall& call) override {
    on_gpu(gpu_, [&] { vendor::load_kernel(plan_launch(call, limits_)); });
  }

  void launch(const KernelCall& call) override {
    on_gpu(gpu_, [&] {
      const KernelLaunch kernel = plan_launch(call, limits_);
      if (kernel.shared_bytes > 0) vendor::load_kernel(kernel);
      vendor::launch(kernel, stream_.get());
    });
  }

  void launch_with_events(const KernelCall& call, GpuEvent* start, GpuEvent* stop) override {
    const auto handle = [](GpuEvent* event) { return event ? VendorEvent::handle_of(*event) : nullptr; };
    on_gpu(gpu_, [&] {
      vendor::launch_with_events(plan_launch(call, limits_), stream_.get(), handle(start), handle(stop));
    });
  }

  void copy(const CopyRange& range) override {
    on_gpu(gpu_, [&] { vendor::copy(range, stream_.get()); });
  }

  void copy_batch(const CopyBatch& batch) override {
    // The runtimes refuse an empty batch.
    if (!batch.sizes.empty()) on_gpu(gpu_, [&] { vendor::copy_batch(batch, stream_.get()); });
  }

  void copy_each(std::span<const CopyRange> ranges) override {
    on_gpu(gpu_, [&] { vendor::copy_each(ranges, stream_.get()); });
  }

  void prefetch(const PageMove& move) override {
    on_gpu(gpu_, [&] { vendor::prefetch(move, gpu_, stream_.get()); });
  }

  void record(GpuEvent& event) override {
    on_gpu(gpu_, [&] { vendor::record(VendorEvent::handle_of(event), stream_.get()); });
  }

  [[nodiscard]] bool idle() override {
    return on_gpu(gpu_, [&] { return vendor::is_idle(stream_.get()); });
  }

  void release_engine() override {
    on_gpu(gpu_, [&] { vendor::release_engine(stream_.get()); });
  }

  void* lend() override {
    return on_gpu(gpu_, [&] { return stream_.get(); });
  }

 private:
  int gpu_;
  LaunchLimits limits_;
  GpuOwned<vendor::Stream> stream_;
};

}  // namespace

std::unique_ptr<GpuStream> make_vendor_stream(int gpu, const StreamOptions& options) {
  return std::make_unique<VendorStream>(gpu, options);
}

std::unique_ptr<GpuEvent> make_vendor_event(int gpu) { return std::make_unique<VendorEvent>(gpu); }

}  // namespace xferbench
