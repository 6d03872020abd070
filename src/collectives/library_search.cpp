#include "collectives/library_search.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <system_error>

namespace xferbench {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> library_names(GpuVendor vendor) {
  if (vendor == GpuVendor::Amd) return {"librccl.so.1", "librccl.so"};  // PyTorch ships the second
  return {"libnccl.so.2", "libnccl.so"};
}

// Relative entries are left out, so that no library is taken from wherever the program happens to start.
std::vector<fs::path> folders_in_variable(const char* name) {
  const char* value = std::getenv(name);
  std::istringstream list(value != nullptr ? value : "");
  std::vector<fs::path> folders;
  for (std::string entry; std::getline(list, entry, ':');) {
    if (entry.starts_with('/')) folders.emplace_back(entry);
  }
  return folders;
}

std::vector<fs::path> package_folders_under(const fs::path& prefix) {
  std::vector<fs::path> folders;
  for (const char* lib : {"lib", "lib64"}) {
    std::error_code error;
    for (fs::directory_iterator entry(prefix / lib, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      if (!entry->path().filename().string().starts_with("python3")) continue;
      for (const char* packages : {"site-packages", "dist-packages"})
        folders.push_back(entry->path() / packages);
    }
  }
  std::ranges::sort(folders);
  return folders;
}

class LibraryFiles {
 public:
  explicit LibraryFiles(GpuVendor vendor) : names_(library_names(vendor)) {}

  void add_folder(const fs::path& folder) {
    for (const std::string& name : names_) {
      const std::string file = folder / name;
      std::error_code error;
      if (fs::exists(file, error) && std::ranges::count(files_, file) == 0) files_.push_back(file);
    }
  }

  // NVIDIA's wheel, which PyTorch depends on, and PyTorch's own package.
  void add_packages(const fs::path& packages) {
    add_folder(packages / "nvidia/nccl/lib");
    add_folder(packages / "torch/lib");
  }

  void add_prefix(const fs::path& prefix) {
    add_folder(prefix / "lib");
    for (const fs::path& packages : package_folders_under(prefix)) add_packages(packages);
  }

  [[nodiscard]] const std::vector<std::string>& list() const { return files_; }

 private:
  std::vector<std::string> names_;
  std::vector<std::string> files_;
};

}  // namespace

std::vector<std::string> usual_library_files(GpuVendor vendor) {
  LibraryFiles files(vendor);
  if (vendor == GpuVendor::Amd) {
    for (const fs::path& rocm : folders_in_variable("ROCM_PATH")) files.add_folder(rocm / "lib");
    files.add_folder("/opt/rocm/lib");
  }
  for (const fs::path& packages : folders_in_variable("PYTHONPATH")) files.add_packages(packages);
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    for (const fs::path& prefix : folders_in_variable(variable)) files.add_prefix(prefix);
  }
  for (const fs::path& programs : folders_in_variable("PATH")) {
    std::error_code error;
    if (fs::exists(programs / "python3", error)) files.add_prefix((programs / "..").lexically_normal());
  }
  for (const fs::path& home : folders_in_variable("HOME")) files.add_prefix(home / ".local");
  files.add_prefix("/usr/local");
  std::vector<std::string> all = {library_names(vendor).front()};
  all.insert(all.end(), files.list().begin(), files.list().end());
  return all;
}

std::vector<std::string> library_files_at(const std::string& path, GpuVendor vendor) {
  // dlopen would look for a name without a slash on the library path.
  const fs::path place = fs::absolute(path);
  std::error_code error;
  if (!fs::is_directory(place, error)) return {place};
  LibraryFiles files(vendor);
  files.add_folder(place);
  files.add_prefix(place);
  files.add_packages(place);
  return files.list();
}

}  // namespace xferbench
