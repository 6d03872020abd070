#pragma once

#include <cstdlib>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "base/deadline.hpp"
#include "collectives/collective_library.hpp"
#include "gpu/gpu_backends.hpp"
#include "model/test_result.hpp"
#include "ranks/join.hpp"
#include "settings/settings.hpp"
#include "topology/machine.hpp"
#include "topology/system_files.hpp"

namespace xferbench {

using RunTest = std::function<TestResult(const TestSpec&, const Settings&)>;

// What the command line runs on. The functions are called only once the input has been accepted.
struct Platform {
  std::filesystem::path module_folder;
  std::filesystem::path config_folder;
  SystemFiles system_root = SystemFiles("/");  // holds the sys and proc with the state and the counters
  std::string banner_note;                     // empty on real hardware
  std::function<std::unique_ptr<Communicator>(const JoinOptions&)> join = join_run;
  std::function<double()> now_s = [] { return ms_between({}, Clock::now()) / 1000; };  // times a run
  std::function<void(int status)> exit_now = [](int status) { std::_Exit(status); };   // at a time limit
  std::function<GpuBackends()> load_gpus;
  std::function<CollectiveLibrary(GpuVendor, const std::string& choice)> load_collectives =
      load_collective_library;
  std::function<Machine(const GpuBackends&, const Settings&)> describe_machine;  // this rank's
  // If set, stands between the driver and the engine, which `run` calls.
  std::function<TestResult(const TestSpec&, const Settings&, const RunTest& run, const Cluster&,
                           Communicator&)>
      around_test;
};

// This machine, with the modules and configs that came with the executable. It changes the GPU runtimes'
// environment variables, so call it before any thread starts.
Platform native_platform();

// The whole program. Returns the exit status.
int run_cli(int argc, const char* const* argv, const Platform& platform);

}  // namespace xferbench
