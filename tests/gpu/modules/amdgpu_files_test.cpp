#include "gpu/hip/amdgpu_files.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "gpu/hip/amdgpu_monitor.hpp"
#include "tests/support/run_program.hpp"

namespace xferbench {
namespace {

// A Gen5 x16 card, trained at Gen4 x8, whose GPU is behind two bridges of its own.
class AmdgpuTree : public testing::Test {
 protected:
  AmdgpuTree() {
    add_device("devices/pci0000:00/0000:00:01.1", "0x1022", "16.0 GT/s PCIe", "8");
    add_device(card_, "0x1002", "16.0 GT/s PCIe", "8");
    add_device(card_ + "/0000:04:00.0", "0x1002", "32.0 GT/s PCIe", "16");
    add_device(gpu_, "0x1002", "32.0 GT/s PCIe", "16");
    std::filesystem::create_directories(sysfs_.path() / "bus/pci/devices");
    std::filesystem::create_directory_symlink(sysfs_.path() / gpu_,
                                              sysfs_.path() / "bus/pci/devices/0000:05:00.0");
    set("hwmon/hwmon3/power1_cap", "750000000");
    set("hwmon/hwmon3/power1_input", "140000000");
    set("hwmon/hwmon3/temp2_label", "junction");
    set("hwmon/hwmon3/temp2_input", "45000");
    set("hwmon/hwmon3/temp2_crit", "100000");
    set("power_dpm_force_performance_level", "auto");
    add_queue("100/queues/0", "4242");
  }

  void set(const std::string& file, const std::string& value) {
    sysfs_.write(gpu_ + "/" + file, value + "\n");
  }
  void add_queue(const std::string& queue, const std::string& gpu_id) {
    sysfs_.write("class/kfd/kfd/proc/" + queue + "/gpuid", gpu_id);
  }
  [[nodiscard]] AmdgpuFiles files(const std::string& address = "0000:05:00.0") const {
    return {sysfs_.path(), address};
  }

 private:
  void add_device(const std::string& path, const std::string& vendor, const std::string& speed,
                  const std::string& width) {
    sysfs_.write(path + "/vendor", vendor + "\n");
    sysfs_.write(path + "/max_link_speed", "32.0 GT/s PCIe\n");
    sysfs_.write(path + "/max_link_width", "16\n");
    sysfs_.write(path + "/current_link_speed", speed + "\n");
    sysfs_.write(path + "/current_link_width", width + "\n");
  }

