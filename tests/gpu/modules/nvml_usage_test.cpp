#include "gpu/cuda/nvml_usage.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "base/units.hpp"

namespace xferbench {
namespace {

struct ListedProcess {
  unsigned pid = 0;
  unsigned long long bytes = 0;
  unsigned gpu_instance = 0, compute_instance = 0;
};

struct FakeUsers {
  std::vector<ListedProcess> compute, mps, graphics;
  std::map<unsigned, std::string> names;
  unsigned long long used_bytes = 0;
  int display = 0;
};

FakeUsers& fake_users() {
  static FakeUsers state;
  return state;
}

template <std::vector<ListedProcess> FakeUsers::* kList>
int list_fake_users(void* /*device*/, unsigned* count, ListedProcess* processes) {
  *count = (fake_users().*kList).size();
  std::ranges::copy(fake_users().*kList, processes);
  return 0;
}

void* fake_users_function(const char* name) {
  const auto of = [](auto function) { return reinterpret_cast<void*>(+function); };
  const std::map<std::string, void*> functions = {
      {"nvmlDeviceGetComputeRunningProcesses_v3", of(list_fake_users<&FakeUsers::compute>)},
      {"nvmlDeviceGetMPSComputeRunningProcesses_v3", of(list_fake_users<&FakeUsers::mps>)},
      {"nvmlDeviceGetGraphicsRunningProcesses_v3", of(list_fake_users<&FakeUsers::graphics>)},
      {"nvmlSystemGetProcessName", of([](unsigned pid, char* text, unsigned bytes) {
         return fake_users().names[pid].copy(text, bytes) > 0 ? 0 : 6;
       })},
      {"nvmlDeviceGetDisplayActive",
       of([](void*, int* active) { return *active = fake_users().display, 0; })},
      {"nvmlDeviceGetMemoryInfo_v2",
       of([](void*, unsigned long long* words) { return words[4] = fake_users().used_bytes, 0; })}};
  return functions.contains(name) ? functions.at(name) : nullptr;
}

GpuUsage usage_among(FakeUsers users, bool holds = false) {
  fake_users() = std::move(users);
  return nvml_usage(fake_users_function, &fake_users(), holds, true);
}

TEST(NvmlUsage, AnMpsServerCountsOnlyThroughItsClients) {
  FakeUsers users{.compute = {{7, 30 * kMiB}}, .names = {{7, "/usr/bin/nvidia-cuda-mps-server"}}};
  EXPECT_EQ(usage_among(users).processes, 0);
  users.mps = {{8, kGiB}, {9, kGiB}};
  users.compute.push_back({9, kGiB});
  EXPECT_EQ(usage_among(users).processes, 2);
}

TEST(NvmlUsage, ADesktopAndAMonitorAreNoJobs) {
  FakeUsers users{.compute = {{2, 300 * kMiB}, {3, 400 * kMiB}},
                  .graphics = {{1, 500 * kMiB}, {2, 300 * kMiB}},
                  .names = {{3, "nv-hostengine"}},
                  .used_bytes = 1200 * kMiB};
  EXPECT_EQ(usage_among(users).processes, 0);
  EXPECT_EQ(usage_among(users).hidden_bytes, 0U);
  users.compute[0].bytes = 8 * kGiB;
  EXPECT_EQ(usage_among(users).processes, 1);
}

TEST(NvmlUsage, AProcessOutsideTheContainerShowsInTheMemory) {
  EXPECT_EQ(usage_among({.used_bytes = kGiB}).hidden_bytes, kGiB);
  EXPECT_EQ(usage_among({.compute = {{1, kGiB}}, .used_bytes = 3 * kGiB}, true).hidden_bytes, 2 * kGiB);
}

TEST(NvmlUsage, MemoryThatMayBeOursOrADisplaysProvesNothing) {
  EXPECT_EQ(usage_among({.used_bytes = kGiB}, true).hidden_bytes, 0U);
  EXPECT_EQ(usage_among({.compute = {{1, ~0ULL}}, .used_bytes = kGiB}, true).hidden_bytes, 0U);
  EXPECT_EQ(usage_among({.used_bytes = kGiB, .display = 1}).hidden_bytes, 0U);
}

}  // namespace
}  // namespace xferbench
