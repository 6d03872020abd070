#include <fmt/format.h>

#include "presets/nics/nic_preset.hpp"
#include "presets/shapes/choices.hpp"
#include "presets/shapes/matrix.hpp"
#include "presets/shapes/tables.hpp"

namespace xferbench {
namespace {

class NicP2p final : public NicPreset {
 public:
  SettingTable settings() override {
    return joined(
        {source_choice_.settings("USE_CPU_SRC_MEM", "SRC_MEM_TYPE"),
         destination_choice_.settings("USE_CPU_DST_MEM", "DST_MEM_TYPE"),
         {integer_setting("NIC_PARALLEL_LEVEL", nics_at_once_, at_least(1),
                          "Pairs of NICs measured at once between two ranks; divides a rank's NICs")
              .when_unset("all"),
          switch_setting("PARALLEL_NODE", ranks_in_parallel_, "Measure disjoint pairs of ranks at once"),
          queue_pairs.setting(), matrix_format_setting(as_matrix_), rdma_read_setting("USE_REMOTE_READ")}});
  }

 private:
  void describe() override {
    queue_pairs.resolve(cluster());
    const Rails rails(cluster());
    sources_ = all_ports(rails, source_choice_.resolve(cluster()));
    destinations_ = all_ports(rails, destination_choice_.resolve(cluster()));
    const size_t per_rank = rails.count();
    nics_at_once_ = nics_at_once_.value_or(static_cast<int>(per_rank));
    if (per_rank % *nics_at_once_ != 0) {
      warnings().push_back(fmt::format("NIC_PARALLEL_LEVEL={} does not divide the {} NICs, so 1 is used",
                                       *nics_at_once_, per_rank));
      nics_at_once_ = 1;
    }
    const size_t ranks = cluster().size();
    const size_t rank_rounds = ranks_in_parallel_ ? tournament_rounds(ranks) : ranks * ranks;
    readings_ = PairReadings(sources_.size());
    measure(readings_,
            {.rounds = rank_rounds * per_rank * (per_rank / *nics_at_once_),
             .round = [this, per_rank](size_t position) { return round_at(position, per_rank); },
             .alike = alike_ports(sources_, destinations_),
             .work = [this](Place pair) { return copy(sources_[pair.row], destinations_[pair.column]); },
             .label =
                 [this](const Pairs& round) {
                   return fmt::format("{} -> {}{}", name(round[0].row), name(round[0].column),
                                      round.size() > 1 ? " and others" : "");
                 }});
  }

  // Each round of ranks goes through all shifts between NIC numbers, and each shift through all slices of
  // the sending NICs.
  [[nodiscard]] Pairs round_at(size_t position, size_t per_rank) const {
    const size_t ranks = cluster().size();
    const size_t at_once = nics_at_once_.value_or(1);
    const size_t slices = per_rank / at_once;
    const size_t rank_round = position / slices / per_rank;
    const size_t shift = position / slices % per_rank;
    const size_t first = position % slices * at_once;
    Pairs numbers;
    for (size_t nic = first; nic < first + at_once; ++nic) numbers.push_back({nic, (nic + shift) % per_rank});
    return on_each_rank_pair(ranks_in_parallel_ ? tournament_round(first_positions(ranks), rank_round)
                                                : Pairs{{rank_round / ranks, rank_round % ranks}},
                             numbers, per_rank);
  }

  [[nodiscard]] std::string name(size_t port) const {
    return fmt::format("R{:02}:{}", sources_[port].memory.rank, nic_name(sources_[port]));
  }

  [[nodiscard]] Document view(Results /*results*/) const override {
    const RankMatrix matrix = {
        .title = "Unidirectional copy peak bandwidth GB/s (NIC RDMA Using Nearest Device)",
        .corner = {{corner_text(rdma_read), "", ""}, {"", "NIC Device", ""}, {"", "", "Mem Device"}},
        .members = first_positions(sources_.size()),
        .labels = [&](size_t member, bool as_source) {
          const NicWithMemory& port = (as_source ? sources_ : destinations_)[member];
          return std::vector{rank_name(port.memory.rank), nic_name(port), device_name(port.memory)};
        }};
    const std::vector<MatrixLayer> layers = {MatrixLayer(readings_)};
    return {Text{matrix.title},
            as_matrix_ ? table_of(matrix, layers) : list_of(matrix, layers, {"Rank", "NIC", "MEM"}),
            Text{"Summary of top 10 fastest/slowest connection"}, extremes()};
  }

  [[nodiscard]] Table extremes() const {
    constexpr size_t kListed = 10;
    const std::vector<Tally::Extreme> fastest = readings_.highest(kListed);
    const std::vector<Tally::Extreme> slowest = readings_.lowest(kListed);
    Table table = {.rows = {text_row(
                       {"Fastest Bandwidth (GB/s)", "Src", "Dst", "Slowest Bandwidth (GB/s)", "Src", "Dst"})},
                   .bars = every_bar(6)};
    for (size_t i = 0; i < fastest.size(); ++i) {
      std::vector<Cell>& cells = table.rows.emplace_back().cells;
      for (const Tally::Extreme& link : {fastest[i], slowest[i]}) {
        cells.insert(cells.end(), {number_cell(link.value, {}), text_cell(name(link.place.row)),
                                   text_cell(name(link.place.column))});
      }
    }
    return framed(table);
  }

  NicMemoryChoice source_choice_ = {{.amd_memory_type = 2}};
  NicMemoryChoice destination_choice_ = {{.amd_memory_type = 2}};
  std::optional<int> nics_at_once_;
  bool ranks_in_parallel_ = true;
  bool as_matrix_ = true;
  std::vector<NicWithMemory> sources_;
  std::vector<NicWithMemory> destinations_;
  PairReadings readings_;
};

}  // namespace

PresetInfo nicp2p_preset() {
  return {.name = "nicp2p",
          .description = "Bandwidth between each pair of NICs of all ranks",
          .echo_title = "P2P Network",
          .needs = {.nic = true, .ranks = RankNeed::Any},
          .pairs_ranks = true,
          .make = make_preset<NicP2p>};
}

}  // namespace xferbench
