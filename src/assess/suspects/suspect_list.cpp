#include "assess/suspects/suspect_list.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "assess/suspects/fewest_parts.hpp"
#include "assess/suspects/hidden_causes.hpp"
#include "assess/suspects/suspect_words.hpp"
#include "assess/suspects/switch_faults.hpp"

namespace xferbench {
namespace {

Part uplink_of(const std::vector<int>& ranks) { return {PartKind::Uplink, ranks.front(), ranks.back()}; }

CheckState state_to_keep(const LinkHealth& health) {
  if (health.state == LinkHealth::State::Missed) return CheckState::Slow;
  if (health.fails()) return CheckState::Broken;
  const bool passed =
      health.state == LinkHealth::State::Passed || health.state == LinkHealth::State::Recovered;
  return passed ? CheckState::Pass : CheckState::Unjudged;
}

class SuspectLister {
 public:
  SuspectLister(Assessment& run, const JudgedLinks& judged, const Cluster& cluster)
      : run_(run), judged_(judged), cluster_(cluster), parts_(cluster) {}

  void list() {
    run_.suspects.clear();
    for (const int rank : judged_.lost_ranks) add_lost(rank);
    std::set<size_t> grouped;
    for (const UplinkGroup& group : judged_.groups) grouped.insert(group.links.begin(), group.links.end());
    std::vector<bool> settled;
    settled.reserve(judged_.faults.symptoms.size());
    for (const Symptom& symptom : judged_.faults.symptoms) settled.push_back(grouped.contains(symptom.link));
    for (const auto& [link, symptom] : judged_.faults.symptom_of_link)
      links_of_symptom_[symptom].push_back(link);

    std::vector<Culprit> culprits = fewest_parts(judged_.faults, parts_, settled);
    add_hidden_causes(culprits, judged_, parts_);
    std::ranges::sort(culprits, {}, [](const Culprit& culprit) {
      const Part& part = culprit.part;
      return std::tuple(part.kind != PartKind::Rail, part.rank, part);
    });
    for (const UplinkGroup& group : judged_.groups) add_group(group);
    for (const Culprit& culprit : culprits) add_culprit(culprit);
    list_checks();
  }

 private:
  void add(Suspect suspect, const std::vector<size_t>& links) {
    for (const size_t link : links) suspect_of_link_.emplace(link, run_.suspects.size());
    state_doubt(suspect);
    run_.suspects.push_back(std::move(suspect));
  }

  void add_lost(int rank) {
    std::vector<size_t> links;
    for (size_t i = 0; i < judged_.links.size(); ++i) {
      if (judged_.links[i].lost_rank == rank) links.push_back(i);
    }
    const Finding loss = loss_of_rank(rank);
    Suspect suspect = suspect_for({PartKind::Host, rank}, Direction::Both, loss.evidence, cluster_);
    suspect.cure = loss.cure;
    add(std::move(suspect), links);
  }

  void add_group(const UplinkGroup& group) {
    const std::string evidence = fmt::format(
        "the NICs of {} do not explain why {} on rail {} fail; {}",
        group.ranks.size() == 1 ? "this host" : fmt::format("these {} hosts", group.ranks.size()),
        group.holds_all_hosts ? "most paths between them" : "the paths to other hosts",
        fmt::join(group.rails, ", "), evidence_of(judged_.links[group.links.back()], group.links.size()));
    Suspect suspect = suspect_for(uplink_of(group.ranks), group.direction, evidence, cluster_);
    suspect.ranks = group.ranks;
    for (const UplinkSide& other : group.other_sides)
      suspect.alternatives.push_back(name_of(uplink_of(other.ranks)));
    if (group.holds_all_hosts)
      suspect.cure = "check the uplinks of all switches of these hosts, and the switches above them";
    if (group.may_be_design)
      suspect.cure += fmt::format(
          ". If the fabric is built with less there, give that figure as `{}` in --limits", kDistantLimitKey);
    std::vector<size_t> links = group.links;
    for (const size_t link : group.links) {
      const auto own = judged_.faults.symptom_of_link.find(link);
      if (own == judged_.faults.symptom_of_link.end()) continue;
      std::ranges::copy(links_of_symptom_[own->second], std::back_inserter(links));
    }
    add(std::move(suspect), links);
  }

