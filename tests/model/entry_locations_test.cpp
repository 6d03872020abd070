#include "model/entry_locations.hpp"

#include <gtest/gtest.h>

#include <string>

namespace xferbench {
namespace {

std::string locations_text(const Entry& entry) {
  std::string text;
  for_each_location(entry, [&](const auto& location) { text += to_text(location, true) + " "; });
  return text;
}

TEST(EntryLocations, AreTheExecutorsAndMemoriesOfEveryKindOfEntry) {
  const Memory near{MemoryKind::Pinned, 0, 0};
  const Memory far{MemoryKind::Pinned, 1, 2};
  const Executor cpu = executor_of(ExecutorKind::Cpu, 0, 0);
  const Executor gpu = executor_of(ExecutorKind::Gfx, 3, 1);
  EXPECT_EQ(locations_text(Transfer{.route = {{near, far}, gpu, {near}}}), "R1G3 R0C0 R2C1 R0C0 ");
  EXPECT_EQ(locations_text(PingPong{{{}, cpu, {far}}, {{}, gpu, {near}}}), "R0C0 R2C1 R1G3 R0C0 ");
  EXPECT_EQ(locations_text(Probe{AtomicAdds{{cpu, gpu}, far}}), "R0C0 R1G3 R2C1 ");
  EXPECT_EQ(locations_text(Probe{EmptyLaunches{gpu}}), "R1G3 ");
}

}  // namespace
}  // namespace xferbench
