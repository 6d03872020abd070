// xferbench-emulated: the product's command line on hardware that is not there. For tests only.

#include <cstdlib>
#include <deque>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#include "base/error.hpp"
#include "cli/cli.hpp"
#include "tests/doubles/split_runtime.hpp"
#include "tests/emulated/emulated_rank.hpp"
#include "tests/emulated/emulation.hpp"
#include "tests/emulated/joined_threads.hpp"
#include "tests/support/paths.hpp"

namespace xferbench {
namespace {

using CommandLine = std::vector<const char*>;

Platform platform_of_build() {
  Platform platform = native_platform();
  platform.module_folder = build_folder();
  platform.config_folder = repository_folder() / "configs";
  return platform;
}

int run_command_line(const CommandLine& arguments, const Platform& platform) {
  return run_cli(static_cast<int>(arguments.size()), arguments.data(), platform);
}

int run_on_split_gpu(const CommandLine& arguments, int parts) {
  Platform platform = platform_of_build();
  platform.banner_note = "EMULATED: one GPU shown as " + std::to_string(parts);
  platform.load_gpus = [parts] {
    GpuBackends backends = load_gpu_backends(build_folder());
    if (backends.runtime) backends.runtime = split_runtime(std::move(backends.runtime), parts);
    return backends;
  };
  return run_command_line(arguments, platform);
}

// The other ranks start only when rank 0 asks for them, so that what it prints before is printed once.
int run_as_threads(const CommandLine& arguments, std::vector<Platform>& platforms, JoinedThreads& group) {
  std::vector<std::jthread> others;
  for (int rank = 1; rank < std::ssize(platforms); ++rank) {
    platforms[rank].join = [&group, rank](const JoinOptions& options) { return group.join(rank, options); };
    platforms[rank].exit_now = [](int) {};  // the process is rank 0's to end
  }
  platforms.front().join = [&](const JoinOptions& options) {
    for (const Platform& platform : std::span(platforms).subspan(1))
      others.emplace_back([&arguments, &platform] { run_command_line(arguments, platform); });
    return group.join(0, options);
  };
  return run_command_line(arguments, platforms.front());
}

int run_on_emulator(const CommandLine& arguments, const Emulation& emulation) {
  if (emulation.shrinks && std::getenv("SWEEP_TIME_LIMIT") != nullptr) setenv("SWEEP_TIME_LIMIT", "1", 1);
  std::deque<EmulatedRank> ranks;
  EmulatedNetwork network(emulation.thread_ranks > 1);  // it calls the ranks, so it ends first
  std::vector<Platform> platforms(emulation.thread_ranks, platform_of_build());
  for (Platform& platform : platforms)
    ranks.emplace_back(emulation, emulation.options.rank + std::ssize(ranks), network).put_under(platform);
  if (platforms.size() == 1) return run_command_line(arguments, platforms.front());
  JoinedThreads group(emulation);
  const int status = run_as_threads(arguments, platforms, group);
  if (!emulation.traffic_file.empty()) group.save_traffic(emulation.traffic_file, ranks);
  return status;
}

}  // namespace
}  // namespace xferbench

int main(int argc, char** argv) {
  xferbench::CommandLine arguments(argv, argv + argc);
  try {
    const xferbench::Emulation emulation = xferbench::take_emulation(arguments);
    return emulation.split_parts > 0 ? xferbench::run_on_split_gpu(arguments, emulation.split_parts)
                                     : xferbench::run_on_emulator(arguments, emulation);
  } catch (const xferbench::InputError& error) {
    std::cerr << "[ERROR] " << error.what() << '\n';
    return 2;
  }
}
