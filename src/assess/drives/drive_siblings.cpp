#include "assess/drives/drive_siblings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "assess/suspects/suspect_list.hpp"
#include "base/statistics.hpp"
#include "base/units.hpp"
#include "plan/storage_use.hpp"
#include "topology/pcie.hpp"
#include "topology/storage/drive_facts.hpp"

namespace xferbench {
namespace {

// Sound drives of one model write at very different rates, by how full and how worn they are.
constexpr double kLeastReadShareOfSiblings = 0.75;
constexpr double kLeastWriteShareOfSiblings = 0.4;
constexpr std::uint64_t kLeastBytesToCompare = 64 * kMiB;

struct DriveFigure {
  DriveMeasurement where;
  Memory storage;
  double typical_gbps = 0;
  double fastest_gbps = 0;
};

// Model, link, file system, interface, and whether they write.
using DriveClass = std::tuple<std::string, std::string, std::string, std::string, bool>;

// A cloud's volumes have one model, and whatever speed was paid for. They lack a link from a real port.
bool can_have_siblings(const Drive& drive) {
  const std::vector<PciHop>& path = drive.place.path;
  return drive.kind == StorageKind::Folder && !drive.identity.model.empty() && path.size() > 1 &&
         pcie_gbps(path[path.size() - 2]) > 0 && pcie_gbps(path.back()) > 0;
}

// Entries, also those of different ranks, may lie on one drive.
bool is_one_drive(const Memory& one, const Memory& other, const Cluster& cluster) {
  return one == other || (same_host(cluster, one.rank, other.rank) && !drive_of(one, cluster).name.empty() &&
                          drive_of(one, cluster).name == drive_of(other, cluster).name);
}

class DriveJudge {
 public:
  DriveJudge(Assessment& run, const Cluster& cluster) : run_(run), cluster_(cluster) {}

  void add(const DriveMeasurement& where) {
    const JudgedTest& test = run_.tests.at(where.test);
    const auto& transfer = entry_at<Transfer>(test.test, where.entry);
    const Memory& storage = storage_end(transfer.route);
    const Drive& drive = drive_of(storage, cluster_);
    const auto is_wrong_data = [&](const Failure& failure) {
      return failure.entry == where.entry && failure.kind < FailureKind::Stall;
    };
    const bool memory_is_damaged =
        writes_storage(transfer.route) && std::ranges::any_of(test.failures, [&](const Failure& failure) {
          return failure.entry == where.entry && failure.kind == FailureKind::SourceDamaged;
        });
    // Users' data may change under the test.
    if (!drive.is_users() && !memory_is_damaged && std::ranges::any_of(test.failures, is_wrong_data))
      accuse(storage, Direction::Both, fmt::format("{}: the data arrived damaged", test.label));

    const TestEntry entry{&test, where.entry};
    if (entry.storage() == nullptr || entry.verdict().cached || entry.verdict().above_peak ||
        transfer.bytes < kLeastBytesToCompare || !can_have_siblings(drive))
      return;
    classes_[{drive.identity.model, pcie_name(narrowest_link(pcie_links(drive.place.path))),
              drive.file_system, entry.storage()->interface, writes_storage(transfer.route)}]
        .push_back({where, storage, gbps(transfer.bytes, median(entry.samples_ms())),
                    gbps(transfer.bytes, std::ranges::min(entry.samples_ms()))});
  }

  void compare_siblings() {
    for (const auto& [drive_class, figures] : classes_) {
      for (const DriveFigure& figure : figures)
        hold_against_siblings(figure, figures, std::get<bool>(drive_class));
    }
  }

 private:
  // Its fastest iteration counts, so that a passing load does not accuse it.
  void hold_against_siblings(const DriveFigure& own, const std::vector<DriveFigure>& alike, bool writes) {
    std::vector<double> others;
    for (const DriveFigure& other : alike) {
      if (!is_one_drive(own.storage, other.storage, cluster_)) others.push_back(other.typical_gbps);
    }
    if (others.empty()) return;
    const double sibling_gbps = median(others);
    if (own.fastest_gbps >= sibling_gbps * (writes ? kLeastWriteShareOfSiblings : kLeastReadShareOfSiblings))
      return;
    Verdict& verdict = run_.tests[own.where.test].verdicts[own.where.entry];
    verdict.rating = Rating::Low;
    verdict.reasons = {fmt::format("alike drives give {:.2f} GB/s", sibling_gbps)};
    accuse(own.storage, writes ? Direction::In : Direction::Out,
           fmt::format("{} {} at {:.2f} GB/s at best, and alike drives at {:.2f}",
                       storage_name(own.storage, cluster_), writes ? "is written" : "is read",
                       own.fastest_gbps, sibling_gbps));
  }

  void accuse(const Memory& storage, Direction direction, const std::string& evidence) {
    run_.passed = false;
    for (const auto& [earlier, number] : accused_) {
      if (!is_one_drive(storage, earlier, cluster_)) continue;
      Suspect& suspect = run_.suspects[number];
      if (suspect.direction == direction || suspect.direction == Direction::Both) return;
      suspect.direction = Direction::Both;
      suspect.evidence += "; " + evidence;
      return;
    }
    accused_.emplace_back(storage, run_.suspects.size());
    run_.suspects.push_back(
        suspect_for({PartKind::Drive, storage.rank, storage.index}, direction, evidence, cluster_));
  }

  Assessment& run_;
  const Cluster& cluster_;
  std::map<DriveClass, std::vector<DriveFigure>> classes_;
  std::vector<std::pair<Memory, size_t>> accused_;  // with the number of its suspect
};

}  // namespace

void judge_drives(Assessment& run, std::span<const DriveMeasurement> measurements, const Cluster& cluster) {
  DriveJudge judge(run, cluster);
  for (const DriveMeasurement& where : measurements) {
    if (where.test < run.tests.size()) judge.add(where);
  }
  judge.compare_siblings();
}

}  // namespace xferbench
