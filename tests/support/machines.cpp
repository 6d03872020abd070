#include "tests/support/machines.hpp"

#include <fmt/format.h>

#include "base/units.hpp"
#include "tests/support/paths.hpp"
#include "topology/machine_json.hpp"

namespace xferbench {
namespace {

constexpr std::uint64_t kInventedMemoryBytes = 16 * kGiB;

NumaNode invented_node(int index, int nodes) {
  NumaNode node{.cpus = {0, 1},
                .cores = 2,
                .cpu_model = "Invented CPU",
                .total_bytes = kInventedMemoryBytes,
                .free_bytes = kInventedMemoryBytes,
                .cache_bytes = 64 * kKiB};
  for (int other = 0; other < nodes; ++other) node.distances.push_back(other == index ? 10 : 21);
  return node;
}

// A device under a root port of its own.
PciPlace invented_place(int node, int domain, int index) {
  return {.node = node,
          .host_bridge = fmt::format("{:04x}:{:02x}", domain, 2 * index),
          .path = {{fmt::format("{:04x}:{:02x}:01.0", domain, 2 * index), 5, 16},
                   {fmt::format("{:04x}:{:02x}:00.0", domain, 2 * index + 1), 5, 16}}};
}

GpuLink invented_link(const MachineShape& shape, bool to_itself) {
  if (to_itself) return {.peer_access = true, .native_atomics = true, .dma_engines = 0xF};
  if (!shape.peer_access) return {.type = LinkType::Pcie, .hops = 2};
  const bool amd = shape.vendor == GpuVendor::Amd;
  return {.type = amd ? LinkType::Xgmi : LinkType::NvLink,
          .hops = 1,
          .peer_access = true,
          .native_atomics = true,
          .peak_gbps = amd ? 64.0 : 450.0,
          .switched = !amd,
          .dma_engines = 0xF};
}

Gpu invented_gpu(const MachineShape& shape, int index) {
  const bool amd = shape.vendor == GpuVendor::Amd;
  Gpu gpu;
  gpu.place = invented_place(index * shape.nodes / shape.gpus, 0, index);
  gpu.name = amd ? "Invented AMD GPU" : "Invented NVIDIA GPU";
  gpu.architecture = amd ? "gfx942" : "sm_90";
  gpu.pci_address = gpu.place.path.back().address;
  gpu.compute_units = shape.compute_units;
  gpu.xccs = amd ? shape.xccs : 0;
  gpu.dma_engines = 4;
  gpu.wave_size = amd ? 64 : 32;
  gpu.threads_per_unit = 2048;
  gpu.clock_khz = amd ? 100'000 : 1'000'000;
  gpu.shared_bytes_per_block = 64 * kKiB;
  gpu.total_bytes = gpu.free_bytes = kInventedMemoryBytes;
  gpu.cache_bytes = 64 * kKiB;
  gpu.memory_peak_gbps = 4000;
  gpu.pcie_generation = 5;
  gpu.pcie_width = 16;
  gpu.large_bar = gpu.host_native_atomics = gpu.host_uncached_memory = amd;
  gpu.bulk_copy = !amd;
  gpu.managed_memory = gpu.batch_copy = gpu.dma_buf = true;
  for (int peer = 0; peer < shape.gpus; ++peer) gpu.links.push_back(invented_link(shape, peer == index));
  if (shape.nics > 0) gpu.nearest_nics = {index * shape.nics / shape.gpus};
  for (int nic = index * shape.nics / shape.gpus + 1; nic < (index + 1) * shape.nics / shape.gpus; ++nic) {
    gpu.nearest_nics.push_back(nic);
  }
  return gpu;
}

Nic invented_nic(const MachineShape& shape, int index) {
  return {.name = fmt::format("nic{}", index),
          .place = invented_place(index * shape.nodes / shape.nics, 1, index),
          .active = true,
          .rate_gbps = 50,
          .max_message_bytes = kGiB};
}

Drive invented_drive(const MachineShape& shape, int index) {
  Drive drive{.path = fmt::format("/mnt/drive{}", index),
              .file_system = "xfs",
              .volume = fmt::format("/dev/invented{}", index),
              .total_bytes = 2048 * kGiB,
              .free_bytes = 1024 * kGiB,
              .name = fmt::format("nvme{}n1", index),
              .place = invented_place(index * shape.nodes / shape.drives, 2, index),
              .identity = {.model = "Invented SSD", .serial = fmt::format("SSD{}", index)}};
  drive.place.path.back().generation = drive.place.path.back().width = 4;
  return drive;
}

}  // namespace

Machine make_machine(const MachineShape& shape) {
  Machine machine{.hostname = "host0", .host_id = "host0", .origin = "invented for a test"};
  machine.vendor = shape.gpus > 0 ? shape.vendor : GpuVendor::None;
  machine.free_host_bytes = shape.nodes * kInventedMemoryBytes;
  for (int i = 0; i < shape.nodes; ++i) machine.nodes.push_back(invented_node(i, shape.nodes));
  for (int i = 0; i < shape.gpus; ++i) machine.gpus.push_back(invented_gpu(shape, i));
  for (int i = 0; i < shape.nics; ++i) machine.nics.push_back(invented_nic(shape, i));
  for (int i = 0; i < shape.drives; ++i) machine.drives.push_back(invented_drive(shape, i));
  return machine;
}

Machine cpu_only_machine(int nodes) { return make_machine({.nodes = nodes}); }

Machine one_nvidia_gpu_machine() { return make_machine({.gpus = 1, .vendor = GpuVendor::Nvidia}); }

Machine example_machine() {
  Machine machine = make_machine({.nodes = 2, .gpus = 3, .nics = 4});
  machine.gpus[0].nearest_nics = {0, 1};
  machine.gpus[1].nearest_nics = {2};
  machine.gpus[1].place.node = 1;
  machine.gpus[2].nearest_nics = {3};
  return machine;
}

Cluster make_cluster(const Machine& machine, int ranks, const std::string& pod) {
  Cluster cluster(ranks, machine);
  for (int rank = 0; rank < ranks; ++rank) {
    Machine& copy = cluster[rank];
    copy.hostname = copy.host_id = fmt::format("host{}", rank);
    copy.pod = pod;
    for (Gpu& gpu : copy.gpus) gpu.pod = pod;
  }
  return cluster;
}

std::filesystem::path shipped_machine_path(std::string_view name) {
  return repository_folder() / "configs/machines" / fmt::format("{}.json", name);
}

Machine shipped_machine(std::string_view name) { return load_machines(shipped_machine_path(name)).front(); }

std::filesystem::path case_machine_path(std::string_view name) {
  return repository_folder() / "tests/cases/machines" / fmt::format("{}.json", name);
}

Machine case_machine(std::string_view name) { return load_machines(case_machine_path(name)).front(); }

}  // namespace xferbench
