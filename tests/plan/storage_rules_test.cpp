#include "base/units.hpp"
#include "tests/plan/planning.hpp"

namespace xferbench {
namespace {

class StorageRules : public Planning {
 protected:
  StorageRules() { cluster = {make_machine({.nodes = 2, .gpus = 2, .nics = 2, .drives = 2})}; }

  static void make_file(Drive& drive, const std::string& id) {
    drive.kind = StorageKind::File;
    drive.file_id = id;
    drive.bytes = drive.allocated_bytes = 2 * kMiB;
  }
};

TEST_F(StorageRules, OneEndIsStorageAndTheOtherTheExecutorsOwnKindOfMemory) {
  expect_legal("(S0->C0->H1) (P1->C1->S1) (S0->F1->G1) (G0->F0->S1)");
  expect_refused("S0->C0->S1", "between one S and one memory");
  expect_refused("S0->C0->N", "between one S and one memory");
  expect_refused("G0->F0->G0", "between one S and one memory");
  expect_refused("S0->F0->G0G0", "between one S and one memory");
  for (const char* line : {"S0->C0->G0", "S0->G0->G0", "S0->D0->C0", "S0->I0.1->C0", "S0->N->G0"})
    expect_refused(line, "executor C for host memory, and executor F");
  for (const char* line : {"S0->F0->G1", "S0->F0->C0", "S0->F0->M0"}) expect_refused(line, "its own GPU");
  expect_refused("S0->F0.1->G0", "takes no sub-index");
  expect_refused("1 1 (N->C0->S0)+(N->C0->C0)", "cannot use storage");
  expect_refused("S2->C0->C0", "there is no storage path 2");
  cluster = make_cluster(machine(), 2);
  expect_refused("R0S0->R1C0->R1C0", "within one rank");
}

TEST_F(StorageRules, WildcardsGiveEachGpuItsOwnMemory) {
  EXPECT_EQ(routes("S0->F*->G*"), "S0->F0->G0; S0->F1->G1");
  EXPECT_EQ(routes("G*->F*->S*"), "G0->F0->S0; G0->F0->S1; G1->F1->S0; G1->F1->S1");
}

TEST_F(StorageRules, TheEngineIsLeftToFindTheCount) {
  EXPECT_EQ(transfer_in("S0->C0->C0").sub_executors, 0);
  EXPECT_THAT(warnings("1 64 (S0->C0->C0)"), testing::ElementsAre(testing::HasSubstr("only 1 of 64")));
}

TEST_F(StorageRules, ReadsOfAnExistingFileLieOneAfterTheOther) {
  make_file(machine().drives[0], "8:0/5");
  expect_legal("(S0->C0->C0) (S0->F0->G0)");
  settings.data.byte_offset = 4;
  expect_refused("(S0->C0->C0) (S0->F0->G0)", "has 2097152 bytes, and the test needs 2101252");
}

TEST_F(StorageRules, HostsDoNotOverwriteOneSharedFileAtOnce) {
  settings.storage.allow_overwrite = true;
  cluster = make_cluster(machine(), 2);
  make_file(cluster[0].drives[0], "0:41/77");
  make_file(cluster[1].drives[0], "0:41/77");
  expect_legal("C0->C0->S0");  // each host's own
  cluster[0].drives[0].shared = cluster[1].drives[0].shared = true;
  cluster[1].drives[0].file_id = "0:52/77";
  cluster[1].drives[0].target = "/mounted/elsewhere";
  expect_refused("C0->C0->S0", "uses the same file");
  expect_legal("S0->C0->C0");
}

TEST_F(StorageRules, ADiskOverlapsItsPartitionsAndTheyDoNotOverlapEachOther) {
  settings.storage.allow_block_write = true;
  std::vector<Drive>& drives = machine().drives;
  make_file(drives[0], "259:0");
  make_file(drives[1], "259:1");
  drives[0].kind = drives[1].kind = StorageKind::BlockDevice;
  drives[1].disk_id = "259:0";
  expect_refused("(C0->C0->S0) (S1->C0->C0)", "would be overwritten while");
  expect_refused("(C0->C0->S1) (S0->C0->C0)", "would be overwritten while");
  expect_legal("(S0->C0->C0) (S1->C0->C0)");
  drives[0].file_id = "259:2";
  drives[0].disk_id = "259:0";
  expect_legal("(C0->C0->S0) (C0->C0->S1)");
}

TEST_F(StorageRules, ASharedFileSystemsSpaceIsCountedOverAllHosts) {
  size = kGiB;
  machine().drives[0].free_bytes = 5 * kGiB + 512 * kMiB;
  expect_legal("C0->C0->S0");
  expect_refused("(C0->C0->S0) (S0->C0->C0)", "4 GiB stay in reserve");
  cluster = make_cluster(machine(), 2);
  expect_legal("C0->C0->S0");
  cluster[0].drives[0].shared = cluster[1].drives[0].shared = true;
  expect_refused("C0->C0->S0", "stay in reserve");
}

TEST_F(StorageRules, AFileInMemoryCountsAsMemory) {
  size = 10 * kGiB;
  machine().free_host_bytes = 16 * kGiB;
  expect_legal("C0->C0->S0");
  machine().drives[0].file_system = "tmpfs";
  expect_refused("C0->C0->S0", "of memory on the host");
}

}  // namespace
}  // namespace xferbench
