#include "gpu/adapter/file_library.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "base/error.hpp"
#include "base/file_descriptor.hpp"
#include "base/text.hpp"

namespace xferbench {
namespace {

struct FileStatus {
  int error = 0;
  int gpu_error = 0;
};

struct FileDescription {
  int type = 1;  // a file descriptor
  alignas(void*) int fd = -1;
  const void* operations = nullptr;
};

struct CuFileProperties {
  unsigned major_version, minor_version;
  size_t poll_threshold, most_direct_bytes;
  unsigned status_flags, control_flags;
  std::array<std::byte, 256> others;
};

constexpr int kNoSuchFileFunction = -1;
constexpr int kBufferAlreadyRegistered = 5023;
constexpr int kCuFileAllowCompatibility = 1;  // as a parameter's number, and as a bit of the control flags
constexpr int kCuFileForceCompatibility = 2;

// Returns the library's error code, which is 0 for success.
template <class... Arguments>
int call_file_library(const FileLibrary& library, const std::string& suffix, Arguments... arguments) {
  void* function = library.function(suffix);
  if (function == nullptr) return kNoSuchFileFunction;
  return reinterpret_cast<FileStatus (*)(Arguments...)>(function)(arguments...).error;
}

bool variable_is(const VariableLookup& variables, const char* name, std::string_view word) {
  const char* value = variables(name);
  return value != nullptr && in_lower_case(value) == word;
}

std::string why_cufile_is_not_direct(const FileLibrary& library, const VariableLookup& variables) {
  if (variable_is(variables, "CUFILE_FORCE_COMPAT_MODE", "true")) return "CUFILE_FORCE_COMPAT_MODE is set";
  // Older releases lack this call. Their configuration file decides, and the properties show how.
  for (const int parameter : {kCuFileAllowCompatibility, kCuFileForceCompatibility})
    call_file_library(library, "SetParameterBool", parameter, false);
  if (const int error = call_file_library(library, "DriverOpen"))
    return fmt::format("cuFile finds no GPUDirect Storage driver (error {})", error);
  CuFileProperties properties{};
  if (const int error = call_file_library(library, "DriverGetProperties", &properties))
    return fmt::format("cuFile does not say whether it may fall back to host memory (error {})", error);
  if ((properties.control_flags >> kCuFileAllowCompatibility & 1U) != 0)
    return "cuFile may fall back to host memory; set allow_compat_mode to false in cufile.json";
  return {};
}

std::string why_hipfile_is_not_direct(const FileLibrary& library, const VariableLookup& variables) {
  if (!variable_is(variables, kHipFileFallback, "false"))
    return fmt::format("hipFile may fall back to host memory; set {}=false", kHipFileFallback);
  if (const int error = call_file_library(library, "DriverOpen"))
    return fmt::format("hipFile cannot open its driver (error {})", error);
  return {};
}

class LibraryFile final : public DirectFile {
 public:
  LibraryFile(FileLibrary library, const DirectFileRequest& request, std::function<void()> select_gpu)
      : library_(std::move(library)),
        select_gpu_(std::move(select_gpu)),
        buffer_(request.buffer),
        fd_(fcntl(request.fd, F_DUPFD_CLOEXEC, 0)) {}  // a descriptor can be registered only once

  ~LibraryFile() override {
    if (owns_registration_) call_file_library(library_, "BufDeregister", buffer_.data());
    if (handle_ != nullptr) reinterpret_cast<void (*)(void*)>(library_.function("HandleDeregister"))(handle_);
  }

  void register_all(bool with_buffer) {
    select_gpu_();
    FileDescription description{.fd = fd_.get()};
    void* handle = nullptr;
    if (const int error = call_file_library(library_, "HandleRegister", &handle, &description))
      throw RunError(fmt::format("{} refuses the file (error {})", library_.name, error));
    handle_ = handle;
    if (!with_buffer) return;
    // The pieces of a transfer with a planted fault share their buffer, and end together.
    const int error = call_file_library(library_, "BufRegister", buffer_.data(), buffer_.size(), 0);
    if (error != 0 && error != kBufferAlreadyRegistered)
      throw RunError(fmt::format("{} refuses the GPU buffer (error {})", library_.name, error));
    owns_registration_ = error == 0;
  }

  [[nodiscard]] std::string library() const override { return library_.name; }

  void transfer(bool writes, std::span<std::byte> memory, std::uint64_t file_offset) override {
    select_gpu_();
    while (!memory.empty()) {
      const ssize_t moved =
          (writes ? write_ : read_)(handle_, buffer_.data(), memory.size(), static_cast<off_t>(file_offset),
                                    memory.data() - buffer_.data());
      if (moved <= 0) {
        const std::string cause = moved == -1  ? std::generic_category().message(errno)
                                  : moved == 0 ? "the file ends there"
                                               : fmt::format("error {}", -moved);
        throw RunError(fmt::format("{} cannot {} at byte {}: {}", library_.name, writes ? "write" : "read",
                                   file_offset, cause));
      }
      memory = memory.subspan(moved);
      file_offset += moved;
    }
  }

 private:
  using Move = ssize_t(void* handle, void* base, size_t bytes, off_t file_offset, off_t buffer_offset);

  FileLibrary library_;
  std::function<void()> select_gpu_;
  std::span<std::byte> buffer_;
  FileDescriptor fd_;
  Move* read_ = reinterpret_cast<Move*>(library_.function("Read"));
  Move* write_ = reinterpret_cast<Move*>(library_.function("Write"));
  void* handle_ = nullptr;
  bool owns_registration_ = false;
};

}  // namespace

FileLibrary load_file_library(GpuVendor vendor) {
  const std::string name = vendor == GpuVendor::Amd ? "hipFile" : "cuFile";
  void* loaded = dlopen(fmt::format("lib{}.so.0", in_lower_case(name)).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (loaded == nullptr)
    return {.name = name, .refusal = fmt::format("{} cannot be loaded: {}", name, dlerror())};
  return {name, [loaded, name](const std::string& suffix) { return dlsym(loaded, (name + suffix).c_str()); }};
}

FileLibrary start_file_library(FileLibrary library, GpuVendor vendor, const VariableLookup& variables) {
  for (const char* suffix : {"Read", "Write", "HandleDeregister"}) {
    if (library.refusal.empty() && library.function(suffix) == nullptr)
      library.refusal = fmt::format("this {0} has no {0}{1}", library.name, suffix);
  }
  if (!library.refusal.empty()) return library;
  library.refusal = vendor == GpuVendor::Amd ? why_hipfile_is_not_direct(library, variables)
                                             : why_cufile_is_not_direct(library, variables);
  return library;
}

std::unique_ptr<DirectFile> make_direct_file(const FileLibrary& library, const DirectFileRequest& request,
                                             std::function<void()> select_gpu) {
  if (!library.refusal.empty()) throw RunError(library.refusal);
  auto file = std::make_unique<LibraryFile>(library, request, std::move(select_gpu));
  file->register_all(request.registers_buffer);
  return file;
}

}  // namespace xferbench
