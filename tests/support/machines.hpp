#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "topology/machine.hpp"

// Invented machines. Every node has CPUs 0 and 1 of OS node 0, so that work planned for one of
// these can run on the computer that runs the tests.

namespace xferbench {

struct MachineShape {
  int nodes = 1;
  int gpus = 0;  // spread over the nodes in equal runs, as are the NICs
  int nics = 0;  // each is nearest to the GPUs at its place in that order
  GpuVendor vendor = GpuVendor::Amd;
  int xccs = 2;  // AMD only
  int compute_units = 16;
  bool peer_access = true;  // by xGMI or NVLink; without it the GPUs are linked by PCIe
  int drives = 0;           // folders on alike NVMe drives with PCIe 4 x4 and 1 TiB free
};

// Each node and each GPU has 16 GiB free. All PCIe links are generation 5 x16.
Machine make_machine(const MachineShape& shape);

Machine cpu_only_machine(int nodes = 1);
Machine one_nvidia_gpu_machine();

// 2 nodes, 3 AMD GPUs of 2 XCCs, 4 NICs. Nearest to GPU 0 are NICs 0 and 1, to GPU 1 NIC 2, to GPU 2 NIC 3.
Machine example_machine();

// `ranks` copies on hosts of their own, "host0" and so on; all in `pod` if one is named.
Cluster make_cluster(const Machine& machine, int ranks, const std::string& pod = "");

// From configs/machines, by a name such as "mi300x-8". These keep the CPU and node numbers of the file.
std::filesystem::path shipped_machine_path(std::string_view name);
Machine shipped_machine(std::string_view name);

// The same from tests/cases/machines, by a name such as "dgx-h100".
std::filesystem::path case_machine_path(std::string_view name);
Machine case_machine(std::string_view name);

}  // namespace xferbench
