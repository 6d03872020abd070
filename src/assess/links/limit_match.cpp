#include "assess/links/limit_match.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <string_view>
#include <utility>

#include "base/text.hpp"
#include "topology/absent_machine.hpp"
#include "topology/machine_json.hpp"

namespace xferbench {
namespace {

int cores_in(const Machine& machine) {
  int cores = 0;
  for (const NumaNode& node : machine.nodes) cores += node.cores;
  return cores;
}

}  // namespace

MachineKind kind_of_machine(const Machine& machine) {
  std::set<std::string_view> gpus;
  std::set<std::string_view> cpus;
  double nic_gbps = 0;
  for (const Gpu& gpu : machine.gpus) gpus.insert(without_blanks(gpu.name));
  for (const NumaNode& node : machine.nodes) cpus.insert(without_blanks(node.cpu_model));
  cpus.erase("");
  for (const Nic& nic : machine.nics) nic_gbps = std::max(nic_gbps, nic.active ? nic.rate_gbps : 0);
  return {.gpus = static_cast<int>(machine.gpus.size()),
          .gpu_model = fmt::to_string(fmt::join(gpus, " + ")),
          .cpu_model = fmt::to_string(fmt::join(cpus, " + ")),
          .cpu_cores = machine.gpus.empty() ? std::optional(cores_in(machine)) : std::nullopt,
          .nic_gbit = static_cast<int>(std::lround(nic_gbps * 8))};
}

LimitMatch::LimitMatch(const JsonInput& match) {
  match.allow_only({"gpus", "gpu_name", "architecture", "compute_units", "gpu_model", "cpu_model",
                    "cpu_cores", "nic_gbit"});
  if (const auto field = match.find("gpus")) count_ = field->integer();
  if (const auto field = match.find("compute_units")) units_ = field->integer();
  if (const auto field = match.find("gpu_name")) name_ = in_lower_case(field->text());
  if (const auto field = match.find("architecture")) architecture_ = plain_architecture(field->text());
  if (const auto field = match.find("gpu_model")) gpu_model_ = without_blanks(field->text());
  if (const auto field = match.find("cpu_model")) cpu_model_ = without_blanks(field->text());
  if (const auto field = match.find("cpu_cores")) cpu_cores_ = field->integer();
  if (const auto field = match.find("nic_gbit")) nic_gbit_ = field->integer();
}

bool LimitMatch::fits(const Gpu& gpu) const {
  return units_.value_or(gpu.compute_units) == gpu.compute_units &&
         in_lower_case(gpu.name).find(name_.value_or("")) != std::string::npos &&
         architecture_.value_or(gpu.architecture) == gpu.architecture &&
         (!gpu_model_ || in_lower_case(" + " + *gpu_model_ + " + ")
                                 .find(in_lower_case(fmt::format(" + {} + ", without_blanks(gpu.name)))) !=
                             std::string::npos);
}

bool LimitMatch::wants_more_parts(const Machine& machine) const {
  const bool has_slower_nics = kind_of_machine(machine).nic_gbit < nic_gbit_;
  return (std::cmp_less(machine.gpus.size(), count_.value_or(0)) || has_slower_nics) &&
         std::ranges::all_of(machine.gpus, [&](const Gpu& gpu) { return fits(gpu); });
}

std::optional<std::string> LimitMatch::misfit(const Cluster& cluster) const {
  for (size_t rank = 0; rank < cluster.size(); ++rank) {
    if (auto why = misfit(cluster[rank], cluster.size() > 1 ? fmt::format("rank {}", rank) : "this machine"))
      return why;
  }
  return std::nullopt;
}

std::optional<std::string> LimitMatch::misfit(const Machine& machine, const std::string& owner) const {
  if (is_absent(machine)) return std::nullopt;
  const std::vector<Gpu>& gpus = machine.gpus;
  if (count_ && !std::cmp_equal(*count_, gpus.size()))
    return fmt::format("they are for {} GPUs, and {} has {}", *count_, owner, gpus.size());
  if (gpus.empty() && (units_ || name_ || architecture_ || gpu_model_)) return owner + " has no GPU";
  for (size_t i = 0; i < gpus.size(); ++i) {
    if (fits(gpus[i])) continue;
    return fmt::format("GPU {:02} of {} is {} ({}) with {} compute units", i, owner, gpus[i].name,
                       gpus[i].architecture, gpus[i].compute_units);
  }
  const MachineKind kind = kind_of_machine(machine);
  if (gpu_model_ && in_lower_case(*gpu_model_) != in_lower_case(kind.gpu_model))
    return fmt::format("they are for {}, and {} has only {}", *gpu_model_, owner, kind.gpu_model);
  if (cpu_model_ && in_lower_case(*cpu_model_) != in_lower_case(kind.cpu_model))
    return fmt::format("they are for the CPU {}, and {} has {}", *cpu_model_, owner, kind.cpu_model);
  if (const int cores = cores_in(machine); cpu_cores_.value_or(cores) != cores)
    return fmt::format("they are for {} cores, and {} has {}", *cpu_cores_, owner, cores);
  if (nic_gbit_ && nic_gbit_ != kind.nic_gbit)
    return fmt::format("they are for NICs of {} Gbit, and the fastest of {} has {}", *nic_gbit_, owner,
                       *kind.nic_gbit);
  return std::nullopt;
}

}  // namespace xferbench
