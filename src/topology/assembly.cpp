#include "topology/assembly.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <tuple>
#include <utility>

#include "base/error.hpp"
#include "base/units.hpp"
#include "topology/card_bridges.hpp"
#include "topology/free_memory.hpp"
#include "topology/nearest_nics.hpp"
#include "topology/nic_identity.hpp"
#include "topology/pcie.hpp"

namespace xferbench {
namespace {

std::vector<NumaNode> shown_nodes(const std::vector<TreeNode>& all, bool show_all) {
  std::vector<size_t> shown;
  for (size_t i = 0; i < all.size(); ++i) {
    if (show_all || all[i].has_cores) shown.push_back(i);
  }
  std::vector<NumaNode> nodes;
  for (const size_t from : shown) {
    NumaNode& node = nodes.emplace_back(all[from].node);
    node.distances.clear();
    for (const size_t to : shown) node.distances.push_back(all[from].node.distances.at(to));
  }
  return nodes;
}

// Some sandboxes list a node but not its memory.
void assume_memory_on_a_lone_node(const SystemFiles& files, std::vector<NumaNode>& nodes) {
  if (nodes.size() != 1 || nodes[0].total_bytes > 0) return;
  nodes[0].total_bytes = number_after(files.contents("proc/meminfo"), "MemTotal:").value_or(0) * kKiB;
  nodes[0].memory_allowed = true;
}

// The OS numbers of the nodes that a device may belong to: one, unless firmware does not say.
std::vector<int> home_candidates(const TreeDevice& device, int firmware_node,
                                 const std::vector<NumaNode>& nodes) {
  if (std::ranges::find(nodes, firmware_node, &NumaNode::os_index) != nodes.end()) return {firmware_node};
  return device.local_nodes;
}

// A device's node: a candidate, if possible one that this process may use. If that node has no memory,
// the closest node that has some.
int home_node(const std::vector<int>& candidates, const std::vector<NumaNode>& nodes) {
  const auto home = std::ranges::max_element(nodes, {}, [&](const NumaNode& node) {
    return std::tuple(std::ranges::count(candidates, node.os_index), node.memory_allowed, !node.cpus.empty());
  });
  auto best = static_cast<size_t>(home - nodes.begin());
  if (home->total_bytes > 0) return static_cast<int>(best);
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i].total_bytes == 0) continue;
    if (nodes[best].total_bytes == 0 || home->distances[i] < home->distances[best]) best = i;
  }
  return static_cast<int>(best);
}

PciPlace place_of_device(const std::string& address, const HwlocTree& tree, const SystemFiles& files,
                         const std::vector<NumaNode>& nodes) {
  if (address.empty()) return {.node = home_node({}, nodes), .node_known = false};
  TreeDevice device = tree.device(address);
  if (device.path.empty()) {
    device.path = {address};
    device.host_bridge = address.substr(0, address.rfind(':'));
  }
  const auto firmware_node = files.number(pci_folder(address) / "numa_node");
  const std::vector<int> candidates =
      home_candidates(device, static_cast<int>(firmware_node.value_or(-1)), nodes);
  PciPlace place{.node = home_node(candidates, nodes),
                 .node_known = firmware_node ? *firmware_node >= 0 : candidates.size() == 1,
                 .host_bridge = device.host_bridge};
  for (const std::string& hop : device.path) place.path.push_back(pcie_capability(files, hop));
  return place;
}

int kernel_clock_khz(const GpuInfo& gpu, GpuVendor vendor, const SystemSettings& settings) {
  constexpr int kUsualAmdClockKhz = 100'000;
  if (vendor != GpuVendor::Amd) return gpu.clock_khz;
  if (gpu.clock_khz == 0) return settings.wallclock_khz.value_or(kUsualAmdClockKhz);
  if (settings.wallclock_khz.value_or(gpu.clock_khz) != gpu.clock_khz) {
    throw InputError(fmt::format("TB_WALLCLOCK_RATE={} contradicts the {} kHz that {} reports; unset it",
                                 *settings.wallclock_khz, gpu.clock_khz, gpu.name));
  }
  return gpu.clock_khz;
}

}  // namespace

Machine assemble_machine(const HwlocTree& tree, const SystemFiles& files, const FoundDevices& devices,
                         const SystemSettings& settings) {
  const std::vector<TreeNode> all_nodes = tree.nodes();
  Machine machine{.vendor = devices.gpus.empty() ? GpuVendor::None : devices.vendor,
                  .nodes = shown_nodes(all_nodes, settings.show_all_numa)};
  machine.hidden_nodes = static_cast<int>(all_nodes.size() - machine.nodes.size());
  assume_memory_on_a_lone_node(files, machine.nodes);
  read_free_memory(files, machine);

  if (!devices.gpus.empty()) machine.pod = devices.gpus.front().pod;
  if (settings.force_single_pod) machine.pod = "forced";

  for (const VerbsDevice& device : devices.nics) {
    machine.nics.emplace_back(device.nic).place =
        place_of_device(device.pci_address, tree, files, machine.nodes);
  }
  read_nic_identities(files, machine.nics);
  for (const FoundDrive& found : devices.drives) {
    machine.drives.emplace_back(found.drive).place =
        place_of_device(found.pci_address, tree, files, machine.nodes);
  }
  for (const GpuInfo& info : devices.gpus) {
    Gpu gpu{info, place_of_device(info.pci_address, tree, files, machine.nodes), {}};
    gpu.card_bridges = read_card_bridges(gpu, files);
    gpu.clock_khz = kernel_clock_khz(info, devices.vendor, settings);
    if (settings.force_single_pod) gpu.pod = machine.pod;
    machine.gpus.push_back(std::move(gpu));
  }
  const std::vector<std::vector<int>> nearest = nearest_nics_of_gpus(machine);
  for (size_t gpu = 0; gpu < nearest.size(); ++gpu) machine.gpus[gpu].nearest_nics = nearest[gpu];
  return machine;
}

}  // namespace xferbench
