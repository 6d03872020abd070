#include <fmt/format.h>

#include <algorithm>

#include "presets/bandwidth/pair_copies.hpp"
#include "presets/shapes/choices.hpp"
#include "presets/shapes/matrix.hpp"

namespace xferbench {
namespace {

class PodP2p final : public PairCopies {
 public:
  SettingTable settings() override {
    return joined(
        {copy_settings(),
         {matrix_format_setting(as_matrix_),
          switch_setting("PARALLEL_LVL", ranks_in_parallel_,
                         "Measure disjoint pairs of ranks at once, not one pair of GPUs at a time")}});
  }

 private:
  struct Pass {
    size_t pod = 0;
    bool two_way = false;
    Group members;
    CellMap cell_map;
  };

  void describe() override {
    gpus_ = gpu_choice.select_some(cluster());
    resolve_defaults();
    const std::vector<Group> pods = pods_of(cluster());
    if (pods.size() == cluster().size()) require_one_pod(cluster());  // no two ranks share one
    pod_count_ = pods.size();
    for (size_t pod = 0; pod < pods.size(); ++pod) {
      for (const bool two_way : passes()) describe_pass(pods[pod], {.pod = pod, .two_way = two_way});
    }
  }

  void describe_pass(const Group& ranks, Pass pass) {
    for (size_t gpu = 0; gpu < gpus_.size(); ++gpu) {
      if (std::ranges::count(ranks, static_cast<size_t>(gpus_[gpu].rank)) > 0) pass.members.push_back(gpu);
    }
    const auto work = [&](Place pair) -> TestSpec {
      const Memory& from = gpus_[pair.row];
      const Memory& to = gpus_[pair.column];
      if (!pass.two_way) return {{copy(from, to)}};
      return from == to ? TestSpec{} : TestSpec{{copy(from, to), copy(to, from)}};
    };
    const auto label = [&](const Pairs& round) {
      return fmt::format("{} {} {}{}", device_name(gpus_[round[0].row], true), pass.two_way ? "<->" : "->",
                         device_name(gpus_[round[0].column], true), round.size() > 1 ? " and others" : "");
    };
    pass.cell_map = measure(
        ranks_in_parallel_ ? by_tournament(ranks) : each_alone(all_pairs(pass.members, true)), work, label);
    passes_.push_back(std::move(pass));
  }

  // For each round of ranks and each pair of GPU numbers, that pair on all of the round's ranks.
  [[nodiscard]] Schedule by_tournament(const Group& ranks) const {
    const auto per_rank = static_cast<size_t>(*gpu_choice.count);
    Schedule schedule;
    for (const Pairs& round : tournament(ranks)) {
      for (const Place numbers : all_pairs(first_positions(per_rank), true)) {
        schedule.push_back(on_each_rank_pair(round, {numbers}, per_rank));
      }
    }
    return schedule;
  }

  [[nodiscard]] Document view(Results results) const override {
    Document document = size_line();
    for (const Pass& pass : passes_) {
      std::vector<MatrixLayer> layers = {{" ->", pass.cell_map.read(results)}};
      if (pass.two_way) {
        layers.push_back({"<- ", pass.cell_map.read(results, return_gbps)});
        layers.push_back({"<->", pass.cell_map.read(results, both_ways_gbps)});
      }
      const RankMatrix matrix =
          gpu_matrix(title(pass.two_way).text, pass.two_way ? "SRC\\DST" : corner_text(remote_read), gpus_,
                     pass.members);
      if (pod_count_ > 1) document.emplace_back(Text{fmt::format("Pod {}:", pass.pod)});
      append(document,
             {title(pass.two_way),
              as_matrix_ ? table_of(matrix, layers) : list_of(matrix, layers, {"Rank", "MEM"}), Text{}});
    }
    return document;
  }

  bool ranks_in_parallel_ = false;
  bool as_matrix_ = true;
  std::vector<Memory> gpus_;
  size_t pod_count_ = 0;
  std::vector<Pass> passes_;
};

}  // namespace

PresetInfo podp2p_preset() {
  return {.name = "podp2p",
          .description = "Bandwidth between each pair of GPUs of a pod",
          .echo_title = "P2P",
          .needs = {.gpus = 1, .ranks = RankNeed::Any},
          .pairs_ranks = true,
          .make = make_preset<PodP2p>};
}

}  // namespace xferbench
