#include "tests/doubles/emulated_allocation.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <iomanip>
#include <sstream>
#include <utility>

#include "base/error.hpp"
#include "base/file_descriptor.hpp"
#include "model/pattern_host.hpp"
#include "tests/doubles/emulated_memory.hpp"

namespace xferbench {
namespace {

// Zero if the file is not open.
std::uint64_t inode_of(const FileDescriptor& file) {
  struct stat status{};
  return fstat(file.get(), &status) == 0 ? status.st_ino : 0;
}

// Another process opens the exporter's file through /proc.
struct ExportedMemory {
  std::string exporter;
  std::string path;
  std::uint64_t inode = 0;
  std::uint64_t bytes = 0;
  int gpu = 0;
  std::string host_id;
  std::string pod;  // empty unless it is shared with the pod
};

std::string exporter_name(const EmulatedDriver& driver) {
  return fmt::format("{}@{}", getpid(), static_cast<const void*>(&driver));
}

std::string handle_of(const ExportedMemory& memory) {
  std::ostringstream text;
  text << memory.exporter << ' ' << memory.path << ' ' << memory.inode << ' ' << memory.bytes << ' '
       << memory.gpu << ' ' << std::quoted(memory.host_id) << ' ' << std::quoted(memory.pod);
  return text.str();
}

ExportedMemory read_handle(int gpu, const std::string& handle) {
  ExportedMemory memory;
  std::istringstream text(handle);
  text >> memory.exporter >> memory.path >> memory.inode >> memory.bytes >> memory.gpu >>
      std::quoted(memory.host_id) >> std::quoted(memory.pod);
  EmulatedDriver::require(!text.fail(), gpu, "the memory handle is not valid");
  return memory;
}

class EmulatedAllocation final : public GpuAllocation {
 public:
  EmulatedAllocation(std::shared_ptr<EmulatedDriver> driver, const Region& region, FileDescriptor file,
                     Sharing sharing)
      : driver_(std::move(driver)), file_(std::move(file)), sharing_(sharing), mapped_(region, file_.get()) {
    if (!region.importer) driver_->take_bytes(region.end, region.bytes);
  }

  ~EmulatedAllocation() override {
    driver_->wait_for_queued_work();
    if (!region().importer) driver_->return_bytes(region().end, region().bytes);
  }

  [[nodiscard]] const Region& region() const { return mapped_.region(); }
  [[nodiscard]] std::byte* data() const override { return region().address; }

  [[nodiscard]] std::string export_handle() const override {
    EmulatedDriver::require(sharing_ != Sharing::None, region().end, "this memory was not made to be shared");
    return handle_of({.exporter = exporter_name(*driver_),
                      .path = fmt::format("/proc/{}/fd/{}", getpid(), file_.get()),
                      .inode = inode_of(file_),
                      .bytes = region().bytes,
                      .gpu = region().end,
                      .host_id = driver_->machine().host_id,
                      .pod = sharing_ == Sharing::Pod ? driver_->machine().pod : ""});
  }

  [[nodiscard]] std::optional<DmaBuf> export_dma_buf() const override { return std::nullopt; }

 private:
  std::shared_ptr<EmulatedDriver> driver_;
  FileDescriptor file_;  // holds the bytes, if they can be shared
  Sharing sharing_;
  MappedRegion mapped_;
};

class EmulatedRegistration final : public GpuAllocation {
 public:
  EmulatedRegistration(std::shared_ptr<EmulatedDriver> driver, std::span<std::byte> pages)
      : driver_(std::move(driver)), pages_(pages) {
    driver_->register_pages(pages);
  }

  ~EmulatedRegistration() override {
    driver_->wait_for_queued_work();
    driver_->unregister_pages(pages_);
  }

  [[nodiscard]] std::byte* data() const override { return pages_.data(); }
  [[nodiscard]] std::string export_handle() const override { throw RunError("host memory cannot be shared"); }
  [[nodiscard]] std::optional<DmaBuf> export_dma_buf() const override { return std::nullopt; }

