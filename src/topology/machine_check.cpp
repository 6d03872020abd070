#include "topology/machine_check.hpp"

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.hpp"

namespace xferbench {
namespace {

// Far above any real machine, and low enough that products and sums of them cannot overflow.
constexpr std::uint64_t kMostDevices = 1024;
constexpr std::uint64_t kMostUnits = 16384;
constexpr std::uint64_t kMostBytes = std::uint64_t{1} << 52;
constexpr std::uint64_t kMostMaskBits = 32;

// The fields of one part of a machine, such as "gpus[2]".
struct FieldCheck {
  std::string part;

  void within(std::string_view field, std::uint64_t value, std::uint64_t low, std::uint64_t high) const {
    if (value >= low && value <= high) return;
    throw InputError(fmt::format("{}{} is {}, but must be from {} to {}", part, field, value, low, high));
  }

  void index(std::string_view field, int value, size_t count, std::string_view of) const {
    if (static_cast<size_t>(value) < count) return;
    throw InputError(fmt::format("{}{} is {}, but the machine has {} {}", part, field, value, count, of));
  }

  void one_each(std::string_view field, size_t entries, size_t count, std::string_view of) const {
    if (entries == count) return;
    throw InputError(
        fmt::format("{}{} has {} entries, but the machine has {} {}", part, field, entries, count, of));
  }
};

void check_node_fields(const Machine& machine, const NumaNode& node, const FieldCheck& check) {
  check.within("os_index", node.os_index, 0, kMostUnits);
  check.within("cores", node.cores, node.cpus.empty() ? 0 : 1, node.cpus.size());
  for (const int cpu : node.cpus) check.within("cpus[]", cpu, 0, kMostUnits);
  check.within("total_bytes", node.total_bytes, 0, kMostBytes);
  check.within("free_bytes", node.free_bytes, 0, kMostBytes);
  check.within("cache_bytes", node.cache_bytes, 0, kMostBytes);
  check.one_each("distances", node.distances.size(), machine.nodes.size(), "nodes");
}

void check_place_fields(const Machine& machine, const PciPlace& place, const FieldCheck& check) {
  check.index("place.node", place.node, machine.nodes.size(), "nodes");
  check.within("place.path's length", place.path.size(), 0, 256);
}

void check_gpu_fields(const Machine& machine, const Gpu& gpu, const FieldCheck& check) {
  check.within("compute_units", gpu.compute_units, 1, kMostUnits);
  check.within("wave_size", gpu.wave_size, 1, 64);
  check.within("threads_per_unit", gpu.threads_per_unit, 1, kMostUnits);
  check.within("xccs", gpu.xccs, 0, kMostMaskBits);
  check.within("dma_engines", gpu.dma_engines, 0, kMostMaskBits);
  check.within("total_bytes", gpu.total_bytes, 0, kMostBytes);
  check.within("free_bytes", gpu.free_bytes, 0, kMostBytes);
  check.within("cache_bytes", gpu.cache_bytes, 0, kMostBytes);
  check.within("shared_bytes_per_block", gpu.shared_bytes_per_block, 0, kMostBytes);
  check.one_each("links", gpu.links.size(), machine.gpus.size(), "GPUs");
  for (const int nic : gpu.nearest_nics) check.index("nearest_nics[]", nic, machine.nics.size(), "NICs");
  check_place_fields(machine, gpu.place, check);
  check.within("card_bridges", gpu.card_bridges, 0, gpu.place.path.empty() ? 0 : gpu.place.path.size() - 1);
  check.within("fabric_links", gpu.fabric_links.value_or(0), 0, kMostDevices);
}

}  // namespace

void check_machine(const Machine& machine) {
  const FieldCheck count{"the number of "};
  count.within("nodes", machine.nodes.size(), 1, kMostDevices);
  count.within("gpus", machine.gpus.size(), 0, kMostDevices);
  count.within("nics", machine.nics.size(), 0, kMostDevices);
  count.within("drives", machine.drives.size(), 0, kMostDevices);
  FieldCheck{}.within("hidden_nodes", machine.hidden_nodes, 0, kMostUnits);
  FieldCheck{}.within("free_host_bytes", machine.free_host_bytes, 0, kMostBytes);
  if (!machine.gpus.empty() && machine.vendor == GpuVendor::None) {
    throw InputError("it has GPUs, so vendor must be nvidia or amd");
  }
  for (size_t i = 0; i < machine.nodes.size(); ++i) {
    check_node_fields(machine, machine.nodes[i], {fmt::format("nodes[{}].", i)});
  }
  for (size_t i = 0; i < machine.gpus.size(); ++i) {
    check_gpu_fields(machine, machine.gpus[i], {fmt::format("gpus[{}].", i)});
  }
  for (size_t i = 0; i < machine.nics.size(); ++i) {
    check_place_fields(machine, machine.nics[i].place, {fmt::format("nics[{}].", i)});
  }
  for (size_t i = 0; i < machine.drives.size(); ++i) {
    check_place_fields(machine, machine.drives[i].place, {fmt::format("drives[{}].", i)});
  }
}

}  // namespace xferbench
