#include "run/cache_uses.hpp"

#include <gmock/gmock.h>

#include <cstdint>
#include <string>

#include "base/units.hpp"
#include "run/layout.hpp"
#include "tests/run/running.hpp"
#include "tests/support/machines.hpp"

namespace xferbench {
namespace {

bool source_needs_no_cpu(const std::string& line, std::uint64_t bytes) {
  const TestPlatform platform = emulated_platform(one_nvidia_gpu_machine());
  const Machine& machine = platform.cluster[0];
  const Settings settings;
  const Layout layout =
      lay_out(planned_line(line, bytes, settings, platform.cluster), settings, platform.cluster, 0);
  BlockPool pool(machine, platform.runtime.get());
  GpuWorkspaces workspaces(machine, platform.runtime.get());
  BufferSet buffers({machine, 0, settings, platform.runtime.get(), workspaces});
  buffers.allocate(pool, layout.buffers, 0);
  return cache_uses_of(layout.assignment, buffers).at({DeviceKind::Node, 0}).front().by_device_alone;
}

TEST(CacheUses, ASourceThatACpuMayReadIsNotLeftToTheDevice) {
  EXPECT_TRUE(source_needs_no_cpu("1 1 C0 D0 G0", kMiB));
  EXPECT_TRUE(source_needs_no_cpu("1 1 C0 G0 C0", 4 * kKiB));
  EXPECT_FALSE(source_needs_no_cpu("1 1 C0 D0 G0", 64 * kKiB));
  EXPECT_FALSE(source_needs_no_cpu("1 1 C0 D0 C0", kMiB));
  EXPECT_FALSE(source_needs_no_cpu("1 1 C0 D0 H0", kMiB));
  EXPECT_FALSE(source_needs_no_cpu("1 1 H0 D0 G0", kMiB));
  EXPECT_FALSE(source_needs_no_cpu("1 1 C0 C0 C0", kMiB));
}

}  // namespace
}  // namespace xferbench