  ScratchFolder sysfs_;
  std::string card_ = "devices/pci0000:00/0000:00:01.1/0000:03:00.0";
  std::string gpu_ = card_ + "/0000:04:00.0/0000:05:00.0";
};

TEST_F(AmdgpuTree, TheLinkIsTheCardsNotTheOneInsideIt) {
  EXPECT_EQ(files().max_pcie_generation(), 5);
  EXPECT_EQ(files().max_pcie_width(), 16);
  EXPECT_EQ(files().condition(4242).pcie_generation, 4);
  EXPECT_EQ(files().condition(4242).pcie_width, 8);
}

TEST_F(AmdgpuTree, TheOuterBridgeOfAnMi200HasAmdsOtherVendorId) {
  set("../../vendor", "0x1022");
  set("../../max_link_width", "8");
  EXPECT_EQ(files().max_pcie_width(), 8);
}

TEST_F(AmdgpuTree, XgmiLinksAreSummedOverTheHive) {
  EXPECT_EQ(files().xgmi_links(), std::nullopt);
  set("xgmi_num_links", "00 04 02 00 01 ");
  EXPECT_EQ(files().xgmi_links(), 7);
  set("xgmi_num_links", "00 00 00 00 ");
  EXPECT_EQ(files().xgmi_links(), std::nullopt);
}

TEST_F(AmdgpuTree, APartitionHasTheAddressOfItsDevice) {
  set("current_compute_partition", "SPX");
  EXPECT_FALSE(files().partitioned());
  set("current_compute_partition", "CPX");
  EXPECT_EQ(files("0000:05:00.3").pci_address(), "0000:05:00.0");
  EXPECT_TRUE(files("0000:05:00.3").partitioned());
}

TEST_F(AmdgpuTree, OnlyLimitsThatAreReachedCountAsThrottling) {
  EXPECT_TRUE(files().condition(4242).known);
  EXPECT_THAT(files().condition(4242).throttle_reasons, testing::IsEmpty());
  set("hwmon/hwmon3/power1_input", "748000000");
  set("hwmon/hwmon3/temp2_input", "100000");
  set("power_dpm_force_performance_level", "low");
  EXPECT_THAT(files().condition(4242).throttle_reasons,
              testing::ElementsAre("power cap", "junction temperature at its limit",
                                   "performance level forced to low"));
}

TEST_F(AmdgpuTree, ProcessesCountOnceAndOnlyOnTheirGpu) {
  add_queue("200/queues/0", "4242");
  add_queue("200/queues/1", "4242");
  add_queue("300/queues/0", "7");
  EXPECT_EQ(files().condition(4242).other_processes, 2);
  EXPECT_THAT(files().processes_on(7), testing::ElementsAre("300"));
}

TEST_F(AmdgpuTree, APodCountsOnceItsFabricIsUp) {
  set("ualink/ppod_id", "00112233-4455-6677-8899-aabbccddeeff");
  set("ualink/vpod_id", "3");
  set("ualink/accel_state", "unconfigured");
  EXPECT_EQ(files().pod(), "");
  set("ualink/accel_state", "active");
  EXPECT_EQ(files().pod(), "00112233-4455-6677-8899-aabbccddeeff.3");
}

TEST_F(AmdgpuTree, ADeviceThatSysfsHidesIsUnknown) {
  const AmdgpuFiles hidden = files("0000:77:00.0");
  EXPECT_FALSE(hidden.condition(7).known);
  EXPECT_EQ(hidden.max_pcie_generation(), 0);
  EXPECT_EQ(hidden.pod(), "");
}

TEST_F(AmdgpuTree, TheMonitorGivesEachBlocksCountsToItsPart) {
  set("pcie_replay_count", "5");
  set("ras/umc_err_count", "ue: 1\nce: 20\nde: 3");
  set("ras/xgmi_wafl_err_count", "ue: 4\nce: 0");
  set("xgmi_error", "2");
  EXPECT_THAT(open_amdgpu_monitor(files())->counters(),
              testing::ElementsAre(GpuCounter{GpuSection::HostLink, "pcie_replays", "", 5},
                                   GpuCounter{GpuSection::Memory, "ras_uncorrected", "umc", 1},
                                   GpuCounter{GpuSection::Memory, "ras_corrected", "umc", 20},
                                   GpuCounter{GpuSection::Memory, "ras_deferred", "umc", 3},
                                   GpuCounter{GpuSection::Fabric, "ras_uncorrected", "xgmi_wafl", 4},
                                   GpuCounter{GpuSection::Fabric, "ras_corrected", "xgmi_wafl", 0}));
}

TEST_F(AmdgpuTree, ACountThatCanNoLongerBeReadIsUnknown) {
  set("ras/gfx_err_count", "ue: 0");
  const auto monitor = open_amdgpu_monitor(files());
  EXPECT_EQ(monitor->counters().at(0).value, 0);
  set("ras/gfx_err_count", "Query currently inaccessible");
  EXPECT_THAT(monitor->counters(),
              testing::ElementsAre(GpuCounter{GpuSection::Whole, "ras_uncorrected", "gfx"}));
}

TEST_F(AmdgpuTree, TelemetryIsInDegreesWattsAndMegahertz) {
  set("hwmon/hwmon3/freq1_input", "2100000000");
  EXPECT_EQ(files().telemetry(), (GpuTelemetry{.celsius = 45,
                                               .watts = 140,
                                               .core_mhz = 2100,
                                               .throttle_reasons = std::vector<std::string>(),
                                               .pcie_generation = 4,
                                               .pcie_width = 8}));
}

}  // namespace
}  // namespace xferbench
