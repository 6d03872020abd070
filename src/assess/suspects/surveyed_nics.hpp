#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "assess/links/link_health.hpp"
#include "assess/suspects/part_use.hpp"

// The NICs of a survey, from which further links are put together.

namespace xferbench {

// One direction of a NIC that was surveyed.
struct SurveyedNic {
  PartUse use;
  const LinkHealth* with_host_memory = nullptr;    // the survey's link through it
  std::vector<const LinkHealth*> with_gpu_memory;  // those that have a GPU at its end

  [[nodiscard]] int rail() const { return *with_host_memory->link->rail; }
};

// In the order of their ranks, without those of ranks that were lost.
std::map<PartUse, SurveyedNic> surveyed_nics(std::span<const LinkHealth> links,
                                             std::span<const int> lost_ranks, const PartFinder& parts);

// From where `sending` starts to where `receiving` ends, alone on both hosts. All else is as in `model`.
SurveyLink joined_link(const SurveyLink& sending, const SurveyLink& receiving, const SurveyLink& model,
                       LinkRole role, const Cluster& cluster);

// The same for two links that start and end at one NIC, which then turns the data round before its port.
// Empty for software RDMA, and if different ranks have the two ends.
std::optional<SurveyLink> link_within_nic(const SurveyLink& sending, const SurveyLink& receiving,
                                          const SurveyLink& model, const Cluster& cluster);

}  // namespace xferbench
