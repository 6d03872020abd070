#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "gpu/cuda/nvlink.hpp"
#include "gpu/gpu_info.hpp"
#include "gpu/gpu_usage.hpp"

namespace xferbench {

// A GPU as NVIDIA's management library sees it. That library comes with the driver and may be absent,
// or may decline a question; the answer is then zero or empty.
class NvmlGpu {
 public:
  // Optional, and safe from any thread: pays the library's start-up cost now.
  static void load_library();
  // It is on or off for all GPUs of a host together.
  [[nodiscard]] static bool confidential_computing();

  // By address, since the library ignores CUDA_VISIBLE_DEVICES.
  explicit NvmlGpu(const std::string& pci_address);

  // The instances of a partitioned GPU share its address. `uuid` is CUDA's, and picks one of them.
  [[nodiscard]] NvmlGpu instance(const std::string& uuid) const;

  // These two are of an instance. The first is empty for a partitioned GPU as a whole.
  [[nodiscard]] std::optional<std::uint64_t> free_bytes() const;
  [[nodiscard]] GpuUsage usage(bool holds, bool weigh_memory) const;

  [[nodiscard]] int max_pcie_generation() const;
  [[nodiscard]] int max_pcie_width() const;
  [[nodiscard]] std::string pod() const;
  [[nodiscard]] Identity identity() const;  // of the whole GPU, also if it is partitioned
  [[nodiscard]] NvLinkPorts nvlink_ports() const;
  [[nodiscard]] double c2c_gbps() const;  // all NVLink-C2C links to the CPU, one direction
  // `other_processes` still includes this one, if it has a context there.
  [[nodiscard]] GpuCondition condition() const;

 private:
  template <class... Arguments>
  bool ask(const char* function, Arguments... arguments) const;
  [[nodiscard]] bool is_partitioned() const;
  [[nodiscard]] unsigned number(const char* function) const;
  [[nodiscard]] std::string text(const char* function) const;
  [[nodiscard]] unsigned field(unsigned id, unsigned scope) const;

  void* device_ = nullptr;
};

}  // namespace xferbench
