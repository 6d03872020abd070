#include "assess/links/health_conclusion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "assess/counters/counter_findings.hpp"
#include "assess/counters/counter_suspects.hpp"
#include "assess/host/unequal_versions.hpp"
#include "assess/links/asymmetries.hpp"
#include "assess/suspects/suspect_list.hpp"
#include "topology/path.hpp"

namespace xferbench {
namespace {

using PlaceOfFinding = std::pair<int, std::string>;  // rank and subject

// The hosts, GPUs and NICs that a link crosses.
std::set<PlaceOfFinding> places_on(const SurveyLink& link) {
  std::set<PlaceOfFinding> places;
  for (const auto& [part, direction] : link.parts) {
    places.emplace(part.rank, "");
    if (part.kind == PartKind::Nic) places.emplace(part.rank, nic_subject(part.index));
    if (part.kind == PartKind::GpuMemory) places.emplace(part.rank, gpu_subject(part.index));
  }
  return places;
}

// Only other PCIe devices reach a GPU's memory through its BAR. A NIC cannot register what does not fit, and
// copies between GPUs may take a slower way.
bool could_lack_bar_space(const LinkHealth& health, const Cluster& cluster) {
  const SurveyLink& link = *health.link;
  if (health.corrupts || !link.flaw.empty()) return false;
  if (is_peer_link(link.type)) return crosses_pcie(link.routes.front(), cluster);
  return is_nic_link(link.type) && link.type != LinkClass::Nic && health.state == LinkHealth::State::Broken;
}

// Whether a finding about a place on its path could explain why this link is slow.
bool concerns(const Finding& finding, const LinkHealth& health, const Cluster& cluster) {
  const SurveyLink& link = *health.link;
  if (finding.severity > Severity::Advice || is_about_counters(finding.topic)) return false;
  switch (finding.topic) {
    case Topic::GpuCount:
    case Topic::LostRank:
      return false;
    case Topic::Throttling:
    case Topic::OtherProcesses:
      return true;
    case Topic::Memlock:
    case Topic::GpuDirect:
      return is_nic_link(link.type);
    case Topic::Bar:
      return could_lack_bar_space(health, cluster);
    case Topic::Numa:
    case Topic::NumaBalancing:
      return !is_gpu_memory_link(link.type) && !is_peer_link(link.type);
    default:
      return crosses_pcie(link.routes.front(), cluster);
  }
}

// Whether the host saw this GPU's PCIe link at its full width and speed, and no error on it.
bool is_clean_pcie_link(const std::vector<const Finding*>& of_gpu) {
  bool trained_fully = false;
  for (const Finding* finding : of_gpu) {
    if (finding->topic == Topic::PcieErrors && finding->severity <= Severity::Advice) return false;
    if (finding->topic != Topic::PcieLink) continue;
    if (finding->severity == Severity::Problem) return false;
    trained_fully = trained_fully || finding->severity == Severity::Ok;
  }
  return trained_fully;
}

// A link that gives what its present width allows is narrow, and not shared.
bool is_slow_for_its_width(const LinkHealth& health) {
  const LinkFigure& figure = health.figures.front();
  return figure.peak_gbps && figure.steady_gbps < *figure.peak_gbps * figure.verdict.expected.least.mean;
}

void find_causes(HealthConclusion& conclusion, const std::vector<Finding>& of_hosts, const Cluster& cluster) {
  std::map<PlaceOfFinding, std::vector<const Finding*>> by_place;
  for (const Finding& finding : of_hosts) by_place[{finding.rank, finding.subject}].push_back(&finding);
  std::set<const Finding*> causes;
  std::set<PlaceOfFinding> shared;
  for (const LinkHealth& health : conclusion.links) {
    if (!health.fails() || !health.link->is_shown()) continue;
    const SurveyLink& link = *health.link;
    conclusion.looked_for_causes = conclusion.looked_for_causes || link.flaw.empty();
    for (const PlaceOfFinding& place : places_on(link)) {
      for (const Finding* finding : by_place[place]) {
        if (concerns(*finding, health, cluster)) causes.insert(finding);
      }
      if (is_host_link(link.type) && health.state == LinkHealth::State::Missed &&
          is_slow_for_its_width(health) && crosses_pcie(link.routes.front(), cluster) &&
          is_clean_pcie_link(by_place[place]))
        shared.insert(place);
    }
  }
  for (const Finding* finding : causes) conclusion.causes.push_back(*finding);
  for (const auto& [rank, gpu] : shared) {
    conclusion.shared_links.push_back(
        {Severity::Advice, Topic::PcieLink, gpu,
         "its host link has trained fully and no errors were counted, so something else may share it, such "
         "as "
         "another process or a neighbour of this virtual machine",
         "check again on an idle host. Where sharing is intended, give lower figures with --limits", rank});
  }
  conclusion.looked_for_causes = conclusion.looked_for_causes || !causes.empty();
}

}  // namespace

HealthConclusion conclude_health(Assessment& run, std::span<const SurveyEntry> survey,
                                 const std::optional<HealthLimits>& limits, const HostFindings& of_hosts,
                                 const Cluster& cluster) {
  HealthConclusion conclusion{conclude_links(run, survey, limits, cluster), unequal_gpus(cluster)};
  conclusion.versions = unequal_versions(cluster);
  std::vector<Finding> lost;
  if (of_hosts) {
    for (const Finding& finding : *of_hosts) {
      if (finding.topic == Topic::GpuCount && finding.severity == Severity::Problem)
        conclusion.gpu_faults.push_back(finding);
      if (finding.topic == Topic::LostRank) lost.push_back(finding);
      if (!is_about_counters(finding.topic) || finding.severity == Severity::NotChecked) continue;
      conclusion.read_counters = true;
      if (finding.severity != Severity::Ok) conclusion.counters.push_back(finding);
    }
    find_causes(conclusion, *of_hosts, cluster);
  }
  weigh_counters(run, cluster);
  run.findings = conclusion.gpu_faults;
  run.findings.insert(run.findings.end(), lost.begin(), lost.end());
  for (const Finding& finding : run.findings) name_suspect_for(run, finding, cluster);
  for (const Finding& cause : conclusion.causes) {
    if (cause.severity == Severity::Problem) add_to_suspect(run, cause, cluster);
  }
  for (const LinkHealth& health : conclusion.links) {
    if (!health.fails() || !health.link->is_shown()) continue;
    const SurveyLink& link = *health.link;
    run.findings.push_back({Severity::Problem, Topic::Bandwidth, link.name,
                            fmt::format("{}: {}", title_of(link), failure_of(health)), "", link.rank()});
  }
  const auto any_is = [&](LinkHealth::State state) {
    return std::ranges::count(conclusion.links, state, &LinkHealth::state) > 0;
  };
  run.passed = run.findings.empty() && run.suspects.empty() && !any_is(LinkHealth::State::Pending) &&
               (any_is(LinkHealth::State::Passed) || any_is(LinkHealth::State::Recovered));
  for (const auto* more :
       {&conclusion.counters, &conclusion.causes, &conclusion.shared_links, &conclusion.versions})
    run.findings.insert(run.findings.end(), more->begin(), more->end());
  if (const auto doubt = std::ranges::find_if(conclusion.links, &LinkHealth::doubts_fabric);
      doubt != conclusion.links.end())
    run.findings.push_back({Severity::Advice, Topic::Bandwidth, "", doubt->note, "", 0, false});
  return conclusion;
}

}  // namespace xferbench
