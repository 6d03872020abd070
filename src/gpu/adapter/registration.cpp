#include "gpu/adapter/registration.hpp"

#include <optional>
#include <string>

#include "base/error.hpp"
#include "gpu/adapter/on_gpu.hpp"
#include "gpu/adapter/vendor.hpp"

namespace xferbench {
namespace {

// Pages that are pinned for as long as it lives.
class Registration final : public GpuAllocation {
 public:
  Registration(int gpu, void* pages)
      : pages_(own_on_gpu(gpu, pages, vendor::unregister_host)),
        for_kernels_(static_cast<std::byte*>(vendor::address_for_kernels(pages))) {}

  [[nodiscard]] std::byte* data() const override { return for_kernels_; }
  [[nodiscard]] std::string export_handle() const override { throw RunError("host memory cannot be shared"); }
  [[nodiscard]] std::optional<DmaBuf> export_dma_buf() const override { return std::nullopt; }

 private:
  GpuOwned<void> pages_;
  std::byte* for_kernels_;
};

}  // namespace

std::unique_ptr<GpuAllocation> register_pages(int gpu, std::span<std::byte> pages) {
  if (!vendor::register_host(pages)) return nullptr;
  return std::make_unique<Registration>(gpu, pages.data());
}

}  // namespace xferbench
