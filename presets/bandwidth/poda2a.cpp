#include <fmt/ranges.h>

#include <algorithm>

#include "presets/bandwidth/all_to_all.hpp"
#include "presets/shapes/choices.hpp"
#include "presets/shapes/matrix.hpp"

namespace xferbench {
namespace {

class PodA2a final : public GpusAtOnce {
 public:
  SettingTable settings() override {
    return joined({shared_settings(), traffic.settings(), grouping_.settings()});
  }

 private:
  void describe() override {
    require_one_pod(cluster());
    select_gpus();
    prefer_unroll_2();
    groups_ = grouping_.cut(first_positions(gpus.size()), "GPUs");

    begin_test("all pairs");
    CellMap over_nics;  // not shown
    for (const Group& group : groups_) {
      for (const Place pair : traffic.pairs(group)) join(cell_map_, pair, gpu_transfer(pair));
      for (const Place hop : ring_pairs(group)) join(over_nics, hop, nic_hop(hop));
    }
  }

  [[nodiscard]] Document view(Results results) const override {
    Document document = heading("IntraPod All-To-All", traffic.operand_counts());
    for (size_t group = 0; group < groups_.size(); ++group) {
      std::vector<std::string> names;
      for (const size_t gpu : groups_[group]) {
        names.push_back(fmt::format("R{}:G{}", gpus[gpu].rank, gpus[gpu].index));
      }
      document.emplace_back(Text{fmt::format("A2A group {}: {}", group, fmt::join(names, ", "))});
    }
    const std::vector<MatrixLayer> layers = {{"", cell_map_.read(results)}};
    for (size_t group = 0; group < groups_.size(); ++group) {
      RankMatrix matrix = gpu_matrix(fmt::format("Pod AllToAll Group {}", group),
                                     corner_text(traffic.remote_read), gpus, groups_[group]);
      std::ranges::sort(matrix.members);
      matrix.totals_head = 0;
      append(document, {Text{}, Text{fmt::format("--- {} ---", matrix.title)}, table_of(matrix, layers)});
    }
    return document;
  }

  GroupChoice grouping_ = {"GROUP"};
  std::vector<Group> groups_;
  CellMap cell_map_;
};

}  // namespace

PresetInfo poda2a_preset() {
  return {.name = "poda2a",
          .description = "All pairs of GPUs within groups of a pod, at once",
          .echo_title = "AllToAll",
          .needs = {.gpus = 1, .ranks = RankNeed::Any},
          .pairs_ranks = true,
          .make = make_preset<PodA2a>};
}

}  // namespace xferbench
