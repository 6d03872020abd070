#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "assess/drives/drive_siblings.hpp"
#include "plan/storage_use.hpp"
#include "presets/preset.hpp"
#include "presets/shapes/devices.hpp"
#include "presets/storage/nvme_rows.hpp"
#include "presets/storage/storage_routes.hpp"
#include "topology/storage/drive_facts.hpp"

namespace xferbench {
namespace {

// An NVMe drive or a software array is a host's own. Any other storage may serve several hosts.
bool is_hosts_own(const Drive& drive) {
  return !drive.shared &&
         (!drive.place.path.empty() || drive.name.starts_with("md") || lies_in_memory(drive));
}

class NvmePreset final : public Preset {
 public:
  SettingTable settings() override {
    return {
        integer_setting("NUM_FILE_SE", depth_, between(0, traits_of(ExecutorKind::File).most_count),
                        "Requests in flight of each transfer; 0 finds the best count"),
        gpu_choice_.count_setting(),
        integer_setting("NVME_MODE", mode_, between(0, 2), "0: write and read; 1: only write; 2: only read"),
        switch_setting("NVME_PAIRED", paired_, "GPU i uses only path i, modulo the number of paths")};
  }

  Experiment build(const PresetInput& input) override {
    gpu_choice_.select(input.cluster);
    groups_ = nvme_rows(input.cluster, *gpu_choice_.count, paired_);
    Experiment experiment{.intro = introduction(input)};
    for (std::vector<NvmeRow>& group : groups_) {
      for (const size_t direction : {0, 1}) {
        if (mode_ == 0 || std::cmp_equal(mode_, direction + 1))
          add_tests(group, direction, input, experiment);
      }
    }
    experiment.assess = [this, &cluster = input.cluster](Assessment& run, const HostFindings& /*of_hosts*/) {
      judge_drives(run, of_single_drives_, cluster);
    };
    experiment.view = [this](Results results) {
      const std::string depth = depth_ == 0 ? "the best number of" : std::to_string(depth_);
      return nvme_view(
          groups_, results,
          fmt::format("GPU <-> storage bandwidth GB/s ({} request(s) in flight per Transfer)", depth));
    };
    return experiment;
  }

 private:
  // Tests that run side by side, because they share no host and no storage.
  struct Round {
    size_t test = 0;
    std::set<std::string> hosts;
  };

  static Document introduction(const PresetInput& input) {
    Document document;
    for (int rank = 0; rank < std::ssize(input.cluster); ++rank) {
      for (int index = 0; index < std::ssize(input.cluster[rank].drives); ++index) {
        const Drive& drive = input.cluster[rank].drives[index];
        document.emplace_back(
            Text{fmt::format("Storage {} ({}): {} ({})", index,
                             to_text(Memory{MemoryKind::Storage, index, rank}, input.cluster.size() > 1),
                             drive.path, kind_of_entry(drive))});
      }
    }
    document.emplace_back(Text{fmt::format("Bytes Per Transfer {}", input.bytes)});
    return document;
  }

  // Users' data is left out where it cannot be written, or cannot serve several transfers at once. What
  // was asked for by name, and all else that is wrong, is refused when the tests are checked.
  [[nodiscard]] TestSpec work_of(const NvmeRow& row, bool writes, const PresetInput& input,
                                 Experiment& experiment) const {
    TestSpec work;
    for (const Route& read : row.reads)
      work.entries.emplace_back(Transfer{writes ? write_for(read) : read, input.bytes, depth_});
    const auto is_users = [&](const Route& read) {
      return drive_of(read.sources[0], input.cluster).is_users();
    };
    const bool is_optional = row.reads.size() > 1 || (writes && mode_ == 0);
    if (!is_optional || std::ranges::none_of(row.reads, is_users)) return work;
    const std::optional<std::string> why = why_storage_is_refused(work, input.settings, input.cluster);
    if (!why) return work;
    const std::string warning = fmt::format("{} are left out: {}", writes ? "writes" : "reads at once", *why);
    if (std::ranges::count(experiment.warnings, warning) == 0) experiment.warnings.push_back(warning);
    return {};
  }

  void add_tests(std::vector<NvmeRow>& group, size_t direction, const PresetInput& input,
                 Experiment& experiment) {
    const Cluster& cluster = input.cluster;
    std::vector<PresetTest>& tests = experiment.tests;
    std::vector<Round> rounds;
    for (NvmeRow& row : group) {
      const TestSpec work = work_of(row, direction == 0, input, experiment);
      if (work.entries.empty()) continue;
      const bool runs_alone = !std::ranges::all_of(
          row.reads, [&](const Route& read) { return is_hosts_own(drive_of(read.sources[0], cluster)); });
      const std::string& host = cluster[row.reads[0].executor.rank].host_id;
      const auto round =
          std::ranges::find_if(rounds, [&](const Round& one) { return !one.hosts.contains(host); });
      size_t test = tests.size();
      if (runs_alone || round == rounds.end()) {
        tests.push_back(
            {.label = fmt::format("{} {} {}", row.mover, row.storage, direction == 0 ? "write" : "read")});
        if (!runs_alone) rounds.push_back({test, {host}});
      } else {
        test = round->test;
        if (round->hosts.size() == 1) tests[test].label += ", and on other hosts";
        round->hosts.insert(host);
      }
      std::vector<Entry>& entries = tests[test].spec.entries;
      row.places.at(direction) = {test, entries.size()};
      if (row.reads.size() == 1 && runs_on_cpu(row.reads[0].executor.kind))
        of_single_drives_.push_back({test, entries.size()});
      entries.insert(entries.end(), work.entries.begin(), work.entries.end());
    }
  }

  int depth_ = 0;
  int mode_ = 0;
  bool paired_ = false;
  DeviceChoice gpu_choice_;
  NvmeGroups groups_;
  std::vector<DriveMeasurement> of_single_drives_;
};

}  // namespace

PresetInfo nvme_preset() {
  return {.name = "nvme",
          .description = "Storage to and from host memory and each GPU",
          .echo_title = "NVMe",
          .needs = {.ranks = RankNeed::Any, .storage = true},
          .make = make_preset<NvmePreset>};
}

}  // namespace xferbench