  void add_culprit(const Culprit& culprit) {
    const std::vector<Symptom>& symptoms = judged_.faults.symptoms;
    std::vector<size_t> links;
    for (const size_t symptom : culprit.symptoms)
      std::ranges::copy(links_of_symptom_[symptom], std::back_inserter(links));
    const Symptom& worst =
        symptoms[std::ranges::min(culprit.symptoms, {}, [&](size_t i) { return symptoms[i].defect; })];
    std::string evidence = summary_of_members(culprit.part, culprit.members) +
                           evidence_of(judged_.links[worst.link], links.size());
    if (worst.only_this_path)
      evidence += "; its other links pass, so the fault may come and go, or lie in a switch on this path";
    Suspect suspect = suspect_for(culprit.part, culprit.direction, std::move(evidence), cluster_);
    suspect.cure = cure_for(culprit.part, culprit.members);
    // Another NIC may have moved up into the place of one that is absent.
    if (judged_.links[worst.link].link->absent && culprit.members.empty())
      suspect = {.part = suspect.part,
                 .host = suspect.host,
                 .evidence = suspect.evidence,
                 .cure = "look for the NIC in lspci and the kernel's log; then reseat or replace it"};
    for (const Part& other : culprit.alternatives) suspect.alternatives.push_back(name_of(other));
    if (culprit.part.kind == PartKind::Rail) {
      for (const Part& nic : culprit.members) suspect.ranks.push_back(nic.rank);
    }
    add(std::move(suspect), links);
  }

  void list_checks() {
    run_.checks.clear();
    for (size_t i = 0; i < judged_.links.size(); ++i) {
      const LinkHealth& health = judged_.links[i];
      const SurveyLink& link = *health.link;
      if (!link.is_shown() || (link.by_design && link.flaw.empty())) continue;
      const std::string_view name = title_of(link);
      if (run_.checks.empty() || run_.checks.back().name != name) run_.checks.push_back({std::string(name)});
      CheckedLink& checked = run_.checks.back().links.emplace_back(CheckedLink{
          .name = link.name, .rank = link.rank(), .rail = link.rail, .state = state_to_keep(health)});
      if (const std::vector<int> ranks = ranks_of(link); ranks.size() > 1) checked.peer_rank = ranks.back();
      checked.part = name_of(tested_part(link));
      if (health.figure() != nullptr) checked.gbps = health.figure()->gbps;
      if (health.criterion_gbps > 0) checked.criterion_gbps = health.criterion_gbps;
      if (const auto suspect = suspect_of_link_.find(i); suspect != suspect_of_link_.end())
        checked.suspect = suspect->second;
    }
  }

