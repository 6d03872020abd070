#include "assess/links/busy_gpus.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "assess/finding.hpp"
#include "topology/path.hpp"
#include "topology/pcie.hpp"

namespace xferbench {
namespace {

std::set<Part> gpus_and_nics_of(const SurveyLink& link) {
  std::set<Part> devices;
  for (const Route& route : link.routes) {
    if (runs_on_gpu(route.executor.kind))
      devices.insert({PartKind::Gpu, route.executor.rank, route.executor.index});
    for (const std::vector<Memory>* memories : {&route.sources, &route.destinations}) {
      for (const Memory& memory : *memories) {
        if (is_gpu_memory(memory.kind)) devices.insert({PartKind::Gpu, memory.rank, memory.index});
      }
    }
  }
  for (const auto& [part, direction] : link.parts) {
    if (part.kind == PartKind::Nic) devices.insert(part);
  }
  return devices;
}

std::string gpu_on_host(int rank, size_t gpu, const Cluster& cluster) {
  return gpu_subject(gpu) + (cluster.size() > 1 ? " of " + cluster[rank].hostname : "");
}

bool shares_with(const Gpu& busy, const Part& device, const SurveyLink& link, const Cluster& cluster) {
  const Machine& machine = cluster[device.rank];
  const bool is_nic = device.kind == PartKind::Nic;
  const PciPlace& place = is_nic ? machine.nics.at(device.index).place : machine.gpus.at(device.index).place;
  if (is_nic ? std::ranges::count(busy.nearest_nics, device.index) > 0 : on_one_card(busy.place, place))
    return true;
  return link.indirect || (shared_hops(busy.place, place) > 0 && crosses_pcie(link.routes.front(), cluster));
}

}  // namespace

bool has_busy_gpu(const Cluster& cluster) {
  return std::ranges::any_of(
      cluster, [](const Machine& machine) { return std::ranges::any_of(machine.gpus, &Gpu::busy); });
}

std::string why_busy(const SurveyLink& link, const Cluster& cluster) {
  for (const Part& device : gpus_and_nics_of(link)) {
    if (device.kind == PartKind::Gpu && cluster[device.rank].gpus.at(device.index).busy)
      return gpu_on_host(device.rank, device.index, cluster) + " is in use by another process";
  }
  return "";
}

std::string why_disturbed(const SurveyLink& link, const Cluster& cluster) {
  for (const Part& device : gpus_and_nics_of(link)) {
    const std::vector<Gpu>& gpus = cluster[device.rank].gpus;
    for (size_t gpu = 0; gpu < gpus.size(); ++gpu) {
      if (gpus[gpu].busy && shares_with(gpus[gpu], device, link, cluster))
        return fmt::format("the process on {} may share its path", gpu_on_host(device.rank, gpu, cluster));
    }
  }
  return "";
}

std::vector<std::string> busy_gpu_notes(const Cluster& cluster) {
  std::vector<std::string> notes;
  for (int rank = 0; rank < std::ssize(cluster); ++rank) {
    const std::vector<Gpu>& gpus = cluster[rank].gpus;
    const auto count = std::ranges::count_if(gpus, &Gpu::busy);
    if (count == 0) continue;
    const std::string first =
        gpu_on_host(rank, std::ranges::find_if(gpus, &Gpu::busy) - gpus.begin(), cluster);
    std::string note = count == 1
                           ? first + " is in use by another process"
                           : fmt::format("{} and {} more are in use by other processes", first, count - 1);
    if (notes.empty() || notes.back() != note) notes.push_back(std::move(note));
  }
  return notes;
}

}  // namespace xferbench
