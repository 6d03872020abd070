#include "assess/host/pcie_link.hpp"

#include "topology/pcie.hpp"

namespace xferbench {
namespace {

std::vector<LinkTraining> training_of(const std::vector<PciHop>& links, const HostState& state, bool idle) {
  std::vector<LinkTraining> training;
  training.reserve(links.size());
  for (const PciHop& link : links) training.push_back({link, state.function(link.address).trained, idle});
  return training;
}

}  // namespace

std::vector<LinkTraining> gpu_link_training(const Machine& machine, int gpu, const HostState& state) {
  const Gpu& device = machine.gpus.at(gpu);
  const GpuUnderLoad load = state.gpu(gpu);
  std::vector<LinkTraining> links = training_of(pcie_links_as_built(device), state, !load.link_loaded);
  LinkTraining& own = links.back();
  const PciHop by_driver{own.capable.address, load.seen.pcie_generation, load.seen.pcie_width};
  if (pcie_gbps(by_driver) > pcie_gbps(own.trained)) own.trained = by_driver;
  // A state above what the link can do is that of the link inside an AMD card.
  if (device.card_bridges > 0 && pcie_gbps(own.trained) > pcie_gbps(own.capable)) own.trained = own.capable;
  // The most that the driver allows does not depend on the load, so it shows a narrow link even while idle.
  const PciHop allowed = pcie_links(device).back();
  if (pcie_gbps(allowed) < pcie_gbps(own.capable) && pcie_gbps(own.trained) <= pcie_gbps(allowed) &&
      (own.idle || pcie_gbps(own.trained) == 0)) {
    own = {own.capable, allowed, false};
  }
  return links;
}

std::vector<LinkTraining> nic_link_training(const Nic& nic, const HostState& state) {
  return training_of(pcie_links(nic.place.path), state, false);
}

}  // namespace xferbench
