#include "gpu/hip/amdgpu_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <fstream>
#include <system_error>
#include <vector>

namespace xferbench {
namespace {

namespace fs = std::filesystem;

template <class Value>
Value first_in(const fs::path& file) {
  Value value{};
  std::ifstream(file) >> value;
  return value;
}

// Empty if the folder is missing. Processes and their queues may also vanish while we look.
std::vector<fs::path> entries_in(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    entries.push_back(entry->path());
  }
  return entries;
}

// From "2.5 GT/s PCIe", 5, 8, 16, 32 or 64.
int generation_in(const fs::path& file) {
  const auto speed = first_in<double>(file);
  return speed > 0 ? static_cast<int>(std::lround(std::log2(speed))) : 0;
}

void add_limits_reached(const fs::path& sensors, std::vector<std::string>& reasons) {
  // Firmware holds the power just under the cap. A chip has one of the two readings.
  constexpr double kAtTheCap = 0.98;
  const auto cap = first_in<double>(sensors / "power1_cap");
  const double power =
      std::max(first_in<double>(sensors / "power1_average"), first_in<double>(sensors / "power1_input"));
  if (cap > 0 && power >= kAtTheCap * cap) reasons.emplace_back("power cap");

  for (const char* sensor : {"temp1", "temp2", "temp3"}) {
    const auto reading = [&](const char* part) { return sensors / fmt::format("{}_{}", sensor, part); };
    const auto limit = first_in<double>(reading("crit"));
    if (limit > 0 && first_in<double>(reading("input")) >= limit) {
      reasons.push_back(fmt::format("{} temperature at its limit", first_in<std::string>(reading("label"))));
    }
  }
}

// hwmon counts in thousandths of a degree, microwatts and hertz.
std::optional<double> sensor_in(const fs::path& file, double units) {
  double value = 0;
  return std::ifstream(file) >> value ? std::optional(value / units) : std::nullopt;
}

// The sensors are numbered alike on all chips: temperatures 1 to 3 are those of the edge, the hottest spot
// and the memory, and a chip may lack any of them.
void read_sensors(const fs::path& sensors, GpuTelemetry& telemetry) {
  const auto either = [&](const char* file, const char* otherwise, double units) {
    const auto first = sensor_in(sensors / file, units);
    return first ? first : sensor_in(sensors / otherwise, units);
  };
  telemetry.celsius = either("temp2_input", "temp1_input", 1e3);
  telemetry.memory_celsius = sensor_in(sensors / "temp3_input", 1e3);
  telemetry.watts = either("power1_average", "power1_input", 1e6);
  telemetry.core_mhz = sensor_in(sensors / "freq1_input", 1e6);
  telemetry.memory_mhz = sensor_in(sensors / "freq2_input", 1e6);
  add_limits_reached(sensors, telemetry.throttle_reasons.emplace());
}

bool has_queue_on(const fs::path& process, unsigned gpu_id) {
  return std::ranges::any_of(entries_in(process / "queues"), [&](const fs::path& queue) {
    return first_in<unsigned>(queue / "gpuid") == gpu_id;
  });
}

}  // namespace

AmdgpuFiles::AmdgpuFiles(const fs::path& sysfs, const std::string& reported_address)
    : sysfs_(sysfs), address_(reported_address) {
  const fs::path devices = sysfs / "bus/pci/devices";
  std::error_code unreadable;
  if (!fs::exists(devices / address_, unreadable)) address_.back() = '0';
  device_ = fs::weakly_canonical(devices / address_, unreadable);
}

bool AmdgpuFiles::partitioned() const {
  const auto mode = first_in<std::string>(device_ / "current_compute_partition");
  return mode.ends_with("PX") && mode != "SPX";
}

std::string AmdgpuFiles::pod() const {
  const fs::path fabric = device_ / "ualink";
  const auto state = first_in<std::string>(fabric / "accel_state");
  if (state != "active" && state != "ready") return {};
  return first_in<std::string>(fabric / "ppod_id") + "." + first_in<std::string>(fabric / "vpod_id");
}

// The GPU sits behind two bridges on its own card, and the link inside says nothing about the slot. The
// bridges may have either of AMD's vendor ids.
fs::path AmdgpuFiles::outer_port() const {
  const auto is_amds = [](const fs::path& bridge) {
    const auto vendor = first_in<std::string>(bridge / "vendor");
    return vendor == "0x1002" || vendor == "0x1022";
  };
  const fs::path inner = device_.parent_path();
  return is_amds(inner) && is_amds(inner.parent_path()) ? inner.parent_path() : device_;
}

// The file holds a hexadecimal count for each GPU of the hive. Chips before MI200 leave all of them zero.
std::optional<int> AmdgpuFiles::xgmi_links() const {
  std::ifstream counts(device_ / "xgmi_num_links");
  int links = 0;
  for (int count = 0; counts >> std::hex >> count;) links += count;
  return links > 0 ? std::optional(links) : std::nullopt;
}

int AmdgpuFiles::max_pcie_generation() const { return generation_in(outer_port() / "max_link_speed"); }

int AmdgpuFiles::max_pcie_width() const {
  constexpr int kUnknownWidth = 255;
  const int width = first_in<int>(outer_port() / "max_link_width");
  return width == kUnknownWidth ? 0 : width;
}

std::vector<std::string> AmdgpuFiles::processes_on(unsigned gpu_id) const {
  std::vector<std::string> ids;
  for (const fs::path& process : entries_in(sysfs_ / "class/kfd/kfd/proc")) {
    if (has_queue_on(process, gpu_id)) ids.push_back(process.filename());
  }
  return ids;
}

GpuCondition AmdgpuFiles::condition(unsigned gpu_id) const {
  GpuCondition condition;
  const std::vector<fs::path> sensors = entries_in(device_ / "hwmon");
  condition.known = !sensors.empty() && !entries_in(sysfs_ / "class/kfd/kfd/proc").empty();

  for (const fs::path& folder : sensors) add_limits_reached(folder, condition.throttle_reasons);
  const auto level = first_in<std::string>(device_ / "power_dpm_force_performance_level");
  if (level == "low" || level.starts_with("profile_min")) {
    condition.throttle_reasons.push_back("performance level forced to " + level);
  }
  condition.other_processes = static_cast<int>(processes_on(gpu_id).size());
  condition.pcie_generation = generation_in(outer_port() / "current_link_speed");
  condition.pcie_width = first_in<int>(outer_port() / "current_link_width");
  condition.bar_bytes = first_in<std::uint64_t>(device_ / "mem_info_vis_vram_total");
  return condition;
}

GpuTelemetry AmdgpuFiles::telemetry() const {
  GpuTelemetry telemetry{.pcie_generation = generation_in(outer_port() / "current_link_speed"),
                         .pcie_width = first_in<int>(outer_port() / "current_link_width")};
  for (const fs::path& sensors : entries_in(device_ / "hwmon")) read_sensors(sensors, telemetry);
  return telemetry;
}

}  // namespace xferbench
