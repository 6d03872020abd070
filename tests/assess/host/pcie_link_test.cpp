#include <gmock/gmock.h>

#include <string>

#include "assess/host/diagnosis.hpp"
#include "tests/support/machines.hpp"
#include "topology/pcie.hpp"

namespace xferbench {
namespace {

// A GPU in a PCIe 5 x16 slot, with its link under load.
class PcieLink : public testing::Test {
 protected:
  void SetUp() override {
    state.gpus[0].link_loaded = true;
    train(5, 16);
  }

  void train(int generation, int width) {
    state.gpus[0].seen = {.known = true, .pcie_generation = generation, .pcie_width = width};
  }

  [[nodiscard]] std::string findings() const {
    std::string text;
    for (const Finding& finding : diagnose_pcie(machine, state)) {
      if (finding.topic == Topic::PcieLink)
        text += std::string(name_of(finding.severity)) + ": " + finding.evidence + ";";
    }
    return text;
  }

  Machine machine = one_nvidia_gpu_machine();
  Gpu& gpu = machine.gpus[0];
  HostState state;
};

TEST_F(PcieLink, ASoundLinkHasTrainedFully) {
  EXPECT_EQ(findings(), "ok: trained to PCIe 5 x16, as the visible ports allow;");
}

TEST_F(PcieLink, ADriverThatAllowsLessThanBothEndsCanDoShowsAProblemEvenWhileIdle) {
  for (const PciHop& allowed : {PciHop{"", 5, 8}, PciHop{"", 4, 16}}) {
    gpu.pcie_generation = allowed.generation;
    gpu.pcie_width = allowed.width;
    for (const bool loaded : {true, false}) {
      state.gpus[0].link_loaded = loaded;
      train(loaded ? allowed.generation : 1, allowed.width);
      EXPECT_EQ(findings(), "problem: the link above " + gpu.pci_address + " runs at " + pcie_name(allowed) +
                                " and can do PCIe 5 x16;");
    }
  }
}

TEST_F(PcieLink, ANarrowSlotIsHowTheBoardIsBuilt) {
  gpu.place.path[0].width = gpu.pcie_width = 8;
  train(5, 8);
  EXPECT_EQ(findings(), "advice: bridge " + gpu.place.path[0].address +
                            " carries PCIe 5 x8 at most, and the card could do PCIe 5 x16;"
                            "ok: trained to PCIe 5 x8, as the visible ports allow;");
}

TEST_F(PcieLink, TheDriverSpeaksForAHiddenSlot) {
  gpu.place.path.erase(gpu.place.path.begin());
  gpu.pcie_generation = 4;
  train(4, 16);
  EXPECT_THAT(findings(), testing::HasSubstr("not checked: the bridges above the card are hidden"));
  EXPECT_THAT(findings(), testing::EndsWith("ok: trained to PCIe 4 x16, as the visible ports allow;"));
  EXPECT_THAT(findings(), testing::Not(testing::HasSubstr("problem")));
}

TEST_F(PcieLink, WhatWasNotSeenUnderLoadIsUnknown) {
  state.gpus[0].link_loaded = false;
  train(1, 16);
  EXPECT_EQ(findings(), "not checked: the link above " + gpu.pci_address +
                            " runs at PCIe 1 x16 and can do PCIe 5 x16, but it was idle;");
  state = {};
  EXPECT_EQ(findings(), "not checked: the system does not show the link's speed;");
}

TEST_F(PcieLink, ACardIsAsWideAsItsConnectorWhateverTheLinkInsideClaims) {
  gpu.place.path = {{"root", 4, 16}, {"connector", 4, 4}, {"inner", 5, 16}, {gpu.pci_address, 5, 16}};
  gpu.card_bridges = 2;
  train(4, 4);
  EXPECT_EQ(pcie_name(pcie_card(gpu)), "PCIe 4 x4");
  EXPECT_EQ(findings(), "ok: trained to PCIe 4 x4, as the visible ports allow;");
  train(4, 2);
  EXPECT_EQ(findings(), "problem: the link above connector runs at PCIe 4 x2 and can do PCIe 4 x4;");
}

TEST_F(PcieLink, GracesOneLaneIsNoFault) {
  gpu.place.path[0].width = gpu.pcie_width = 1;
  train(5, 1);
  EXPECT_THAT(findings(), testing::StartsWith("problem"));
  gpu.host_native_atomics = true;
  EXPECT_EQ(findings(), "ok: no data crosses it, since the host link is NVLink-C2C;");
}

}  // namespace
}  // namespace xferbench
