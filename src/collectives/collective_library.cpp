#include "collectives/collective_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/error.hpp"
#include "collectives/library_search.hpp"
#include "collectives/library_variables.hpp"

namespace xferbench {
namespace {

template <class Function>
bool bind_if_present(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  return function != nullptr;
}

NcclApi api_of(void* library, const std::string& file) {
  NcclApi api;
  const auto bind = [&](const char* name, auto& function) {
    if (!bind_if_present(library, name, function))
      throw InputError(fmt::format("{} has no {}, so it is not NCCL or RCCL 2.7 or later", file, name));
  };
  bind("ncclGetVersion", api.get_version);
  bind("ncclGetErrorString", api.get_error_string);
  bind_if_present(library, "ncclGetLastError", api.get_last_error);
  bind("ncclGetUniqueId", api.get_unique_id);
  bind("ncclCommInitRank", api.comm_init_rank);
  bind("ncclCommAbort", api.comm_abort);
  bind("ncclCommGetAsyncError", api.comm_get_async_error);
  bind("ncclGroupStart", api.group_start);
  bind("ncclGroupEnd", api.group_end);
  bind("ncclAllReduce", api.all_reduce);
  bind("ncclReduceScatter", api.reduce_scatter);
  bind("ncclAllGather", api.all_gather);
  bind("ncclBroadcast", api.broadcast);
  bind("ncclSend", api.send);
  bind("ncclRecv", api.recv);
  return api;
}

// The code gained a digit with version 2.9.
std::string version_of(const NcclApi& api, const std::string& file) {
  int code = 0;
  if (api.get_version(&code) != kNcclSuccess) throw InputError(file + " does not tell its version");
  const int major_unit = code < 10000 ? 1000 : 10000;
  return fmt::format("{}.{}.{}", code / major_unit, code % major_unit / 100, code % 100);
}

int loaded_hip_runtimes() {
  int count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t /*size*/, void* total) {
        const std::string name = std::filesystem::path(object->dlpi_name).filename();
        if (name.starts_with("libamdhip64")) ++*static_cast<int*>(total);
        return 0;
      },
      &count);
  return count;
}

// A stream belongs to the HIP runtime that made it. CUDA's belong to the driver, which all runtimes share.
void require_our_runtime(void* library, GpuVendor vendor, const std::string& file) {
  const bool uses_hip = dlsym(library, "hipSetDevice") != nullptr;
  if (uses_hip != (vendor == GpuVendor::Amd))
    throw InputError(fmt::format("{} is not built for {} GPUs", file, uses_hip ? "NVIDIA" : "AMD"));
  if (!uses_hip || loaded_hip_runtimes() < 2) return;
  throw InputError(fmt::format(
      "{} brings a HIP runtime of its own, which cannot use our streams. Use the RCCL of the ROCm that "
      "xferbench runs on",
      file));
}

void load_file(const std::string& file, GpuVendor vendor, CollectiveLibrary& loaded) {
  std::unique_ptr<void, int (*)(void*)> library(dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL), dlclose);
  if (!library) throw InputError(dlerror());
  const NcclApi api = api_of(library.get(), file);
  require_our_runtime(library.get(), vendor, file);
  loaded.info.version = version_of(api, file);
  Dl_info found{};
  loaded.info.file = dladdr(reinterpret_cast<void*>(api.get_version), &found) != 0 ? found.dli_fname : file;
  loaded.api = api;
  std::ignore = library.release();
}

// Returns why the first file that exists was of no use, or empty text if none exists.
std::optional<std::string> load_first(const std::vector<std::string>& files, GpuVendor vendor,
                                      CollectiveLibrary& loaded) {
  std::string first_reason;
  for (const std::string& file : files) {
    try {
      load_file(file, vendor, loaded);
      return std::nullopt;
    } catch (const InputError& error) {
      const bool exists = !std::string_view(error.what()).starts_with(file + ": cannot open shared object");
      if (exists && first_reason.empty()) first_reason = error.what();
    }
  }
  return first_reason;
}

}  // namespace

CollectiveLibrary load_collective_library(GpuVendor vendor, const std::string& choice) {
  CollectiveLibrary loaded{
      .info = {.name = vendor == GpuVendor::Amd ? "RCCL" : "NCCL", .variables = library_variables(vendor)}};
  if (choice == "none") {
    loaded.info.why_absent = "--collective-library is none";
    return loaded;
  }
  const std::optional<std::string> reason = load_first(
      choice.empty() ? usual_library_files(vendor) : library_files_at(choice, vendor), vendor, loaded);
  if (!reason) return loaded;
  if (!choice.empty()) {
    throw InputError(
        fmt::format("--collective-library {}: {}", choice,
                    reason->empty() ? "there is no " + loaded.info.name + " to read there" : *reason));
  }
  loaded.info.why_absent =
      reason->empty() ? "it is neither on the library path nor in a Python environment" : *reason;
  return loaded;
}

}  // namespace xferbench
