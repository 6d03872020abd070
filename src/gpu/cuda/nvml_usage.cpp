#include "gpu/cuda/nvml_usage.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string_view>
#include <vector>

namespace xferbench {
namespace {

struct NvmlProcessInfo {
  unsigned pid;
  unsigned long long bytes;  // all ones if the driver does not know
  unsigned gpu_instance, compute_instance;
};

struct NvmlMemoryV2 {
  unsigned version = sizeof(NvmlMemoryV2) | 2U << 24;
  unsigned long long total, reserved, free, used;
};

using BytesByProcess = std::map<unsigned, std::uint64_t>;

// These keep a context without working in it. The clients of an MPS server are listed by themselves.
constexpr std::array<std::string_view, 3> kIdleServices = {"nvidia-cuda-mps-server", "nv-hostengine",
                                                           "dcgm-exporter"};
// Browsers and remote desktops draw and also have a compute context. A job that draws holds more than this.
constexpr std::uint64_t kMostDesktopBytes = std::uint64_t{1} << 30;

BytesByProcess listed_processes(NvmlLookup lookup, void* device, const char* function) {
  constexpr unsigned kMostProcesses = 1024;
  std::vector<NvmlProcessInfo> entries(size_t{2} * kMostProcesses);  // some drivers write longer entries
  unsigned count = kMostProcesses;
  BytesByProcess processes;
  if (call_nvml_by(lookup, function, device, &count, entries.data()) != kNvmlSuccess) return processes;
  for (const NvmlProcessInfo& entry : std::span(entries).first(count)) processes[entry.pid] = entry.bytes;
  return processes;
}

bool is_idle_service(NvmlLookup lookup, unsigned pid) {
  constexpr unsigned kNameBytes = 255;
  std::array<char, kNameBytes + 1> path{};
  if (call_nvml_by(lookup, "nvmlSystemGetProcessName", pid, path.data(), kNameBytes) != kNvmlSuccess)
    return false;
  const std::string_view name = path.data();
  return std::ranges::count(kIdleServices, name.substr(name.rfind('/') + 1)) > 0;
}

// A desktop outside the container is unlisted too, so a GPU with a display is not weighed.
std::uint64_t unlisted_bytes(NvmlLookup lookup, void* device, const BytesByProcess& listed) {
  NvmlMemoryV2 memory{};
  if (call_nvml_by(lookup, "nvmlDeviceGetMemoryInfo_v2", device, &memory) != kNvmlSuccess) return 0;
  int has_display = 0;
  if (call_nvml_by(lookup, "nvmlDeviceGetDisplayActive", device, &has_display) == kNvmlSuccess &&
      has_display != 0)
    return 0;
  std::uint64_t rest = memory.used;
  for (const auto& [pid, bytes] : listed) rest -= std::min(rest, bytes);
  return rest;
}

}  // namespace

GpuUsage nvml_usage(NvmlLookup lookup, void* device, bool holds, bool weigh_memory) {
  BytesByProcess listed = listed_processes(lookup, device, "nvmlDeviceGetComputeRunningProcesses_v3");
  listed.merge(listed_processes(lookup, device, "nvmlDeviceGetMPSComputeRunningProcesses_v3"));
  // A list that lacks even this process says nothing about whose the memory is.
  if (holds && listed.empty()) return {};
  BytesByProcess drawing = listed_processes(lookup, device, "nvmlDeviceGetGraphicsRunningProcesses_v3");
  GpuUsage usage{.holds = holds};
  for (const auto& [pid, bytes] : listed) {
    const bool is_desktop = drawing.contains(pid) && bytes < kMostDesktopBytes;
    if (!is_desktop && !is_idle_service(lookup, pid)) ++usage.processes;
  }
  listed.merge(drawing);
  if (weigh_memory) usage.hidden_bytes = unlisted_bytes(lookup, device, listed);
  return usage;
}

}  // namespace xferbench
