#pragma once

#include <map>
#include <string>

#include "base/deadline.hpp"
#include "run/executors/work.hpp"
#include "settings/settings.hpp"
#include "topology/machine.hpp"

namespace xferbench {

class AwakeThreads;
class BufferSet;
class CollectiveGroups;
class CorePool;
class GpuWorkspaces;

// What a job tells its counterparts, by their rank; or what they have told it, by theirs.
using ConnectionInfos = std::map<int, std::string>;

// Stands for all ranks as receivers. Each of them gets a copy, so only a few ranks may send to it.
inline constexpr int kEveryRank = -1;

// All of it outlives the jobs.
struct JobContext {
  const Cluster& cluster;
  int rank;
  const Settings& settings;
  GpuRuntime* runtime;  // null without a GPU
  BufferSet& buffers;
  CorePool& cores;
  AwakeThreads& awake_threads;
  GpuWorkspaces& workspaces;
  CollectiveGroups& collectives;

  [[nodiscard]] const Machine& machine() const { return cluster.at(rank); }
};

// One rank's share of one kind of work. The constructor does everything slow: threads, streams,
// queue pairs. Each iteration is then reset, arm, start, wait, collect. Failures throw RunError.
class Job {
 public:
  virtual ~Job() = default;

  // Called once, also with a single rank: what this job on other ranks must know, then what it has been told.
  [[nodiscard]] virtual ConnectionInfos connection_infos() { return {}; }
  virtual void connect(const ConnectionInfos& /*by_sender*/) {}

  // Clears the last iteration's state. No job is armed yet, so this may wait for the GPU.
  virtual void reset() {}
  // Brings the work as near to starting as it can get. Other jobs' gates may be closed by now.
  virtual void arm(Deadline deadline) = 0;
  // Starts the work, at the cost of a store or two.
  virtual void start() = 0;
  // Returns the moment at which it ended, or throws StallError. It sleeps if threads do the work.
  virtual Clock::time_point wait(Deadline deadline) = 0;
  // After wait(): when the timed work began. That is later than the release if untimed calls came first.
  [[nodiscard]] virtual Clock::time_point began(Clock::time_point released) const { return released; }
  virtual void collect(Outcomes& outcomes) = 0;

  // Called in any state, on every job before any is destroyed: releases whatever waits.
  virtual void cancel() noexcept = 0;
  // After cancel(). False if work is still running at the deadline; the job and its buffers are
  // then never freed.
  virtual bool drain(Deadline deadline) noexcept = 0;
};

}  // namespace xferbench
