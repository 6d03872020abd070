#include <fmt/format.h>
#include <gmock/gmock.h>

#include <optional>
#include <string>

#include "assess/host/diagnosis.hpp"
#include "base/units.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/system_tree.hpp"

namespace xferbench {
namespace {

class GpuCensus : public testing::Test {
 protected:
  void keep_first(const char* shipped, size_t gpus) {
    machine = shipped_machine(shipped);
    machine.origin.clear();
    machine.gpus.resize(gpus);
    for (Gpu& gpu : machine.gpus) gpu.links.resize(gpus);
  }

  void plug(const std::string& address, const std::string& vendor, const std::string& type,
            std::uint64_t window_bytes = 128 * kGiB) const {
    system.write_pci(address, "resource",
                     fmt::format("{0:#018x} {0:#018x} {0:#018x}\n{1:#018x} {2:#018x} 0x000000000014220c\n", 0,
                                 256 * kGiB, 256 * kGiB + window_bytes - 1));
    system.write_pci(address, "vendor", vendor + "\n");
    system.write_pci(address, "class", type + "\n");
    system.write_pci(address, "config", std::string(64, '\x10'));
  }

  void bind_driver(const std::string& address) const { system.write_pci(address, "driver/bind", ""); }

  [[nodiscard]] std::string outcome(std::optional<size_t> chosen = std::nullopt) const {
    std::string text;
    for (const Finding& finding : gpu_census(machine, read_host_state(machine, system.files()), chosen))
      text += fmt::format("{}: {};", name_of(finding.severity), finding.evidence);
    return text;
  }

  SystemTree system;
  Machine machine;
};

TEST_F(GpuCensus, AnOddPartOfABoardHasLostAGpuAndARentedPartHasNot) {
  for (const char* board : {"mi300x-8", "h100-8"}) {
    for (const size_t gpus : {1, 2, 4, 8}) {
      keep_first(board, gpus);
      EXPECT_THAT(outcome(), testing::StartsWith("ok: ")) << gpus << " of " << board;
    }
    for (const size_t gpus : {3, 5, 6, 7}) {
      keep_first(board, gpus);
      EXPECT_THAT(outcome(),
                  testing::MatchesRegex(fmt::format("problem: {} x .* have {};", gpus, gpus < 4 ? 4 : 8)));
    }
  }
}

TEST_F(GpuCensus, GpusThatTheUserChoseAreNoLossIfAllAreThere) {
  keep_first("mi300x-8", 7);
  EXPECT_THAT(outcome(7), testing::StartsWith("advice: 7 x "));
  EXPECT_THAT(outcome(8), testing::StartsWith("problem: 7 x "));
}

TEST_F(GpuCensus, NeitherLooseCardsNorPartitionsNorACutOffGpuMakeAnOddBoard) {
  machine = make_machine({.gpus = 7, .peer_access = false});
  EXPECT_THAT(outcome(), testing::StartsWith("ok: 7 found"));

  keep_first("mi300x-8", 6);
  for (size_t i = 0; i < 6; ++i) machine.gpus[i].pci_address = fmt::format("0000:0{}:00.{}", i / 3, i % 3);
  EXPECT_THAT(outcome(), testing::StartsWith("ok: "));

  keep_first("h100-8", 8);
  for (size_t i = 0; i < 7; ++i) machine.gpus[i].links[7] = machine.gpus[7].links[i] = {LinkType::Pcie};
  EXPECT_THAT(outcome(), testing::StartsWith("ok: "));
}

TEST_F(GpuCensus, ACardThatIsDeadOnTheBusIsNamedAndOneOfAnotherJobIsNot) {
  keep_first("h100-8", 1);
  plug("0000:f0:00.0", "0x10de", "0x030200");
  EXPECT_EQ(outcome(), "problem: the GPU at 0000:f0:00.0 has no driver;");
  bind_driver("0000:f0:00.0");
  EXPECT_EQ(outcome(), "advice: 1 found; the bus has 1 more that this process cannot use;");
  system.write_pci("0000:f0:00.0", "config", std::string(64, '\xff'));
  EXPECT_EQ(outcome(), "problem: the GPU at 0000:f0:00.0 has fallen off the bus;");
  machine.origin = "a file";
  EXPECT_THAT(outcome(), testing::StartsWith("ok: "));
}

TEST_F(GpuCensus, AHostWhoseGpusAreAllUnusableIsNotOneWithoutGpus) {
  keep_first("mi300x-8", 0);
  plug("0000:01:00.0", "0x1002", "0x030000");              // the console
  plug("0000:04:00.0", "0x1002", "0x038000", 256 * kMiB);  // part of the CPU
  plug("0000:05:00.0", "0x10de", "0x030200", 8 * kGiB);    // a laptop's
  plug("0000:02:00.0", "0x8086", "0x120000");
  plug("0000:03:00.4", "0x10de", "0x030200");
  system.write_pci("0000:03:00.4", "physfn/vendor", "0x10de\n");
  machine.backends = {{"CUDA", false, "no driver"}};
  EXPECT_EQ(outcome(), "not checked: no GPU was found (CUDA: no driver);");

  plug("0000:f0:00.0", "0x1002", "0x120000");
  bind_driver("0000:f0:00.0");
  EXPECT_EQ(outcome(),
            "problem: the bus has 1 GPU(s), and none can be used: no GPU was found (CUDA: no driver);");
  EXPECT_THAT(outcome(0), testing::StartsWith("advice: "));
}

}  // namespace
}  // namespace xferbench
