#include "render/text/topology_screen.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/units.hpp"
#include "render/text/storage_report.hpp"
#include "topology/host_link.hpp"
#include "topology/nic_role.hpp"
#include "topology/pcie.hpp"

namespace xferbench {
namespace {

using Words = std::vector<std::string>;

template <typename Predicate>
std::string gpus_where(const Machine& machine, Predicate matches) {
  std::vector<size_t> found;
  for (size_t gpu = 0; gpu < machine.gpus.size(); ++gpu) {
    if (matches(machine.gpus[gpu])) found.push_back(gpu);
  }
  return fmt::format("{}", fmt::join(found, " "));
}

std::string node_text(const PciPlace& place) { return place.node_known ? std::to_string(place.node) : "?"; }

std::string count_or_dash(std::uint64_t count) { return count > 0 ? std::to_string(count) : "-"; }

std::string pcie_text(int generation, int width) {
  return generation > 0 && width > 0 ? fmt::format("Gen{} x{}", generation, width) : "-";
}

Document device_counts(const Machine& machine) {
  const size_t nodes = machine.nodes.size();
  std::string text =
      fmt::format("\nDetected Topology:\n==================\n  {} configured CPU NUMA node(s) [{} total]",
                  nodes, nodes + machine.hidden_nodes);
  if (machine.hidden_nodes > 0) {
    text += fmt::format(" ({} without cores hidden; TB_SHOW_ALL_NUMA=1 shows them)", machine.hidden_nodes);
  }
  text += fmt::format("\n  {} GPU device(s)\n  {} Supported NIC device(s)\n  Host: {}", machine.gpus.size(),
                      machine.nics.size(), machine.hostname);
  if (!machine.pod.empty()) text += "\n  Pod: " + machine.pod;
  if (!machine.origin.empty()) text += "\n  Origin: " + machine.origin;
  for (const BackendStatus& backend : machine.backends) {
    text += fmt::format("\n  {} back end{}: {}", backend.name, backend.available ? "" : " unavailable",
                        backend.detail);
  }
  return {
      Text{text, Tone::Plain, Shown::TextOnly},
      Text{fmt::format("NumCpus,{}\nNumGpus,{}\nNumNics,{}", nodes, machine.gpus.size(), machine.nics.size()),
           Tone::Plain, Shown::CsvOnly}};
}

Table node_table(const Machine& machine) {
  std::vector<Words> rows = {{""}};
  for (size_t index = 0; index < machine.nodes.size(); ++index) {
    const NumaNode& node = machine.nodes[index];
    rows[0].push_back(fmt::format("NUMA {:02}", index));
    Words row = {fmt::format("NUMA {:02} ({:02})", index, node.os_index)};
    for (size_t other = 0; other < machine.nodes.size(); ++other) {
      row.push_back(count_or_dash(other < node.distances.size() ? node.distances[other] : 0));
    }
    row.insert(row.end(),
               {std::to_string(node.cpus.size()),
                gpus_where(machine, [&](const Gpu& gpu) { return std::cmp_equal(gpu.place.node, index); }),
                node.memory_allowed ? approximate_size(node.total_bytes) : "none usable", node.cpu_model});
    rows.push_back(std::move(row));
  }
  rows[0].insert(rows[0].end(), {"#Cpus", "Closest GPU(s)", "Memory", "Model"});
  return word_table(rows);
}

std::string nic_link_text(const Machine& machine, int nic) {
  if (why_nic_carries_no_traffic(machine, nic))
    return fmt::format("({})", name_of(role_of_nic(machine, nic)));
  return machine.nics[nic].link_layer == LinkLayer::Ethernet ? "Ethernet" : "InfiniBand";
}

Table nic_table(const Machine& machine) {
  std::vector<Words> rows = {{"NIC", "Device Name", "Active", "PCIe Bus ID", "NUMA", "Closest GPU(s)",
                              "MaxMsgSz", "GID Index", "GID Descriptor", "Link"}};
  for (size_t index = 0; index < machine.nics.size(); ++index) {
    const Nic& nic = machine.nics[index];
    const bool is_roce = nic.link_layer == LinkLayer::Ethernet;
    const bool has_gid = is_roce && nic.active && nic.gid_index;
    const auto is_near = [&](const Gpu& gpu) {
      return std::ranges::count(gpu.nearest_nics, static_cast<int>(index)) > 0;
    };
    const std::string rate = nic.rate_gbps > 0 ? fmt::format(" {:g} Gbit", nic.rate_gbps * 8) : "";
    rows.push_back({std::to_string(index), nic.name, nic.active ? "Yes" : "No",
                    nic.place.path.empty() ? "-" : nic.place.path.back().address, node_text(nic.place),
                    gpus_where(machine, is_near), count_or_dash(nic.max_message_bytes),
                    has_gid ? std::to_string(*nic.gid_index) : "N/A", has_gid ? nic.gid_description : "N/A",
                    nic_link_text(machine, static_cast<int>(index)) + rate});
  }
  return word_table(rows);
}

std::string link_text(const GpuLink& link) {
  constexpr std::array kNames = {"none", "PCIE", "NVLINK", "XGMI", "????"};
  if (link.type == LinkType::None) return "N/A";
  return fmt::format("{}-{}{}", kNames.at(static_cast<size_t>(link.type)), link.hops,
                     link.peer_access ? "" : "*");
}

Document gpu_link_table(const Machine& machine) {
  std::vector<Words> rows = {{""}};
  bool all_peers = true;
  for (size_t index = 0; index < machine.gpus.size(); ++index) {
    const Gpu& gpu = machine.gpus[index];
    rows[0].push_back(fmt::format("GPU {:02}", index));
    Words row = {rows[0].back()};
    for (const GpuLink& link : gpu.links) {
      row.push_back(link_text(link));
      all_peers = all_peers && link.peer_access;
    }
    row.insert(row.end(),
               {gpu.pci_address, std::to_string(gpu.compute_units), node_text(gpu.place),
                count_or_dash(gpu.dma_engines), count_or_dash(gpu.xccs),
                gpu.nearest_nics.empty() ? "-1" : fmt::format("{}", fmt::join(gpu.nearest_nics, " "))});
    rows.push_back(std::move(row));
  }
  rows[0].insert(rows[0].end(), {"PCIe Bus ID", "#CUs", "NUMA", "#DMA", "#XCC", "NIC"});
  Document document = {word_table(rows)};
  if (!all_peers) document.emplace_back(Text{"  * no peer access", Tone::Plain, Shown::TextOnly});
  return document;
}

// A PCIe link that carries no data is not worth showing, so the link that does takes its place.
std::string host_link_text(const Machine& machine, const Gpu& gpu) {
  const HostLinkKind kind = host_link_of(machine, gpu).kind;
  if (kind != HostLinkKind::Pcie) return std::string(name_of(kind));
  const PciHop link =
      gpu.card_bridges > 0 ? pcie_links(gpu).back() : PciHop{"", gpu.pcie_generation, gpu.pcie_width};
  return pcie_text(link.generation, link.width);
}

Table gpu_detail_table(const Machine& machine) {
  std::vector<Words> rows = {{"", "Name", "Architecture", "Memory", "L2", "PCIe", "Large BAR"}};
  for (size_t index = 0; index < machine.gpus.size(); ++index) {
    const Gpu& gpu = machine.gpus[index];
    rows.push_back({fmt::format("GPU {:02}", index), gpu.name, gpu.architecture,
                    approximate_size(gpu.total_bytes), approximate_size(gpu.cache_bytes),
                    host_link_text(machine, gpu), gpu.large_bar ? "Yes" : "No"});
  }
  return word_table(rows);
}

Document machine_screen(const Machine& machine) {
  Document document = device_counts(machine);
  append(document, {Text{}, node_table(machine)});
  if (!machine.nics.empty()) append(document, {Text{}, nic_table(machine)});
  if (!machine.gpus.empty()) {
    document.emplace_back(Text{});
    append(document, gpu_link_table(machine));
    append(document, {Text{}, gpu_detail_table(machine)});
  }
  return document;
}

// Executor, name, sub-executors and largest message.
using DeviceTree = std::vector<std::array<std::string, 4>>;

struct RankGroup {
  std::string pod;
  DeviceTree devices;
  std::vector<size_t> ranks;
};

void add_nic_to_tree(DeviceTree& tree, const Machine& machine, int index, const char* indent) {
  const Nic& nic = machine.nics.at(index);
  tree.push_back({fmt::format("{}NIC {:02}", indent, index), nic.name, nic.active ? "ON" : "OFF",
                  nic.max_message_bytes > 0 ? std::to_string(nic.max_message_bytes) : "-"});
}

DeviceTree device_tree(const Machine& machine) {
  std::set<int> nics_of_gpus;
  for (const Gpu& gpu : machine.gpus) nics_of_gpus.insert(gpu.nearest_nics.begin(), gpu.nearest_nics.end());
  DeviceTree tree;
  for (int node = 0; std::cmp_less(node, machine.nodes.size()); ++node) {
    const NumaNode& cpu = machine.nodes[node];
    tree.push_back({fmt::format("CPU {:02}", node), cpu.cpu_model, std::to_string(cpu.cpus.size()), ""});
    for (size_t index = 0; index < machine.gpus.size(); ++index) {
      const Gpu& gpu = machine.gpus[index];
      if (gpu.place.node != node) continue;
      tree.push_back({fmt::format("└ GPU {:02}", index), gpu.name, std::to_string(gpu.compute_units), ""});
      for (const int nic : gpu.nearest_nics) add_nic_to_tree(tree, machine, nic, "  └ ");
    }
    for (int nic = 0; std::cmp_less(nic, machine.nics.size()); ++nic) {
      if (machine.nics[nic].place.node == node && !nics_of_gpus.contains(nic)) {
        add_nic_to_tree(tree, machine, nic, "└ ");
      }
    }
  }
  return tree;
}

std::vector<RankGroup> group_ranks(const Cluster& cluster) {
  std::vector<RankGroup> groups;
  for (size_t rank = 0; rank < cluster.size(); ++rank) {
    RankGroup own{cluster[rank].pod, device_tree(cluster[rank]), {}};
    const auto alike = std::ranges::find_if(
        groups, [&](const RankGroup& group) { return group.pod == own.pod && group.devices == own.devices; });
    (alike == groups.end() ? groups.emplace_back(std::move(own)) : *alike).ranks.push_back(rank);
  }
  return groups;
}

Table group_table(const RankGroup& group, const Cluster& cluster) {
  Table table{.bars = every_bar(7)};
  Row& head = add_words(table, {"Rank", "Hostname", "POD", "Executor", "Executor Name", "#SE", "MaxMsgSz"});
  head.rule_above = head.rule_below = true;
  for (size_t line = 0; line < std::max(group.ranks.size(), group.devices.size()); ++line) {
    std::vector<std::string> words(7);
    if (line < group.ranks.size()) {
      words[0] = fmt::format("{:04}", group.ranks[line]);
      words[1] = cluster[group.ranks[line]].hostname;
    }
    if (line == 0) words[2] = group.pod.empty() ? "-1" : group.pod;
    if (line < group.devices.size()) std::ranges::copy(group.devices[line], words.begin() + 3);
    add_words(table, words);
  }
  table.rows.back().rule_below = true;
  return table;
}

Document rank_groups_screen(const Cluster& cluster) {
  const std::vector<RankGroup> groups = group_ranks(cluster);
  Document document = {
      Text{fmt::format("{} rank(s) in {} homogeneous group(s)", cluster.size(), groups.size())}};
  for (size_t i = 0; i < groups.size(); ++i) {
    const Machine& first = cluster[groups[i].ranks.front()];
    document.emplace_back(
        Text{fmt::format("\nGroup {:03}: {} rank(s) {} CPU(s) {} GPU(s) {} NIC(s) ({} active NICs)", i + 1,
                         groups[i].ranks.size(), first.nodes.size(), first.gpus.size(), first.nics.size(),
                         std::ranges::count(first.nics, true, &Nic::active))});
    document.emplace_back(group_table(groups[i], cluster));
    for (const BackendStatus& backend : first.gpus.empty() ? first.backends : std::vector<BackendStatus>()) {
      document.emplace_back(
          Text{fmt::format("{} back end: {}", backend.name, backend.detail), Tone::Plain, Shown::TextOnly});
    }
  }
  return document;
}

}  // namespace

Document topology_screen(const Cluster& cluster) {
  Document screen = cluster.size() == 1 ? machine_screen(cluster[0]) : rank_groups_screen(cluster);
  append(screen, drive_table(cluster));
  return screen;
}

}  // namespace xferbench
