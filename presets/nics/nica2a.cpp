#include <fmt/format.h>

#include <algorithm>

#include "presets/nics/nic_preset.hpp"
#include "presets/shapes/choices.hpp"
#include "presets/shapes/matrix.hpp"
#include "presets/shapes/tables.hpp"

namespace xferbench {
namespace {

class NicA2a final : public NicPreset {
 public:
  SettingTable settings() override {
    return joined({memory_choice_.settings("USE_CPU_MEM", "MEM_TYPE"),
                   plane_choice_.settings(),
                   group_choice_.settings(),
                   {switch_setting("A2A_LOCAL", with_self_, "Also pair each NIC with itself"),
                    queue_pairs.setting(), details_setting(), rdma_read_setting("USE_RDMA_READ")}});
  }

 private:
  void describe() override {
    queue_pairs.resolve(cluster());
    ports_ = all_ports(Rails(cluster()), memory_choice_.resolve(cluster()));
    begin_test("all pairs");
    for (const Group& plane : plane_choice_.cut(first_positions(ports_.size()), "NICs")) {
      for (const Group& group : planes_.emplace_back(group_choice_.cut(plane, "NICs of a plane"))) {
        for (const Place pair : all_pairs(group, with_self_)) {
          join(cell_map_, pair, copy(ports_[pair.row], ports_[pair.column]));
        }
      }
    }
    if (cell_map_.empty())
      warnings().emplace_back("no pair of NICs is left; try fewer groups or A2A_LOCAL=1");
    introduce_run();
  }

  void introduce_run() {
    const size_t group_size = planes_[0][0].size();
    introduce("NIC All-To-All benchmark\n" + rule_of(24).text);
    introduce(fmt::format(
        "[{} bytes per Transfer] [Total Transfers: {}] [MemType:{}] [NIC QueuePairs:{}] [#Ranks:{}]", bytes(),
        cell_map_.links().size(), memory_type_name(ports_[0].memory.kind), queue_pairs.text(),
        cluster().size()));
    introduce(fmt::format("Running {} parallel group(s) of {} NICs", planes_.size() * planes_[0].size(),
                          group_size));
    introduce(fmt::format("{} plane(s), with plane stride {}", plane_choice_.count, plane_choice_.stride));
    introduce(fmt::format("{} group(s) in each plane, with group stride {}", group_choice_.count,
                          group_choice_.stride));
    introduce("[Plane / Group breakdown]");
    for (size_t plane = 0; plane < planes_.size(); ++plane) {
      introduce(fmt::format("Plane {:02} ({} NICs):", plane, group_size * planes_[plane].size()));
      for (size_t group = 0; group < planes_[plane].size(); ++group) {
        introduce(fmt::format("  Group {:02} ({} NICs): -> {} transfers", group, group_size,
                              group_size * (with_self_ ? group_size : group_size - 1)));
        for (const size_t port : planes_[plane][group]) {
          introduce(fmt::format("    {}: {}", rank_name(ports_[port].memory.rank), nic_name(ports_[port])));
        }
      }
    }
  }

  [[nodiscard]] Document view(Results results) const override {
    const std::vector<MatrixLayer> layers = {{"", cell_map_.read(results)}};
    RankMatrix matrix = {.corner = {{"Mem Device", "", ""}, {"", "", ""}, {"", "", corner_text(rdma_read)}},
                         .inner_bar = 2,
                         .labels =
                             [&](size_t member, bool) {
                               const NicWithMemory& port = ports_[member];
                               return std::vector{rank_name(port.memory.rank), device_name(port.memory),
                                                  nic_name(port)};
                             },
                         .totals_head = 2};
    Document document;
    for (size_t plane = 0; plane < planes_.size(); ++plane) {
      for (size_t group = 0; group < planes_[plane].size(); ++group) {
        matrix.members = planes_[plane][group];
        std::ranges::sort(matrix.members);
        matrix.title = fmt::format("NIC AllToAll Plane {:02} Group {:02} ({} NICs)", plane, group,
                                   matrix.members.size());
        append(document, {Text{}, Text{fmt::format("--- {} ---", matrix.title)}, table_of(matrix, layers)});
      }
    }
    append(document, {Text{}, host_timed_line(results)});
    return document;
  }

  NicMemoryChoice memory_choice_;
  GroupChoice plane_choice_ = {"PLANE"};
  GroupChoice group_choice_ = {"GROUP"};
  bool with_self_ = false;
  std::vector<NicWithMemory> ports_;
  std::vector<std::vector<Group>> planes_;
  CellMap cell_map_;
};

}  // namespace

PresetInfo nica2a_preset() {
  return {.name = "nica2a",
          .description = "All pairs of NICs within planes and groups, at once",
          .echo_title = "NIC A2A",
          .needs = {.nic = true, .ranks = RankNeed::Any},
          .pairs_ranks = true,
          .make = make_preset<NicA2a>};
}

}  // namespace xferbench
