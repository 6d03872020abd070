#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/module_loader.hpp"
#include "collectives/collective_library.hpp"
#include "collectives/library_search.hpp"
#include "collectives/library_variables.hpp"
#include "tests/support/run_program.hpp"

namespace xferbench {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

class LibraryLoading : public ::testing::Test {
 protected:
  ~LibraryLoading() override {
    for (const auto& [name, value] : saved_)
      value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  }

  void set(const std::string& name, const std::string& value) {
    const char* before = std::getenv(name.c_str());
    saved_.try_emplace(name, before != nullptr ? std::optional<std::string>(before) : std::nullopt);
    ASSERT_EQ(setenv(name.c_str(), value.c_str(), 1), 0);
  }

  std::string install_stub(const std::string& name) const {
    return folder_.write(name, contents_of(executable_folder() / "libstub_nccl.so"));
  }

  static std::string refusal(GpuVendor vendor, const std::string& choice) {
    try {
      load_collective_library(vendor, choice);
    } catch (const InputError& error) {
      return error.what();
    }
    return "";
  }

  ScratchFolder folder_;

 private:
  std::map<std::string, std::optional<std::string>> saved_;
};

TEST_F(LibraryLoading, TakesAFileOrAnyFolderThatAUserWouldName) {
  const std::string packages = "venv/lib/python3.12/site-packages";
  const std::string file = install_stub(packages + "/nvidia/nccl/lib/libnccl.so.2");
  for (const std::string& choice :
       {file, folder_.file("venv"), folder_.file(packages), folder_.file(packages + "/nvidia/nccl"),
        folder_.file(packages + "/nvidia/nccl/lib/")}) {
    const CollectiveLibrary library = load_collective_library(GpuVendor::Nvidia, choice);
    EXPECT_EQ(library.info.file, file) << choice;
    EXPECT_EQ(library.info.version, "2.28.3");
    EXPECT_NE(library.api.recv, nullptr);
    EXPECT_EQ(library.api.get_last_error, nullptr);
  }
}

TEST_F(LibraryLoading, ReadsTheShorterVersionCodeOfOldReleases) {
  set("STUB_NCCL_VERSION", "2708");
  EXPECT_EQ(load_collective_library(GpuVendor::Nvidia, install_stub("libnccl.so.2")).info.version, "2.7.8");
}

TEST_F(LibraryLoading, SearchesTheLibraryPathAndThenPythonEnvironments) {
  const std::string in_venv = install_stub("venv/lib/python3.12/site-packages/nvidia/nccl/lib/libnccl.so.2");
  const std::string on_path =
      install_stub("python/lib/python3.10/dist-packages/nvidia/nccl/lib/libnccl.so.2");
  const std::string in_torch = install_stub("packages/torch/lib/librccl.so");
  folder_.write("python/bin/python3", "");
  set("VIRTUAL_ENV", folder_.file("venv"));
  set("CONDA_PREFIX", "");
  set("PATH", folder_.file("python/bin/"));
  set("PYTHONPATH", folder_.file("packages"));
  std::vector<std::string> files = usual_library_files(GpuVendor::Nvidia);
  files.resize(3);
  EXPECT_THAT(files, ::testing::ElementsAre("libnccl.so.2", in_venv, on_path));
  EXPECT_THAT(usual_library_files(GpuVendor::Amd), Contains(in_torch));

  set("PYTHONPATH", std::filesystem::relative(folder_.file("packages")));
  EXPECT_THAT(usual_library_files(GpuVendor::Amd), Not(Contains(HasSubstr("packages/torch/lib/librccl.so"))));
}

TEST_F(LibraryLoading, RefusesAChoiceThatIsOfNoUseAndSaysWhy) {
  EXPECT_THAT(refusal(GpuVendor::Nvidia, folder_.file("missing")), HasSubstr("there is no NCCL"));
  EXPECT_THAT(refusal(GpuVendor::Amd, folder_.path()), HasSubstr("there is no RCCL"));
  EXPECT_THAT(refusal(GpuVendor::Nvidia, folder_.write("text.so", std::string(100, 'x'))),
              HasSubstr("invalid ELF"));
  EXPECT_THAT(refusal(GpuVendor::Amd, install_stub("librccl.so.1")), HasSubstr("not built for AMD GPUs"));
  EXPECT_THAT(refusal(GpuVendor::Nvidia, executable_folder() / "../libxferbench_hmac.so"),
              HasSubstr("has no ncclGetVersion"));
  EXPECT_FALSE(load_collective_library(GpuVendor::Nvidia, "none").info.present());
}

TEST_F(LibraryLoading, ListsVariablesOfTheEnvironmentAndOfTheConfigurationFile) {
  set("NCCL_CONF_FILE",
      folder_.write("nccl.conf", "#NCCL_PROTO=LL\nNCCL_ALGO=Tree\nNCCL_SOCKET_IFNAME==eth1\nOTHER=1"));
  set("NCCL_ALGO", "Ring");
  const std::vector<std::string> variables = library_variables(GpuVendor::Nvidia);
  EXPECT_THAT(variables, ::testing::IsSupersetOf({"NCCL_ALGO=Ring", "NCCL_SOCKET_IFNAME==eth1"}));
  EXPECT_THAT(variables, Not(Contains(::testing::AnyOf("NCCL_ALGO=Tree", "OTHER=1", HasSubstr("#")))));
}

}  // namespace
}  // namespace xferbench
