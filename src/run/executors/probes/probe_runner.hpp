#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "run/executors/job.hpp"
#include "run/executors/stream_job.hpp"
#include "run/executors/worker_pool.hpp"

namespace xferbench {

// Takes a probe's threads and streams. Both are armed and released together with all other work.
class ProbeLauncher {
 public:
  // The host's view of when that work ran in the last iteration. A lane has one if it is host_timed.
  using Span = std::function<TimeSpan()>;

  virtual ~ProbeLauncher() = default;
  virtual Span add_thread(int node, std::function<void()> task) = 0;
  virtual Span add_stream(LanePlan plan, const KernelCall& preloaded) = 0;
  // Long tasks poll this.
  [[nodiscard]] virtual bool cancelled() = 0;
};

// One probe of this rank. Its constructor gives its work to the launcher; the steps mean what they do in Job.
class ProbeRunner {
 public:
  virtual ~ProbeRunner() = default;
  virtual void reset() = 0;
  // Checks the iteration's work. The caller fills in the entry.
  virtual ItemOutcome collect() = 0;

 protected:
  static ItemOutcome failed(FailureKind kind, std::string message) {
    return {.failure = Failure{.kind = kind, .message = std::move(message)}};
  }
};

struct ProbeSetup {
  const JobContext& context;
  ProbeLauncher& launcher;
  std::optional<size_t> buffer;
  std::uint64_t key;  // of its data
};

std::unique_ptr<ProbeRunner> make_probe_runner(const AtomicAdds& probe, const ProbeSetup& setup);
std::unique_ptr<ProbeRunner> make_probe_runner(const PointerChase& probe, const ProbeSetup& setup);
std::unique_ptr<ProbeRunner> make_probe_runner(const EmptyLaunches& probe, const ProbeSetup& setup);
std::unique_ptr<ProbeRunner> make_probe_runner(const Pinning& probe, const ProbeSetup& setup);
std::unique_ptr<ProbeRunner> make_probe_runner(const ClockSkew& probe, const ProbeSetup& setup);

}  // namespace xferbench
