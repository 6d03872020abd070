#pragma once

#include <array>
#include <concepts>
#include <string_view>
#include <type_traits>

#include "topology/machine.hpp"

// The names in a machine file, once for writing and reading. `field` is called with each name and member.

namespace xferbench {

template <class Value, class Type>
concept MaybeConst = std::same_as<std::remove_const_t<Value>, Type>;

constexpr std::array<std::string_view, 3> value_names(GpuVendor /*any*/) { return {"none", "nvidia", "amd"}; }
constexpr std::array<std::string_view, 2> value_names(LinkLayer /*any*/) {
  return {"infiniband", "ethernet"};
}
constexpr std::array<std::string_view, 5> value_names(LinkType /*any*/) {
  return {"none", "pcie", "nvlink", "xgmi", "other"};
}
constexpr std::array<std::string_view, 6> value_names(HostLinkKind /*any*/) {
  return {"unknown", "pcie", "nvlink_c2c", "nvlink", "xgmi", "same_package"};
}
constexpr std::array<std::string_view, 4> value_names(NicKind /*any*/) {
  return {"unknown", "network", "nvswitch_management", "without_rc"};
}
constexpr std::array<std::string_view, 5> value_names(StorageKind /*any*/) {
  return {"folder", "file", "block_device", "unusable", "hung"};
}

void for_each_field(MaybeConst<Identity> auto& identity, auto&& field) {
  field("model", identity.model);
  field("serial", identity.serial);
  field("uuid", identity.uuid);
  field("node_guid", identity.node_guid);
  field("port_guid", identity.port_guid);
  field("module_id", identity.module_id);
  field("slot", identity.slot);
  field("firmware", identity.firmware);
  field("driver", identity.driver);
}

void for_each_field(MaybeConst<NumaNode> auto& node, auto&& field) {
  field("os_index", node.os_index);
  field("cpus", node.cpus);
  field("cores", node.cores);
  field("cpu_model", node.cpu_model);
  field("memory_allowed", node.memory_allowed);
  field("total_bytes", node.total_bytes);
  field("free_bytes", node.free_bytes);
  field("cache_bytes", node.cache_bytes);
  field("distances", node.distances);
}

void for_each_field(MaybeConst<PciHop> auto& hop, auto&& field) {
  field("address", hop.address);
  field("generation", hop.generation);
  field("width", hop.width);
}

void for_each_field(MaybeConst<PciPlace> auto& place, auto&& field) {
  field("node", place.node);
  field("node_known", place.node_known);
  field("host_bridge", place.host_bridge);
  field("path", place.path);
}

void for_each_field(MaybeConst<GpuLink> auto& link, auto&& field) {
  field("type", link.type);
  field("hops", link.hops);
  field("peer_access", link.peer_access);
  field("native_atomics", link.native_atomics);
  field("peak_gbps", link.peak_gbps);
  field("switched", link.switched);
  field("dma_engines", link.dma_engines);
}

void for_each_field(MaybeConst<KernelCopies> auto& copies, auto&& field) {
  field("with_host", copies.with_host);
  field("with_peer", copies.with_peer);
  field("within_gpu", copies.within_gpu);
}

void for_each_field(MaybeConst<Gpu> auto& gpu, auto&& field) {
  field("name", gpu.name);
  field("architecture", gpu.architecture);
  field("pci_address", gpu.pci_address);
  field("identity", gpu.identity);
  field("pod", gpu.pod);
  field("compute_units", gpu.compute_units);
  field("xccs", gpu.xccs);
  field("dma_engines", gpu.dma_engines);
  field("wave_size", gpu.wave_size);
  field("threads_per_unit", gpu.threads_per_unit);
  field("clock_khz", gpu.clock_khz);
  field("shared_bytes_per_block", gpu.shared_bytes_per_block);
  field("total_bytes", gpu.total_bytes);
  field("free_bytes", gpu.free_bytes);
  field("cache_bytes", gpu.cache_bytes);
  field("memory_side_cache_bytes", gpu.memory_side_cache_bytes);
  field("memory_peak_gbps", gpu.memory_peak_gbps);
  field("pcie_generation", gpu.pcie_generation);
  field("pcie_width", gpu.pcie_width);
  field("host_link", gpu.host_link);
  field("host_link_gbps", gpu.host_link_gbps);
  field("fabric_links", gpu.fabric_links);
  field("large_bar", gpu.large_bar);
  field("pageable_access", gpu.pageable_access);
  field("host_native_atomics", gpu.host_native_atomics);
  field("managed_memory", gpu.managed_memory);
  field("host_uncached_memory", gpu.host_uncached_memory);
  field("bulk_copy", gpu.bulk_copy);
  field("batch_copy", gpu.batch_copy);
  field("dma_buf", gpu.dma_buf);
  field("confidential", gpu.confidential);
  field("lacks_fine_grained", gpu.lacks_fine_grained);
  field("blocking_launches", gpu.blocking_launches);
  field("hardware_queues", gpu.hardware_queues);
  field("kernel_copies", gpu.kernel_copies);
  field("place", gpu.place);
  field("card_bridges", gpu.card_bridges);
  field("nearest_nics", gpu.nearest_nics);
  field("links", gpu.links);
}

void for_each_field(MaybeConst<Nic> auto& nic, auto&& field) {
  field("name", nic.name);
  field("identity", nic.identity);
  field("place", nic.place);
  field("active", nic.active);
  field("link_layer", nic.link_layer);
  field("rate_gbps", nic.rate_gbps);
  field("max_message_bytes", nic.max_message_bytes);
  field("gid_index", nic.gid_index);
  field("gid_description", nic.gid_description);
  field("kind", nic.kind);
  field("pci_id", nic.pci_id);
  field("subnet", nic.subnet);
  field("partition_keys", nic.partition_keys);
  field("ports", nic.ports);
}

void for_each_field(MaybeConst<Drive> auto& drive, auto&& field) {
  field("path", drive.path);
  field("target", drive.target);
  field("kind", drive.kind);
  field("problem", drive.problem);
  field("write_problem", drive.write_problem);
  field("file_id", drive.file_id);
  field("disk_id", drive.disk_id);
  field("bytes", drive.bytes);
  field("allocated_bytes", drive.allocated_bytes);
  field("file_system", drive.file_system);
  field("volume", drive.volume);
  field("shared", drive.shared);
  field("total_bytes", drive.total_bytes);
  field("free_bytes", drive.free_bytes);
  field("name", drive.name);
  field("identity", drive.identity);
  field("place", drive.place);
}

void for_each_field(MaybeConst<BackendStatus> auto& backend, auto&& field) {
  field("name", backend.name);
  field("available", backend.available);
  field("detail", backend.detail);
}

void for_each_field(MaybeConst<CollectiveLibraryInfo> auto& library, auto&& field) {
  field("name", library.name);
  field("version", library.version);
  field("file", library.file);
  field("why_absent", library.why_absent);
  field("variables", library.variables);
}

void for_each_field(MaybeConst<Machine> auto& machine, auto&& field) {
  field("hostname", machine.hostname);
  field("host_id", machine.host_id);
  field("identity", machine.identity);
  field("origin", machine.origin);
  field("pod", machine.pod);
  field("vendor", machine.vendor);
  field("backends", machine.backends);
  field("collective_library", machine.collective_library);
  field("hidden_nodes", machine.hidden_nodes);
  field("free_host_bytes", machine.free_host_bytes);
  field("nodes", machine.nodes);
  field("gpus", machine.gpus);
  field("nics", machine.nics);
  field("lockable_bytes", machine.lockable_bytes);
  field("lacks_peer_memory", machine.lacks_peer_memory);
  field("drives", machine.drives);
}

}  // namespace xferbench
