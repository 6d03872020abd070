#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <utility>

#include "base/error.hpp"
#include "presets/shapes/choices.hpp"
#include "presets/shapes/devices.hpp"
#include "presets/shapes/table_preset.hpp"
#include "presets/shapes/tables.hpp"

namespace xferbench {
namespace {

enum class LatencyShape : std::uint8_t { EachPair, EachRow, AllPairs, Rings };

struct LatencyMatrix {
  std::vector<Memory> devices;
  CellMap cell_map;
};

class Latency final : public TablePreset {
 public:
  explicit Latency(LatencyShape shape) : shape_(shape) {}

  SettingTable settings() override {
    SettingTable table = {
        gpu_choice_.memory_setting("GPU_MEM_TYPE").when_unset("0; 2 on older AMD GPUs"),
        gpu_choice_.count_setting(),
        integer_setting("NUM_LAPS", laps_, at_least(1), "Round trips in one iteration"),
        switch_setting("USE_REMOTE_READ", remote_poll_, "Write one's own memory and poll the partner's")};
    if (shape_ == LatencyShape::EachPair) {
      table.insert(table.end(), {cpu_choice_.memory_setting("CPU_MEM_TYPE"), cpu_choice_.count_setting()});
    } else if (shape_ == LatencyShape::AllPairs) {
      table.push_back(with_self_setting("A2A_LOCAL", with_self_));
    } else if (shape_ == LatencyShape::Rings) {
      table.insert(table.end(), {rings_.size_setting(2), rings_.stride_setting()});
    }
    return table;
  }

 private:
  void describe() override {
    if (needs_uncached_flags(machine())) gpu_choice_.amd_memory_type = 2;
    gpus_.devices = gpu_choice_.select(cluster());
    const bool needs_partner = shape_ == LatencyShape::EachRow || shape_ == LatencyShape::Rings;
    if (needs_partner && gpus_.devices.size() < 2) {
      throw InputError("this preset needs at least 2 GPUs. With one, run p2p_latency");
    }
    fill(gpus_, gpu_schedule());
    if (shape_ != LatencyShape::EachPair) return;

    const std::vector<Memory> nodes = cpu_choice_.select(cluster());
    for (int rank = 0; std::cmp_less(rank, cluster().size()) && !nodes.empty(); ++rank) {
      describe_host(nodes, rank);
    }
  }

  Schedule gpu_schedule() {
    const Group gpus = first_positions(gpus_.devices.size());
    if (shape_ == LatencyShape::EachPair) return each_alone(all_pairs(gpus, true));
    if (shape_ == LatencyShape::EachRow) return row_by_row(all_pairs(gpus, false));
    if (shape_ == LatencyShape::AllPairs) {
      with_self_ = with_self_.value_or(gpus.size() == 1);
      return {all_pairs(gpus, *with_self_)};
    }
    return {rings_.arrange(gpus.size())};
  }

  // One rank's pairs that have a CPU half.
  void describe_host(const std::vector<Memory>& nodes, int rank) {
    LatencyMatrix& host = hosts_.emplace_back();
    const auto is_here = [&](const Memory& device) { return device.rank == rank; };
    std::ranges::copy_if(nodes, std::back_inserter(host.devices), is_here);
    const size_t first_gpu = host.devices.size();
    std::ranges::copy_if(gpus_.devices, std::back_inserter(host.devices), is_here);

    Pairs pairs;
    for (const Place pair : all_pairs(first_positions(host.devices.size()), true)) {
      if (std::min(pair.row, pair.column) >= first_gpu) continue;
      if (pair.row == pair.column && cluster()[rank].nodes[pair.row].cpus.size() == 1) {
        leave_out(fmt::format("a ping-pong within NUMA node {} needs two of its CPUs", pair.row));
      } else {
        pairs.push_back(pair);
      }
    }
    fill(host, each_alone(pairs));
  }

  void fill(LatencyMatrix& matrix, const Schedule& schedule) {
    const auto work = [&](Place pair) {
      const PingPong pingpong = pingpong_between(matrix.devices[pair.row], matrix.devices[pair.column], laps_,
                                                 remote_poll_, cluster());
      flags_moved_to_host_ |=
          pair.row != pair.column && pingpong.ping.destinations == pingpong.pong.destinations;
      return TestSpec{{pingpong}};
    };
    const auto label = [&](const Pairs& round) -> std::string {
      if (shape_ == LatencyShape::AllPairs) return "all pairs";
      if (shape_ == LatencyShape::Rings) return "rings";
      return fmt::format(
          "{} <+> {}", label_for(matrix.devices[round[0].row]),
          shape_ == LatencyShape::EachRow ? "all" : label_for(matrix.devices[round[0].column]));
    };
    matrix.cell_map = measure(schedule, work, label);
  }

  [[nodiscard]] std::string schedule_text() const {
    if (shape_ == LatencyShape::EachPair) return "each pair run by itself";
    if (shape_ == LatencyShape::EachRow) {
      return "each PING executor run against all PONG executors in parallel";
    }
    if (shape_ == LatencyShape::AllPairs) return "all pairs run in parallel";
    return fmt::format("{} parallel ring(s) of {}{}, each GPU pinging its neighbor", rings_.rings.size(),
                       *rings_.size, rings_.stride == 1 ? "" : fmt::format(" (stride {})", rings_.stride));
  }

