#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <iterator>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "tests/cli/cli_runs.hpp"

namespace xferbench {

// Runs on files that the test makes, in a folder of its own.
class StorageRuns : public testing::Test {
 protected:
  static constexpr const char* kRead = "1 2 (S0->C0->H0)";
  static constexpr const char* kWrite = "1 2 (H0->C0->S0)";
  static constexpr const char* kOverwrite = "TB_STORAGE_ALLOW_OVERWRITE=1";
  static constexpr const char* kBlockWrite = "TB_STORAGE_ALLOW_BLOCK_WRITE=1";

  static std::string random_bytes(size_t count) {
    std::minstd_rand generator(count);
    std::string bytes(count, 0);
    for (char& byte : bytes) byte = static_cast<char>(generator() >> 8);
    return bytes;
  }

  static Invocation on_paths(const std::string& paths, std::vector<std::string> arguments,
                             std::vector<std::string> environment = {}) {
    environment.push_back("TB_STORAGE_PATHS=" + paths);
    return quick_run(std::move(arguments), std::move(environment));
  }

  static ProgramResult run_line(const std::string& paths, const std::string& line,
                                std::vector<std::string> environment = {}) {
    return run_program(on_paths(paths, {"cmdline", "64K", line}, std::move(environment)));
  }

  [[nodiscard]] auto files_in_folder() const {
    return std::distance(std::filesystem::directory_iterator(folder.path()), {});
  }

  void expect_untouched() const {
    EXPECT_TRUE(contents_of(precious) == data);
    EXPECT_EQ(std::filesystem::last_write_time(precious), written);
  }

  ScratchFolder folder;
  std::string data = random_bytes(1 << 20);
  std::string precious = folder.write("precious", data);
  std::filesystem::file_time_type written = std::filesystem::last_write_time(precious);
};

}  // namespace xferbench
