#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "gpu/gpu_runtime.hpp"
#include "model/test_result.hpp"
#include "ranks/communicator.hpp"
#include "settings/settings.hpp"
#include "topology/machine.hpp"

namespace xferbench {

class TestRun;
struct CollectiveLibrary;
struct EngineResources;

// The engine's only ways to reach the user. Each may be left empty.
struct EngineHooks {
  const std::atomic<bool>* interrupted = nullptr;
  std::function<void(const std::string&)> inform;  // TB_VERBOSE, TB_DUMP_LINES, USE_INTERACTIVE
  std::function<void(const std::string&)> pause;   // USE_INTERACTIVE, rank 0: show this, wait for Enter
};

// Runs tests one after another, and keeps their memory for the next.
class Engine {
 public:
  // The arguments outlive the engine. `runtime` is null without a GPU.
  Engine(const Cluster& cluster, Communicator& communicator, GpuRuntime* runtime, EngineHooks hooks = {},
         const CollectiveLibrary* library = nullptr);
  ~Engine();

  // Every rank calls this with the same test, which the plan has found legal. A rank other than 0 may give
  // just its share. A failure is part of the result. Only rank 0's result is whole: another rank's has no
  // figures or warnings, and at most one failure. Throws Interrupted, and RunError if a rank is lost. With
  // NUM_ITERATIONS=0 an interruption ends the test normally.
  TestResult run(const TestSpec& test, const Settings& settings);

  void release_memory();  // what it has kept for the next test

 private:
  void leak(std::unique_ptr<TestRun> run);

  std::unique_ptr<EngineResources> resources_;
};

}  // namespace xferbench
