#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "gpu/gpu_info.hpp"
#include "gpu/gpu_monitor.hpp"

namespace xferbench {

// What the amdgpu driver publishes in sysfs about one GPU. Its management libraries read the same
// files, and change their interfaces far more often. What is missing comes back zero or empty.
class AmdgpuFiles {
 public:
  // A partition reports its number as the PCI function, so the address may be of no real device.
  AmdgpuFiles(const std::filesystem::path& sysfs, const std::string& reported_address);

  [[nodiscard]] const std::string& pci_address() const { return address_; }
  [[nodiscard]] const std::filesystem::path& device() const { return device_; }  // its folder
  [[nodiscard]] bool partitioned() const;
  [[nodiscard]] std::string pod() const;
  [[nodiscard]] int max_pcie_generation() const;
  [[nodiscard]] int max_pcie_width() const;
  [[nodiscard]] std::optional<int> xgmi_links() const;  // to other GPUs
  // `gpu_id` is the compute driver's. `other_processes` counts all with a queue there, this one too.
  [[nodiscard]] GpuCondition condition(unsigned gpu_id) const;
  // The ids on the host of the processes with a queue there. A container sees them all too.
  [[nodiscard]] std::vector<std::string> processes_on(unsigned gpu_id) const;
  [[nodiscard]] GpuTelemetry telemetry() const;

 private:
  [[nodiscard]] std::filesystem::path outer_port() const;

  std::filesystem::path sysfs_;
  std::string address_;
  std::filesystem::path device_;
};

}  // namespace xferbench