  [[nodiscard]] Document view(Results results) const override {
    Document document;
    if (!gpus_.devices.empty()) {
      const std::string title = "Pingpong round-trip latency per lap (us), " + schedule_text();
      const Readings readings = gpus_.cell_map.read(results, round_trip_us);
      document = {Text{title}, conditions(memory_type_name(gpu_choice_.kind()))};
      for (size_t ring = 0; ring < rings_.rings.size(); ++ring) document.emplace_back(ring_line(ring));
      document.emplace_back(table(gpus_.devices, readings, title));
      append(document, summary(readings));
    }
    for (const LatencyMatrix& host : hosts_) {
      const std::string title =
          "Pingpong round-trip latency per lap (us), pairs with a CPU half, each by itself";
      if (!document.empty()) document.emplace_back(Text{});
      append(document, {Text{title}, conditions(memory_type_name(cpu_choice_.kind())),
                        table(host.devices, host.cell_map.read(results, round_trip_us), title)});
    }
    if (flags_moved_to_host_) {
      document.emplace_back(
          Text{"A CPU cannot touch GPU memory here, so a CPU and a GPU keep both flags in host memory."});
    }
    return document;
  }

  [[nodiscard]] Text conditions(const std::string& memory) const {
    return {fmt::format("[{} laps] [{} memory flags] [{}]", laps_, memory,
                        remote_poll_ ? "local write / remote poll" : "remote write / local poll")};
  }

  [[nodiscard]] Text ring_line(size_t ring) const {
    std::string line = fmt::format("Ring {:02}: ", ring);
    for (const size_t member : rings_.rings[ring]) line += label_for(gpus_.devices[member]) + " -> ";
    return {line + label_for(gpus_.devices[rings_.rings[ring][0]])};
  }

  [[nodiscard]] Table table(const std::vector<Memory>& devices, const Readings& readings,
                            const std::string& title) const {
    const int width = several_ranks() ? 12 : 10;
    std::vector<std::string> names(devices.size());
    for (size_t i = 0; i < devices.size(); ++i) names[i] = label_for(devices[i]);
    Table matrix = {.style = TableStyle::Plain, .rows = {text_row({"PING\\PONG"}, width)}};
    matrix.chart = Chart{
        .title = title, .unit = "us", .row_title = "Ping", .column_title = "Pong", .lower_is_better = true};
    for (size_t ping = 0; ping < devices.size(); ++ping) {
      matrix.rows[0].cells.push_back(text_cell(names[ping], width));
      matrix.rows.push_back(
          figure_row(text_cell(names[ping], width), names[ping], readings, ping, names, {width, 3}));
    }
    return matrix;
  }

  [[nodiscard]] Document summary(const Readings& readings) const {
    const Tally pairs = readings.where([](Place pair) { return pair.row != pair.column; });
    if (pairs.count() == 0) return {};
    const auto extreme = [&](const char* which, const Tally::Extreme& found) {
      return Text{fmt::format("{} latency: {:8.3f} us (PING {}, PONG {})", which, found.value,
                              label_for(gpus_.devices[found.place.row]),
                              label_for(gpus_.devices[found.place.column]))};
    };
    if (pairs.mean().failed) return {Text{}, Text{"Average latency:     FAIL", Tone::Bad}};
    return {
        Text{},
        Text{fmt::format("Average latency: {:8.3f} us over {} pairs", *pairs.mean().value, pairs.count())},
        extreme("Minimum", *pairs.lowest()), extreme("Maximum", *pairs.highest())};
  }

  LatencyShape shape_;
  DeviceChoice gpu_choice_;
  DeviceChoice cpu_choice_ = {DeviceKind::Node};
  RingChoice rings_;
  int laps_ = 1000;
  bool remote_poll_ = false;
  std::optional<bool> with_self_;
  LatencyMatrix gpus_;
  std::vector<LatencyMatrix> hosts_;  // by rank
  bool flags_moved_to_host_ = false;
};

template <LatencyShape kShape>
PresetInfo latency_info(const char* name, const char* description) {
  return {.name = name,
          .description = description,
          .echo_title = "Latency",
          .needs = {.gpus = kShape == LatencyShape::EachPair ? 0 : 1, .ranks = RankNeed::Any},
          .size_use = SizeUse::Unused,
          .pairs_ranks = kShape != LatencyShape::Rings,
          .make = make_preset<Latency, kShape>};
}

}  // namespace

std::vector<PresetInfo> latency_presets() {
  return {
      latency_info<LatencyShape::EachPair>("p2p_latency", "Round trip between each pair of CPUs and GPUs"),
      latency_info<LatencyShape::EachRow>("one2all_latency",
                                          "Round trips from each GPU to all others at once"),
      latency_info<LatencyShape::AllPairs>("a2a_latency", "Round trips between all pairs of GPUs at once"),
      latency_info<LatencyShape::Rings>("ring_latency", "Round trips between neighbours in rings of GPUs")};
}

}  // namespace xferbench
