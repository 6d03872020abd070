#include <gtest/gtest.h>

#include "tests/support/system_tree.hpp"
#include "topology/host_state.hpp"

namespace xferbench {
namespace {

TEST(RdmaLimits, TheLimitOnLockedMemoryHoldsUnlessTheProcessMayLockAny) {
  const SystemTree tree;
  const auto machine_now = [&] {
    Machine machine;
    machine.nics.resize(1);
    read_rdma_limits(tree.files(), machine);
    return machine;
  };
  tree.write("proc/self/limits",
             "Max locked memory         8388608              8388608              bytes\n");
  tree.write("proc/self/status", "CapPrm:\t000001ffffffffff\nCapEff:\t00000000a80425fb\n");
  EXPECT_EQ(machine_now().lockable_bytes, 8388608U);
  EXPECT_TRUE(machine_now().lacks_peer_memory);

  tree.write("proc/self/status", "CapEff:\t000001ffffffffff\n");
  tree.write("sys/module/nvidia_peermem/version", "550\n");
  EXPECT_EQ(machine_now().lockable_bytes, 0U);
  EXPECT_FALSE(machine_now().lacks_peer_memory);

  tree.write("proc/self/limits",
             "Max locked memory         unlimited            unlimited            bytes\n");
  tree.write("proc/self/status", "CapEff:\t0000000000000000\n");
  EXPECT_EQ(machine_now().lockable_bytes, 0U);
}

}  // namespace
}  // namespace xferbench
