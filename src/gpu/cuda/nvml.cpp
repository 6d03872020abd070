#include "gpu/cuda/nvml.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "gpu/cuda/nvml_calls.hpp"
#include "gpu/cuda/nvml_usage.hpp"

namespace xferbench {
namespace {

// More of NVML's binary interface.

struct NvmlMemory {  // nvmlMemory_t, and nvmlBAR1Memory_t
  unsigned long long total, free, used;
};

struct NvmlConfidentialState {
  unsigned environment, feature, developer_mode;
};

struct NvmlConfidentialSettings {
  unsigned version = sizeof(NvmlConfidentialSettings) | 1U << 24;
  NvmlConfidentialState state;
  unsigned multi_gpu_mode;
};

struct NvmlProcess {
  unsigned long long opaque[4];  // no smaller than any release's nvmlProcessInfo_t
};

constexpr unsigned kNvmlTextBytes = 96;  // enough for a UUID, the longest text that we ask for
constexpr unsigned kNvmlCommonLinkSpeed = 90;
constexpr unsigned kNvmlLinksToSwitches = 147;
constexpr unsigned kNvmlLinkSpeed = 164;  // replaces the common speed from Blackwell on
constexpr unsigned kNvmlProtectedPcie = 1;
constexpr unsigned kNvmlC2cLinkCount = 170;
constexpr unsigned kNvmlC2cLinkSpeed = 172;  // MB/s
constexpr int kNvmlRemoteIsSwitch = 2;
constexpr unsigned char kNvmlFabricReady = 3;

template <class... Arguments>
bool call_nvml(const char* name, Arguments... arguments) {
  return call_nvml_by(nvml_function, name, arguments...) == kNvmlSuccess;
}

}  // namespace

void NvmlGpu::load_library() { nvml_function("nvmlInit_v2"); }

// With protected PCIe, which serves several GPUs, the feature itself reads as off.
bool NvmlGpu::confidential_computing() {
  NvmlConfidentialState state{};
  NvmlConfidentialSettings settings{};
  return (call_nvml("nvmlSystemGetConfComputeState", &state) && state.feature != 0) ||
         (call_nvml("nvmlSystemGetConfComputeSettings", &settings) &&
          settings.multi_gpu_mode == kNvmlProtectedPcie);
}

NvmlGpu::NvmlGpu(const std::string& pci_address) {
  if (!call_nvml("nvmlDeviceGetHandleByPciBusId_v2", pci_address.c_str(), &device_)) {
    device_ = nullptr;
  }
}

template <class... Arguments>
bool NvmlGpu::ask(const char* function, Arguments... arguments) const {
  return device_ != nullptr && call_nvml(function, device_, arguments...);
}

unsigned NvmlGpu::number(const char* function) const {
  unsigned value = 0;
  return ask(function, &value) ? value : 0;
}

std::string NvmlGpu::text(const char* function) const {
  std::array<char, kNvmlTextBytes + 1> value{};
  return ask(function, value.data(), kNvmlTextBytes) ? value.data() : "";
}

unsigned NvmlGpu::field(unsigned id, unsigned scope) const {
  NvmlFieldValue value{.id = id, .scope = scope};
  const bool answered = ask("nvmlDeviceGetFieldValues", 1, &value) && value.status == kNvmlSuccess;
  return answered ? static_cast<unsigned>(value.value) : 0;
}

bool NvmlGpu::is_partitioned() const {
  unsigned partitioned = 0;
  unsigned pending = 0;
  return ask("nvmlDeviceGetMigMode", &partitioned, &pending) && partitioned != 0;
}

NvmlGpu NvmlGpu::instance(const std::string& uuid) const {
  NvmlGpu part = *this;
  if (is_partitioned() && !call_nvml("nvmlDeviceGetHandleByUUID", ("MIG-" + uuid).c_str(), &part.device_))
    part.device_ = nullptr;
  return part;
}

GpuUsage NvmlGpu::usage(bool holds, bool weigh_memory) const {
  return device_ != nullptr ? nvml_usage(nvml_function, device_, holds, weigh_memory) : GpuUsage();
}

std::optional<std::uint64_t> NvmlGpu::free_bytes() const {
  if (is_partitioned()) return std::nullopt;
  NvmlMemory memory{};
  if (!ask("nvmlDeviceGetMemoryInfo", &memory)) return std::nullopt;
  return memory.free;
}

int NvmlGpu::max_pcie_generation() const {
  return static_cast<int>(number("nvmlDeviceGetMaxPcieLinkGeneration"));
}

int NvmlGpu::max_pcie_width() const { return static_cast<int>(number("nvmlDeviceGetMaxPcieLinkWidth")); }

std::string NvmlGpu::pod() const {
  NvmlFabricInfo fabric{};
  if (!ask("nvmlDeviceGetGpuFabricInfoV", &fabric)) return {};
  // Switches that serve one host only report a cluster of all zeros.
  const bool in_cluster = std::ranges::any_of(fabric.cluster, [](unsigned char byte) { return byte != 0; });
  if (fabric.state != kNvmlFabricReady || fabric.status != kNvmlSuccess || !in_cluster) return {};
  return fmt::format("{:02x}.{}", fmt::join(fabric.cluster, ""), fabric.clique);
}

Identity NvmlGpu::identity() const {
  Identity identity{.serial = text("nvmlDeviceGetSerial"),
                    .uuid = text("nvmlDeviceGetUUID"),
                    .firmware = text("nvmlDeviceGetVbiosVersion")};
  // A GPU that is on no baseboard may answer 0.
  if (const unsigned module = number("nvmlDeviceGetModuleId"); module > 0)
    identity.module_id = std::to_string(module);
  std::array<char, kNvmlTextBytes + 1> driver{};
  if (call_nvml("nvmlSystemGetDriverVersion", driver.data(), kNvmlTextBytes)) identity.driver = driver.data();
  return identity;
}

NvLinkPorts NvmlGpu::nvlink_ports() const {
  const unsigned common_mbps = field(kNvmlCommonLinkSpeed, 0);
  const auto switch_links = static_cast<int>(field(kNvmlLinksToSwitches, 0));
  std::vector<NvLinkReport> reports;
  const unsigned links = field(kNvmlLinkCount, 0);
  for (unsigned link = 0; link < links; ++link) {
    int active = 0;
    const bool answered = ask("nvmlDeviceGetNvLinkState", link, &active);
    const bool up = (answered && active != 0) || field(kNvmlLinkState, link) != 0;
    if (!answered && !up) continue;
    NvLinkReport& report = reports.emplace_back(NvLinkReport{.up = up});
    if (up && common_mbps == 0) report.mbps = field(kNvmlLinkSpeed, link);
    if (!up || switch_links > 0) continue;
    int remote_type = 0;
    report.to_switch =
        ask("nvmlDeviceGetNvLinkRemoteDeviceType", link, &remote_type) && remote_type == kNvmlRemoteIsSwitch;
    if (!report.to_switch) report.remote_address = nvlink_remote_address(nvml_function, device_, link);
  }
  NvLinkPorts ports = ports_of(reports, common_mbps, switch_links);
  ports.known = links > 0 || switch_links > 0;
  return ports;
}

// Links that are down count too, so that their loss shows as a low share of the peak.
double NvmlGpu::c2c_gbps() const {
  const unsigned links = field(kNvmlC2cLinkCount, 0);
  unsigned link_mbps = 0;
  for (unsigned link = 0; link < links && link_mbps == 0; ++link) link_mbps = field(kNvmlC2cLinkSpeed, link);
  return links * (link_mbps / 1000.0);
}

GpuCondition NvmlGpu::condition() const {
  GpuCondition condition;
  // The condition counts as known only if both the throttling and the processes are.
  auto reasons = device_ != nullptr ? nvml_throttle_reasons(nvml_function, device_) : std::nullopt;
  std::vector<NvmlProcess> processes(1024);
  auto count = static_cast<unsigned>(processes.size());
  const bool knows_processes = ask("nvmlDeviceGetComputeRunningProcesses_v3", &count, processes.data());
  condition.known = reasons && knows_processes;

  if (reasons) condition.throttle_reasons = std::move(*reasons);
  if (knows_processes) condition.other_processes = static_cast<int>(count);
  condition.pcie_generation = static_cast<int>(number("nvmlDeviceGetCurrPcieLinkGeneration"));
  condition.pcie_width = static_cast<int>(number("nvmlDeviceGetCurrPcieLinkWidth"));
  if (NvmlMemory bar{}; ask("nvmlDeviceGetBAR1MemoryInfo", &bar)) condition.bar_bytes = bar.total;
  return condition;
}

}  // namespace xferbench