  Assessment& run_;
  const JudgedLinks& judged_;
  const Cluster& cluster_;
  PartFinder parts_;
  std::map<size_t, std::vector<size_t>> links_of_symptom_;
  std::map<size_t, size_t> suspect_of_link_;
};

Part part_in(const Finding& finding, const Cluster& cluster) {
  const Machine& machine = cluster.at(finding.rank);
  const bool on_pcie = finding.topic == Topic::PcieLink || finding.topic == Topic::PcieErrors;
  // A ping-pong that hangs, or ACS that is on, is cured in the host's set-up.
  if (finding.topic == Topic::PeerWrites || finding.topic == Topic::Acs)
    return {PartKind::Host, finding.rank};
  for (int gpu = 0; gpu < std::ssize(machine.gpus); ++gpu) {
    if (finding.subject != gpu_subject(gpu)) continue;
    return {on_pcie                                ? PartKind::HostLink
            : finding.topic == Topic::FabricHealth ? PartKind::FabricPort
                                                   : PartKind::Gpu,
            finding.rank, gpu};
  }
  for (int nic = 0; nic < std::ssize(machine.nics); ++nic) {
    if (finding.subject == nic_subject(nic)) return {PartKind::Nic, finding.rank, nic};
  }
  return {PartKind::Host, finding.rank};
}

// Of the suspect that a slow link of this part points to. Past the last suspect if there is none.
std::ptrdiff_t place_of_suspect_for(const std::string& part, const Assessment& run) {
  for (const Check& check : run.checks) {
    for (const CheckedLink& link : check.links) {
      if (link.part == part && link.state == CheckState::Slow && link.suspect)
        return static_cast<std::ptrdiff_t>(*link.suspect);
    }
  }
  return std::ssize(run.suspects);
}

std::string words_of(const Finding& finding) {
  return finding.subject.empty() ? finding.evidence : finding.subject + ": " + finding.evidence;
}

}  // namespace

Suspect suspect_for(const Part& part, Direction direction, std::string evidence, const Cluster& cluster) {
  PartIdentity identity = identity_of(part, cluster);
  return {.part = name_of(part),
          .direction = direction,
          .host = std::move(identity.host),
          .name = std::move(identity.name),
          .pci_address = std::move(identity.pci_address),
          .serial = std::move(identity.serial),
          .guid = std::move(identity.guid),
          .slot = std::move(identity.slot),
          .firmware = std::move(identity.firmware),
          .evidence = std::move(evidence),
          .cure = std::string(usual_cure_for(part.kind))};
}

void list_suspects(Assessment& run, const JudgedLinks& judged, const Cluster& cluster) {
  SuspectLister(run, judged, cluster).list();
}

// A finding about a GPU, such as throttling, also accounts for a slow part of it.
bool add_to_suspect(Assessment& run, const Finding& finding, const Cluster& cluster) {
  constexpr size_t kMostEvidence = 600;  // characters
  const Part part = part_in(finding, cluster);
  const std::string name = name_of(part);
  const bool is_of_gpu = part.kind != PartKind::Host && part.kind != PartKind::Nic;
  const std::string gpu = is_of_gpu ? name_of(Part{PartKind::Gpu, part.rank, part.index}) : name;
  auto suspect = std::ranges::find_if(run.suspects, [&](const Suspect& one) {
    return one.part == name || one.part == gpu ||
           (part.kind == PartKind::Gpu && one.part.starts_with(gpu + '/'));
  });
  // A device's PCIe findings cover every link up to the root.
  if (suspect == run.suspects.end() && finding.topic == Topic::PcieLink && part.kind != PartKind::Host) {
    suspect = std::ranges::find_if(run.suspects, [&](const Suspect& one) {
      const std::optional<Part> above = part_named(one.part);
      return above && above->kind == PartKind::PcieSwitch && is_behind_switch(part, *above, cluster);
    });
  }
  if (suspect == run.suspects.end() && finding.topic == Topic::PcieLink && part.kind == PartKind::HostLink)
    suspect = run.suspects.begin() + place_of_suspect_for(name, run);
  if (suspect == run.suspects.end()) return false;
  if (suspect->evidence.size() < kMostEvidence &&
      suspect->evidence.find(finding.evidence) == std::string::npos)
    suspect->evidence += "; " + words_of(finding);
  if (suspect->cure.find(finding.cure) == std::string::npos)
    suspect->cure = finding.cure + "; " + suspect->cure;
  return true;
}

void name_suspect_for(Assessment& run, const Finding& finding, const Cluster& cluster) {
  if (add_to_suspect(run, finding, cluster)) return;
  Suspect& suspect = run.suspects.emplace_back(
      suspect_for(part_in(finding, cluster), Direction::Both, words_of(finding), cluster));
  if (!finding.cure.empty()) suspect.cure = finding.cure;
}

}  // namespace xferbench