 private:
  std::shared_ptr<EmulatedDriver> driver_;
  std::span<std::byte> pages_;
};

// This also places host pages, by the policy of the calling thread.
void fill_with_garbage(const Region& region, std::uint64_t serial) {
  const Pattern garbage{.kind = PatternKind::Guard, .key = term_key(0xBAD, static_cast<int>(serial))};
  generate_words(garbage, 0, {reinterpret_cast<std::uint32_t*>(region.storage), (region.bytes + 3) / 4});
}

}  // namespace

std::unique_ptr<GpuAllocation> allocate_emulated(const std::shared_ptr<EmulatedDriver>& driver, int gpu,
                                                 MemoryKind kind, std::uint64_t bytes, Sharing sharing) {
  const auto require = [&](bool holds, const char* complaint) {
    EmulatedDriver::require(holds, gpu, complaint);
  };
  const Gpu& info = driver->gpu(gpu);
  const bool managed = kind == MemoryKind::Managed;
  require(bytes > 0, "an allocation cannot be empty");
  require(!managed || info.managed_memory, "managed memory is not supported");
  require(!managed || sharing == Sharing::None, "managed memory cannot be shared");
  require(kind != MemoryKind::HostUncached || info.host_uncached_memory,
          "uncached host memory is not supported");
  require(kind != MemoryKind::NonCoherent || driver->machine().vendor == GpuVendor::Amd,
          "non-coherent host memory is AMD's");
  require(sharing != Sharing::Pod || !driver->machine().pod.empty(), "it is in no pod");

  const bool on_gpu = is_gpu_memory(kind);
  const Region region{.process = driver.get(),
                      .end = on_gpu ? gpu : kHostEnd,
                      .cpu_access = !on_gpu || managed || info.large_bar,
                      .every_gpu = !on_gpu || managed,
                      .bytes = bytes,
                      .migrates = kind == MemoryKind::ManagedOnHost};
  const bool in_file = sharing != Sharing::None || region.migrates;
  FileDescriptor file(in_file ? memfd_create("emulated-gpu", MFD_CLOEXEC) : -1);
  require(!in_file || ftruncate(file.get(), static_cast<off_t>(bytes)) == 0,
          "cannot make a file to share memory through");
  auto allocation = std::make_unique<EmulatedAllocation>(driver, region, std::move(file), sharing);
  fill_with_garbage(allocation->region(), driver->next_serial());
  return allocation;
}

std::unique_ptr<GpuAllocation> register_emulated(const std::shared_ptr<EmulatedDriver>& driver,
                                                 std::span<std::byte> pages) {
  return std::make_unique<EmulatedRegistration>(driver, pages);
}

std::unique_ptr<GpuAllocation> import_emulated(const std::shared_ptr<EmulatedDriver>& driver, int gpu,
                                               const std::string& handle) {
  const auto require = [&](bool holds, const char* complaint) {
    EmulatedDriver::require(holds, gpu, complaint);
  };
  const std::vector<GpuLink>& links = driver->gpu(gpu).links;
  const ExportedMemory memory = read_handle(gpu, handle);
  const bool same_host = memory.host_id == driver->machine().host_id;
  require(memory.exporter != exporter_name(*driver), "a process cannot import its own memory");
  if (same_host) {
    require(memory.gpu < std::ssize(links) && links[memory.gpu].peer_access,
            "it has no peer access to the GPU that holds the imported memory");
  } else {
    require(!memory.pod.empty() && memory.pod == driver->machine().pod,
            "the memory is on another host, and not shared with this one's pod");
  }

  FileDescriptor file(open(memory.path.c_str(), O_RDWR | O_CLOEXEC));
  require(inode_of(file) == memory.inode, "the memory to import has been freed");
  const Region region{.process = driver.get(),
                      .end = same_host ? memory.gpu : kPodEnd,
                      .importer = gpu,
                      .bytes = memory.bytes};
  return std::make_unique<EmulatedAllocation>(driver, region, std::move(file), Sharing::None);
}

}  // namespace xferbench
