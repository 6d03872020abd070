#include "gpu/adapter/file_library.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <map>
#include <vector>

#include "base/error.hpp"

namespace xferbench {
namespace {

using ::testing::HasSubstr;

// What the stand-in for cuFile and hipFile does, and has seen.
struct FileLibraryState {
  bool allows_fallback = true;
  int handle_error = 0;
  int buffer_error = 0;
  int handles = 0;
  int buffers = 0;
  std::vector<std::array<off_t, 3>> reads;  // bytes, file offset and buffer offset
} file_state;

struct StandInStatus {
  int error = 0;
  int gpu_error = 0;
};

class FileLibraryTest : public testing::Test {
 protected:
  FileLibraryTest() {
    file_state = {};
    define(
        "SetParameterBool", +[](int parameter, bool value) {
          if (parameter == 1) file_state.allows_fallback = value;
          return StandInStatus();
        });
    define("DriverOpen", +[] { return StandInStatus(); });
    define(
        "DriverGetProperties", +[](std::byte* properties) {
          constexpr size_t kControlFlagsOffset = 28;
          const unsigned flags = file_state.allows_fallback ? 2 : 0;
          std::memcpy(properties + kControlFlagsOffset, &flags, sizeof flags);
          return StandInStatus();
        });
    define(
        "HandleRegister", +[](void** handle, void* /*description*/) {
          *handle = &file_state;
          file_state.handles += file_state.handle_error == 0 ? 1 : 0;
          return StandInStatus{file_state.handle_error};
        });
    define("HandleDeregister", +[](void* /*handle*/) { --file_state.handles; });
    define(
        "BufRegister", +[](std::byte* /*base*/, size_t /*bytes*/, int /*flags*/) {
          file_state.buffers += file_state.buffer_error == 0 ? 1 : 0;
          return StandInStatus{file_state.buffer_error};
        });
    define(
        "BufDeregister", +[](std::byte* /*base*/) {
          --file_state.buffers;
          return StandInStatus();
        });
    define(
        "Read", +[](void* /*handle*/, void* /*base*/, size_t bytes, off_t file_offset, off_t buffer_offset) {
          file_state.reads.push_back({static_cast<off_t>(bytes), file_offset, buffer_offset});
          return std::min<ssize_t>(static_cast<ssize_t>(bytes), 100);
        });
    define(
        "Write",
        +[](void* /*handle*/, void* /*base*/, size_t /*bytes*/, off_t /*file*/, off_t /*buffer*/) -> ssize_t {
          errno = ENOSPC;
          return -1;
        });
  }

  template <class Function>
  void define(const std::string& suffix, Function* function) {
    functions[suffix] = reinterpret_cast<void*>(function);
  }

  FileLibrary started(GpuVendor vendor) {
    return start_file_library({"theFile", [this](const std::string& suffix) { return functions[suffix]; }},
                              vendor, [this](const char* name) { return variables[name]; });
  }

  std::unique_ptr<DirectFile> open() {
    return make_direct_file(started(GpuVendor::Nvidia), {STDIN_FILENO, buffer}, [] {});
  }

  std::map<std::string, void*> functions;
  std::map<std::string, const char*> variables;
  std::vector<std::byte> buffer = std::vector<std::byte>(1000);
};

TEST_F(FileLibraryTest, CuFileIsUsedOnlyWithItsFallbackOff) {
  EXPECT_EQ(started(GpuVendor::Nvidia).refusal, "");
  EXPECT_FALSE(file_state.allows_fallback);
  functions.erase("SetParameterBool");
  EXPECT_EQ(started(GpuVendor::Nvidia).refusal, "");
  file_state.allows_fallback = true;
  EXPECT_THAT(started(GpuVendor::Nvidia).refusal, HasSubstr("allow_compat_mode"));
  variables["CUFILE_FORCE_COMPAT_MODE"] = "TRUE";
  EXPECT_THAT(started(GpuVendor::Nvidia).refusal, HasSubstr("CUFILE_FORCE_COMPAT_MODE"));
}

TEST_F(FileLibraryTest, SoIsHipFile) {
  EXPECT_THAT(started(GpuVendor::Amd).refusal, HasSubstr("HIPFILE_ALLOW_COMPAT_MODE=false"));
  variables["HIPFILE_ALLOW_COMPAT_MODE"] = "false";
  EXPECT_EQ(started(GpuVendor::Amd).refusal, "");
  functions.erase("Write");
  EXPECT_THAT(started(GpuVendor::Amd).refusal, HasSubstr("has no theFileWrite"));
}

TEST_F(FileLibraryTest, AShortCallIsContinuedAndAnErrorIsNamed) {
  const std::unique_ptr<DirectFile> file = open();
  file->transfer(false, std::span(buffer).subspan(10, 150), 4096);
  EXPECT_THAT(file_state.reads,
              testing::ElementsAre(std::array<off_t, 3>{150, 4096, 10}, std::array<off_t, 3>{50, 4196, 110}));
  EXPECT_THAT([&] { file->transfer(true, buffer, 0); },
              testing::ThrowsMessage<RunError>(HasSubstr("No space left")));
}

TEST_F(FileLibraryTest, WhatWasRegisteredIsGivenBackAlsoAfterARefusal) {
  open().reset();
  file_state.buffer_error = 5016;
  EXPECT_THAT([&] { open(); },
              testing::ThrowsMessage<RunError>(HasSubstr("refuses the GPU buffer (error 5016)")));
  file_state.handle_error = 5027;
  EXPECT_THAT([&] { open(); }, testing::ThrowsMessage<RunError>(HasSubstr("refuses the file (error 5027)")));
  EXPECT_EQ(file_state.handles, 0);
  EXPECT_EQ(file_state.buffers, 0);
}

}  // namespace
}  // namespace xferbench
