// The job by itself, so that only its own system calls meet the faults.

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <cerrno>
#include <csignal>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>

#include "base/units.hpp"
#include "run/executors/awake_threads.hpp"
#include "run/executors/collective/collective_group.hpp"
#include "run/executors/core_pool.hpp"
#include "run/executors/job_factories.hpp"
#include "run/memory/buffer_set.hpp"
#include "tests/support/run_program.hpp"
#include "tests/support/seccomp.hpp"
#include "topology/discovery.hpp"

namespace xferbench {
namespace {

class StorageJobTest : public testing::TestWithParam<StorageInterface> {
 protected:
  // What one write throws. `sabotage` runs on the thread that then makes the job, whose threads inherit a
  // filter.
  std::optional<std::string> failure_of_write(const std::function<bool()>& sabotage) {
    settings.storage.paths = folder.path();
    settings.storage.request_bytes = 64 * kKiB;
    settings.storage.interface = GetParam();
    const Cluster cluster = {discover_machine(nullptr, {}, settings)};
    BlockPool pool(cluster[0], nullptr);
    GpuWorkspaces workspaces(cluster[0], nullptr);
    CorePool cores(cluster, 0);
    AwakeThreads threads;
    CollectiveGroups collectives(nullptr);
    BufferSet buffers({cluster[0], 0, settings, nullptr, workspaces});
    buffers.allocate(
        pool, std::vector<BufferRequest>{{{MemoryKind::Unpinned}, kMiB}, {{MemoryKind::Storage}, kMiB}}, 0);
    const Work work{
        .sources = {{0}}, .destinations = {{1}}, .bytes = kMiB, .sub_executors = 4, .with_storage = true};
    const JobContext context{cluster, 0, settings, nullptr, buffers, cores, threads, workspaces, collectives};
    const std::unique_ptr<Job> job = std::async(std::launch::async, [&] {
                                       return sabotage() ? make_storage_job({{work}}, context) : nullptr;
                                     }).get();
    if (!job) return std::nullopt;
    std::string failure;
    try {
      job->connect({});
      job->arm(deadline_after(60));
      job->start();
      job->wait(deadline_after(wait_s));
    } catch (const RunError& error) {
      failure = error.what();
    }
    job->cancel();
    silence = FileDescriptor();
    EXPECT_TRUE(job->drain(deadline_after(60)));
    return failure;
  }

  ScratchFolder folder;
  Settings settings;
  double wait_s = 60;
  FileDescriptor silence;
};

TEST_P(StorageJobTest, TheFlushIsPartOfATimedWriteUnlessThatIsSwitchedOff) {
  const auto break_flushes = [] { return fail_system_calls({SYS_fdatasync}, EIO); };
  const std::optional<std::string> failure = failure_of_write(break_flushes);
  if (!failure) GTEST_SKIP() << "this kernel has no seccomp";
  EXPECT_THAT(*failure, testing::HasSubstr("cannot flush: Input/output error"));
  settings.storage.timed_sync = false;
  EXPECT_EQ(failure_of_write(break_flushes), "");
}

TEST_P(StorageJobTest, ARequestThatFailsEndsTheWork) {
  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &before), 0);
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  const rlimit small{512 * kKiB, before.rlim_max};
  const std::optional<std::string> failure =
      failure_of_write([&] { return setrlimit(RLIMIT_FSIZE, &small) == 0; });
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &before), 0);
  ASSERT_NE(std::signal(SIGXFSZ, handler), SIG_ERR);
  EXPECT_THAT(failure.value_or(""),
              testing::ContainsRegex("S0 .*: cannot write at byte [0-9]+: File too large"));
}

TEST_P(StorageJobTest, AHangIsAStallThatNamesThePath) {
  wait_s = 0.2;
  const auto failure =
      failure_of_write([&] { return static_cast<bool>(silence = hang_system_calls({SYS_fdatasync})); });
  if (!failure) GTEST_SKIP() << "this kernel cannot hold a system call";
  EXPECT_THAT(*failure,
              testing::HasSubstr("the requests to S0 (" + folder.path().string() + ") did not end"));
}

INSTANTIATE_TEST_SUITE_P(, StorageJobTest,
                         testing::Values(StorageInterface::Auto, StorageInterface::Threads));

}  // namespace
}  // namespace xferbench
