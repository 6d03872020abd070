#include "topology/storage/disk_files.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <map>

#include "tests/support/machines.hpp"
#include "tests/support/run_program.hpp"
#include "topology/machine_json.hpp"
#include "topology/path.hpp"
#include "topology/storage/storage_users.hpp"

namespace xferbench {
namespace {

class DiskFiles : public testing::Test {
 protected:
  DiskFiles() {
    tree.write("disks/nvme0n1/uevent", "MAJOR=259\nMINOR=0\nDEVNAME=nvme0n1\nDEVTYPE=disk\n");
    tree.write("disks/nvme0n1/wwid", "eui.01\n");
    tree.write("disks/nvme0n1/device/model", "Invented SSD    \n");
    tree.write("disks/nvme0n1/device/serial", "S123  \n");
    tree.write("disks/nvme0n1/device/firmware_rev", "1.0\n");
    tree.write("disks/nvme0n1/nvme0n1p1/partition", "1\n");
    tree.write("disks/dm-0/uevent", "DEVNAME=dm-0\n");
    tree.write("disks/dm-0/slaves/nvme0n1p1/uevent", "");
    link("sys/dev/block/259:1", "disks/nvme0n1/nvme0n1p1");
    link("sys/class/block/nvme0n1p1", "disks/nvme0n1/nvme0n1p1");
    link("sys/dev/block/253:0", "disks/dm-0");
  }

  void link(const std::string& name, const std::string& target) const {
    std::filesystem::create_directories((tree.path() / name).parent_path());
    std::filesystem::create_directory_symlink(tree.path() / target, tree.path() / name);
  }

  void add_controller(const std::string& folder, const std::string& transport) const {
    tree.write("disks/nvme0n1/device/" + folder + "transport", transport + "\n");
    tree.write("disks/nvme0n1/device/" + folder + "address", "0000:41:00.0\n");
  }

  ScratchFolder tree;
  SystemFiles files{tree.path()};
};

TEST_F(DiskFiles, PartitionsAndVolumesLeadToTheirDrive) {
  add_controller("", "pcie");
  for (const char* number : {"259:1", "253:0"}) {
    const Disk disk = disk_under(files, number);
    EXPECT_EQ(disk.name, "nvme0n1");
    EXPECT_EQ(disk.pci_address, "0000:41:00.0");
    EXPECT_EQ(disk.identity,
              (Identity{.model = "Invented SSD", .serial = "S123", .uuid = "eui.01", .firmware = "1.0"}));
  }
  tree.write("disks/dm-0/slaves/nvme1n1/uevent", "");
  EXPECT_EQ(disk_under(files, "253:0").name, "dm-0");
  EXPECT_EQ(disk_under(files, "253:0").pci_address, "");
  EXPECT_EQ(disk_under(files, "0:41").name, "");
}

TEST_F(DiskFiles, ADiskIsInUseIfItsPartitionIsAndTheOtherWayRound) {
  tree.write("disks/nvme0n1/dev", "259:0\n");
  tree.write("disks/nvme0n1/nvme0n1p2/partition", "2\n");
  link("sys/dev/block/259:0", "disks/nvme0n1");
  link("sys/dev/block/259:2", "disks/nvme0n1/nvme0n1p2");
  std::map<std::string, std::string> numbers = {
      {"/dev/disk0", "259:0"}, {"/dev/first", "259:1"}, {"/dev/second", "259:2"}, {"/dev/volume", "253:0"}};
  const auto user_of = [&](const std::string& target) {
    return other_user_of(files, target, [&](const std::string& path) { return numbers[path]; });
  };
  EXPECT_EQ(disk_of_partition(files, "259:2"), "259:0");
  EXPECT_EQ(user_of("/dev/disk0"), "");

  tree.write("sys/block/loop3/loop/backing_file", "/dev/first\n");
  EXPECT_EQ(user_of("/dev/disk0"), "the loop device loop3");
  EXPECT_EQ(user_of("/dev/second"), "");
  tree.write("sys/block/loop3/loop/backing_file", "/dev/disk0\n");
  EXPECT_EQ(user_of("/dev/second"), "the loop device loop3");
  tree.write("sys/block/loop3/loop/backing_file", "/data/image\n");
  EXPECT_EQ(user_of("/data/image"), "the loop device loop3");

  const std::string process = std::to_string(getpid() + 1);
  std::filesystem::create_directories(tree.path() / "proc" / process / "fd");
  std::filesystem::create_symlink("/dev/first", tree.path() / "proc" / process / "fd/5");
  EXPECT_EQ(user_of("/dev/disk0"), "process " + process);
  EXPECT_EQ(user_of("/dev/second"), "");
  EXPECT_EQ(user_of("/dev/volume"), "");
}

TEST_F(DiskFiles, OnlyOneControllerOnPcieGivesALink) {
  add_controller("nvme0/", "tcp");
  EXPECT_EQ(disk_under(files, "259:1").pci_address, "");
  add_controller("nvme0/", "pcie");
  EXPECT_EQ(disk_under(files, "259:1").pci_address, "0000:41:00.0");
  add_controller("nvme1/", "pcie");
  EXPECT_EQ(disk_under(files, "259:1").pci_address, "");
}

TEST_F(DiskFiles, TheInnermostAndLatestMountHoldsAPath) {
  tree.write("proc/self/mountinfo",
             "1 0 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
             "2 1 0:40 / /my\\040data rw - autofs systemd-1 rw\n"
             "3 2 0:41 / /my\\040data rw shared:2 master:1 - nfs4 server:/export rw\n");
  EXPECT_EQ(mount_of(files, "/my data").file_system, "nfs4");
  EXPECT_EQ(mount_of(files, "/my data/a").source, "server:/export");
  EXPECT_EQ(mount_of(files, "/my database").file_system, "ext4");
}

TEST(Drives, ARouteCrossesTheDrivesOwnLinkInOneDirection) {
  const Cluster cluster = {make_machine({.gpus = 1, .drives = 2})};
  const Memory storage{MemoryKind::Storage, 1};
  const Channel read =
      path_of({{storage}, executor_of(ExecutorKind::File, 0), {{MemoryKind::Gpu}}}, cluster).front().channel;
  EXPECT_EQ(read.name, "PCIe 4 x4");
  EXPECT_EQ(name_of(read.part), "R0/drive1");
  EXPECT_EQ(read.direction, Direction::Out);
  EXPECT_EQ(path_of({{{MemoryKind::Pinned}}, {}, {storage}}, cluster).front().channel.identity,
            read.opposite);
  EXPECT_EQ(identity_of(read.part, cluster).serial, "SSD1");
}

TEST(Drives, AreInAMachineFileOnlyWhereThereAreAny) {
  const Cluster cluster = {make_machine({.drives = 2})};
  EXPECT_EQ(parse_machines(machine_file_text(cluster), "file"), cluster);
  EXPECT_THAT(machine_file_text({cpu_only_machine()}), testing::Not(testing::HasSubstr("drives")));
}

}  // namespace
}  // namespace xferbench
