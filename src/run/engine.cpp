#include "run/engine.hpp"

#include <fmt/format.h>

#include <tuple>
#include <utility>

#include "base/error.hpp"
#include "base/shell_text.hpp"
#include "run/collective_hang.hpp"
#include "run/test_run.hpp"
#include "settings/setting_names.hpp"
#include "settings/setting_table.hpp"

namespace xferbench {
namespace {

Validation validation_of(const DataSettings& settings) {
  if (settings.always_validate > 0) return Validation::EveryIteration;
  return settings.always_validate == 0 ? Validation::LastIteration : Validation::Off;
}

// The seed and, where the language can spell the test, a shell command that runs it again.
std::string how_to_repeat(const TestResult& result, const Settings& settings, const Cluster& cluster) {
  constexpr size_t kLongestLine = 100'000;  // the kernel takes no argument much longer
  std::string seed = fmt::format("seed {}", settings.data.seed);
  if (count_of<Probe>(result.test) > 0 || has_pieces(result.test)) return seed;
  const std::string line = to_line(result.test, cluster.size() > 1);
  if (line.size() > kLongestLine) return seed + "; TB_DUMP_CFG_FILE saves the test for a repeat";
  std::string command;
  for (const auto& [name, value] : result.settings) {
    if (!setting_has_any(name, kRandom | kOutputFile))
      command += fmt::format("{}={} ", name, quoted_for_shell(value));
  }
  return fmt::format("{}; to repeat{}: {}XFERBENCH_SEED={} xferbench cmdline {}", seed,
                     cluster.size() > 1 ? " on the same ranks" : "", command, settings.data.seed,
                     quoted_for_shell(line));
}

// For the same hardware and ranks, but holding no memory yet.
std::unique_ptr<EngineResources> fresh_resources_like(EngineResources& used) {
  return std::make_unique<EngineResources>(used.cluster, used.communicator, used.runtime, used.hooks,
                                           used.collectives.library());
}

// A test is skipped only if nothing else went wrong.
void skip_if_unavailable(TestResult& result) {
  const std::string first_message = result.failures.front().message;
  std::erase_if(result.failures, [](const Failure& one) { return one.kind == FailureKind::Unavailable; });
  if (result.failures.empty()) result.skip_reason = first_message;
}

}  // namespace

Engine::Engine(const Cluster& cluster, Communicator& communicator, GpuRuntime* runtime, EngineHooks hooks,
               const CollectiveLibrary* library)
    : resources_(
          std::make_unique<EngineResources>(cluster, communicator, runtime, std::move(hooks), library)) {}

Engine::~Engine() = default;

TestResult Engine::run(const TestSpec& test, const Settings& settings) {
  TestResult result{
      .test = test, .validation = validation_of(settings.data), .settings = changed_settings(settings)};
  auto run = std::make_unique<TestRun>(*resources_, test, settings);
  bool interrupted = false;
  try {
    measure_and_end_hangs([&] { run->measure(result); }, test, resources_->collectives,
                          resources_->communicator, resources_->cluster);
  } catch (TestFailed& failed) {
    result = {result.test, result.validation, result.settings, std::move(failed.failures), result.warnings};
    skip_if_unavailable(result);
    if (resources_->rank == 0 && !result.passed())
      result.failures.front().message += "\n" + how_to_repeat(result, settings, resources_->cluster);
  } catch (const Interrupted&) {
    interrupted = true;
  } catch (...) {
    if (!run->stop_work()) leak(std::move(run));
    throw;
  }
  const bool stopped = run->stop_work();
  if (stopped) {
    run.reset();
  } else {
    leak(std::move(run));
  }
  // No rank may reuse or free memory that another still has mapped, or may still be writing to.
  if (resources_->communicator.on_any_rank(!stopped) && stopped) leak(nullptr);
  if (interrupted) throw Interrupted();
  return result;
}

void Engine::release_memory() { resources_ = fresh_resources_like(*resources_); }

// Freeing memory under work that will not end would hang or corrupt, so it is leaked instead.
void Engine::leak(std::unique_ptr<TestRun> run) {
  auto fresh = fresh_resources_like(*resources_);
  resources_->collectives.drop();
  std::ignore = run.release();
  std::ignore = std::exchange(resources_, std::move(fresh)).release();
}

}  // namespace xferbench
