#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>
#include <string>

#include "assess/host/diagnosis.hpp"
#include "topology/pcie.hpp"

namespace xferbench {
namespace {

// Boards with xGMI or an NVSwitch hold four or eight GPUs. Clouds rent out 1, 2, 4 or 8 of them.
constexpr size_t kGpusOnBoard = 8;

// After a restart the bus no longer lists a lost GPU. Its board then has 3, 5, 6 or 7 left.
std::optional<std::string> loss_on_board(const Machine& machine) {
  for (const Gpu& gpu : machine.gpus) {
    std::set<std::string> of_its_model;
    std::set<std::string> joined = {pci_card_at(gpu.pci_address)};
    for (size_t peer = 0; peer < machine.gpus.size(); ++peer) {
      const std::string card = pci_card_at(machine.gpus[peer].pci_address);
      const GpuLink& link = gpu.links.at(peer);
      if (machine.gpus[peer].name == gpu.name) of_its_model.insert(card);
      if (link.type == LinkType::Xgmi || link.switched) joined.insert(card);
    }
    const size_t whole = std::bit_ceil(joined.size());
    if (whole >= kGpusOnBoard / 2 && whole <= kGpusOnBoard && of_its_model.size() < whole)
      return fmt::format("{} x {}, where their board would have {}", of_its_model.size(), gpu.name, whole);
  }
  return std::nullopt;
}

}  // namespace

std::string why_no_gpu(const Machine& machine) {
  std::string text = "no GPU was found";
  for (const BackendStatus& backend : machine.backends) {
    if (!backend.available) text += fmt::format(" ({}: {})", backend.name, backend.detail);
  }
  return text;
}

std::vector<Finding> gpu_census(const Machine& machine, const HostState& state,
                                std::optional<size_t> chosen) {
  const std::vector<UnusedGpu>& unused = state.unused_gpus;
  std::vector<std::string> losses;
  for (const UnusedGpu& gpu : unused) {
    if (gpu.responds && gpu.has_driver) continue;
    losses.push_back(fmt::format("the GPU at {} {}", gpu.address,
                                 gpu.responds ? "has no driver" : "has fallen off the bus"));
  }
  if (losses.empty() && machine.gpus.empty() && !unused.empty())
    losses.push_back(
        fmt::format("the bus has {} GPU(s), and none can be used: {}", unused.size(), why_no_gpu(machine)));
  if (const auto loss = loss_on_board(machine)) losses.push_back(*loss);

  if (losses.empty() && !unused.empty()) {
    return {{Severity::Advice, Topic::GpuCount, "",
             fmt::format("{} found; the bus has {} more that this process cannot use", machine.gpus.size(),
                         unused.size()),
             "unless they are hidden or another job's, see the kernel's log"}};
  }
  if (losses.empty() && machine.gpus.empty()) {
    return {{Severity::NotChecked, Topic::GpuCount, "", why_no_gpu(machine),
             "if this host has GPUs, load their driver, and pass them into any container"}};
  }
  if (losses.empty()) {
    return {{Severity::Ok, Topic::GpuCount, "",
             fmt::format("{} found, and no sign of a lost one", machine.gpus.size())}};
  }

  std::vector<Finding> findings;
  findings.reserve(losses.size());
  const bool as_chosen = chosen == machine.gpus.size();
  for (const std::string& loss : losses) {
    findings.push_back({as_chosen ? Severity::Advice : Severity::Problem, Topic::GpuCount, "", loss,
                        as_chosen
                            ? "to check the whole host, unset the *_VISIBLE_DEVICES variables"
                            : "see lspci, the kernel's log and `xferbench topology`. If that is intended, "
                              "list your GPUs in CUDA_VISIBLE_DEVICES or HIP_VISIBLE_DEVICES (-1 for none)"});
  }
  return findings;
}

}  // namespace xferbench
