#include <atomic>
#include <cstdint>
#include <string>
#include <variant>

#include "run/memory/host_cache.hpp"
#include "tests/run/running.hpp"
#include "tests/run/tampering_runtime.hpp"

namespace xferbench {
namespace {

using testing::HasSubstr;

class Iterations : public Running {
 protected:
  TestResult run_tampered(const std::string& line, const TamperingRuntime::Tamper& tamper) {
    TamperingRuntime tampering(runtime(), tamper);
    SingleProcess process;
    return Engine(cluster(), process, &tampering, hooks)
        .run(planned_line(line, bytes, settings, cluster()), settings);
  }

  // The launches that concern the data, guards aside.
  std::string launches_for(const std::string& line) {
    std::string words;
    const auto note = [&](KernelCall& call) {
      if (const auto* fill = std::get_if<FillKernel>(&call); fill != nullptr && fill->count == bytes / 4)
        words += " fill";
      if (const auto* check = std::get_if<CheckKernel>(&call); check != nullptr && check->count == bytes / 4)
        words += " check";
      if (const auto* evict = std::get_if<EvictKernel>(&call))
        words += std::string(" evict-") + (evict->reads ? "r" : "") + (evict->writes ? "w" : "");
      if (std::holds_alternative<GateKernel>(call)) words += " gate";
      if (std::holds_alternative<TransferKernel>(call)) words += " RUN";
    };
    EXPECT_EQ(failures_of(run_tampered(line, note)), "");
    return words;
  }
};
XFERBENCH_ON_EVERY_PLATFORM(Iterations);

TEST_P(Iterations, EachTimedOneIsPoisonedThenEvictedThenGatedThenChecked) {
  settings.run.iterations = 2;
  const std::string timed = " fill evict-rw gate RUN check";
  EXPECT_EQ(launches_for("1 2 G0 G0 G0"), " fill check gate RUN" + timed + timed + " check");
}

TEST_P(Iterations, TheCacheIsEvictedWithTheTestsOwnKindOfTrafficUnlessWarm) {
  EXPECT_THAT(launches_for("1 2 G0 G0 N"), HasSubstr("evict-r gate"));
  EXPECT_THAT(launches_for("1 2 N G0 G0"), HasSubstr("evict-w gate"));
  EXPECT_THAT(launches_for("1 2 C0 G0 N"), HasSubstr("evict-r gate"));
  settings.run.cache = CacheMode::Warm;
  EXPECT_THAT(launches_for("1 2 G0 G0 G0"), testing::Not(HasSubstr("evict")));
}

TEST_P(Iterations, AGpuRepeatsThePoisonOfTheHostMemoryThatItWrites) {
  settings.run.warmups = 0;
  settings.run.iterations = 1;
  EXPECT_EQ(launches_for("1 2 N G0 C0"),
            kStreamingPassesCaches ? " evict-r gate RUN" : " fill evict-r gate RUN");
  EXPECT_EQ(launches_for("1 1 G0 D0 C0"), " fill check fill evict-r gate check");
  EXPECT_EQ(launches_for("1 1 G0 D0 H0"), " fill check evict-r check");
  EXPECT_EQ(launches_for("1 1 C0 C0 C0"), "");
  settings.run.cache = CacheMode::Warm;
  EXPECT_EQ(launches_for("1 2 N G0 C0"), " fill gate RUN");
}

TEST_P(Iterations, AGpuRewritesThePinnedSourceThatItIsToFindWarm) {
  settings.run.warmups = 0;
  settings.run.iterations = 2;
  const auto copies_for = [&](const std::string& line) {
    int copies = 0;
    TamperingRuntime watching(
        runtime(), [](KernelCall& /*call*/) {},
        [&](const CopyRange* range) { copies += range != nullptr && range->bytes == bytes ? 1 : 0; });
    SingleProcess process;
    Engine engine(cluster(), process, &watching, hooks);
    EXPECT_EQ(failures_of(engine.run(planned_line(line, bytes, settings, cluster()), settings)), "");
    return copies;
  };
  EXPECT_EQ(copies_for("1 2 C0 G0 G0"), 0);
  settings.run.cache = CacheMode::Warm;
  EXPECT_EQ(copies_for("1 2 C0 G0 G0"), 2 * settings.run.iterations);
  EXPECT_EQ(copies_for("1 2 G0 G0 C0"), 0);
  EXPECT_EQ(copies_for("1 2 C0 C0 C0"), 0);
}

TEST_P(Iterations, AfterShortTrialsTheChosenCountMovesEveryByte) {
  bytes = (std::uint64_t{96} << 20) + 4;
  settings.run.warmups = 0;
  settings.run.iterations = 1;
  expect_pass("1 0 C0 G0 G0");
}

TEST_P(Iterations, ALinkThatLosesPoisonAndDataAlikeFails) {
  settings.run.inject = Fault::SkipAfterWarmup;
  bool warmed_up = false;
  const auto drop_host_poison = [&](KernelCall& call) {
    warmed_up = warmed_up || std::holds_alternative<GateKernel>(call);
    if (warmed_up && std::holds_alternative<FillKernel>(call)) call = EmptyKernel{};
  };
  EXPECT_THAT(failures_of(run_tampered("1 1 G0 D0 C0", drop_host_poison)),
              HasSubstr("iteration 1: never written"));
}

TEST_P(Iterations, ACheckThatNeverRunsFails) {
  settings.data.validate_source = false;
  const auto drop_checks = [](KernelCall& call) {
    if (std::holds_alternative<CheckKernel>(call)) call = EmptyKernel{};
  };
  EXPECT_THAT(failures_of(run_tampered("1 2 G0 G0 G0", drop_checks)), HasSubstr("wrong when checked"));
}

TEST_P(Iterations, TheOneCheckOfAnEndlessRunSeesTheLast) {
  if (!emulated()) GTEST_SKIP() << "a real kernel always makes a pass";
  std::atomic<bool> interrupted = false;
  hooks.interrupted = &interrupted;
  settings.run.warmups = 0;
  settings.run.iterations = 0;
  settings.data.always_validate = 0;
  int launches = 0;
  const auto work_only_once = [&](KernelCall& call) {
    auto* transfer = std::get_if<TransferKernel>(&call);
    if (transfer == nullptr || ++launches == 1) return;
    transfer->passes = 0;
    interrupted = true;
  };
  EXPECT_THAT(failures_of(run_tampered("1 2 G0 G0 G0", work_only_once)),
              HasSubstr("iteration 3: never written"));
}

}  // namespace
}  // namespace xferbench
