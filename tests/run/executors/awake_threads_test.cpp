#include "run/executors/awake_threads.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <future>
#include <string>

#include "run/memory/gpu_workspace.hpp"

namespace xferbench {
namespace {

constexpr double kSpinsForTheWholeTestS = 600;

pid_t thread_that_serves(AwakeThreads& threads, int cpu) {
  pid_t thread = 0;
  threads.run({cpu}, [&] { thread = gettid(); }).get();
  return thread;
}

bool comes_to_an_end(pid_t thread) {
  return poll_until(deadline_after(60),
                    [&] { return !std::filesystem::exists("/proc/self/task/" + std::to_string(thread)); });
}

TEST(AwakeThreads, AnIdleThreadTakesTheNextTaskForItsCpu) {
  AwakeThreads threads(kSpinsForTheWholeTestS);
  const pid_t first = thread_that_serves(threads, 0);
  EXPECT_NE(first, gettid());
  EXPECT_NE(thread_that_serves(threads, 1), first);
  for (int task = 0; task < 100; ++task) ASSERT_EQ(thread_that_serves(threads, 0), first);
}

TEST(AwakeThreads, ABusyThreadIsNeitherSharedNorEnded) {
  AwakeThreads threads(kSpinsForTheWholeTestS);
  std::promise<void> release;
  pid_t busy = 0;
  const auto end = threads.run({0}, [&, released = release.get_future().share()] {
    released.wait();
    busy = gettid();
  });
  const pid_t other = thread_that_serves(threads, 0);
  threads.end_idle();
  EXPECT_TRUE(comes_to_an_end(other));
  release.set_value();
  end.get();
  EXPECT_NE(busy, other);
  EXPECT_EQ(thread_that_serves(threads, 0), busy);
}

TEST(AwakeThreads, AThreadWithoutTasksEndsAndIsReplaced) {
  AwakeThreads threads(0.001);
  const pid_t first = thread_that_serves(threads, 0);
  ASSERT_TRUE(comes_to_an_end(first));
  const pid_t second = thread_that_serves(threads, 0);
  EXPECT_NE(second, 0);
  EXPECT_NE(second, first);
}

}  // namespace
}  // namespace xferbench
