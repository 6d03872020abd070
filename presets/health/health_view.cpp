#include "presets/health/health_view.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "render/text/finding_report.hpp"

namespace xferbench {
namespace {

using HealthState = LinkHealth::State;

constexpr size_t kMostFlawsListed = 16;  // beyond this, pairs with the same flaw share a line

std::string check_label(const SurveyLink& link, const Cluster& cluster) {
  constexpr std::array<std::string_view, 13> kLabels = {"HBM performance [READ]",
                                                        "HBM performance [WRITE]",
                                                        "HBM performance [COPY]",
                                                        "HBM performance [ADD]",
                                                        "unidirectional host to device copy",
                                                        "unidirectional device to host copy",
                                                        "bidirectional host<->device copies",
                                                        "all-to-all {} copies",
                                                        "NIC copies between ranks",
                                                        "host memory copies",
                                                        "peer reads over {}",
                                                        "RDMA from GPU memory",
                                                        "RDMA into GPU memory"};
  if (link.role == LinkRole::Distant) return "Testing NIC copies between distant ranks";
  if (link.loopback && link.type == LinkClass::Nic) return "Testing NIC loopback copies";
  std::string_view fabric = link.type == LinkClass::PeerRead ? "PCIe" : "GPU";
  for (const Gpu& gpu : cluster.at(link.rank()).gpus) {
    if (std::ranges::count(gpu.links, LinkType::Xgmi, &GpuLink::type) > 0) fabric = "XGMI";
    if (std::ranges::count(gpu.links, LinkType::NvLink, &GpuLink::type) > 0) fabric = "NVLink";
  }
  return "Testing " + fmt::format(fmt::runtime(kLabels.at(static_cast<size_t>(link.type))), fabric);
}

Text failed_outcome(size_t failures) { return {fmt::format("FAIL ({} test(s))", failures), Tone::Bad}; }

Text check_line(const std::string& label, const Text& outcome, const Cluster& cluster) {
  const std::string dots(std::max<size_t>(2, cluster.front().gpus.size()), '.');
  return {fmt::format("{:<42} {}{}", label, dots, outcome.text), outcome.tone};
}

Text outcome_of(std::span<const LinkHealth> links) {
  const auto count = [&](HealthState state) { return std::ranges::count(links, state, &LinkHealth::state); };
  if (const auto failures = std::ranges::count_if(links, &LinkHealth::fails); failures > 0)
    return failed_outcome(failures);
  const auto is_left_out = [](const LinkHealth& health) { return health.link->left_out; };
  if (std::ranges::all_of(links, is_left_out)) return {"NOT TESTED", Tone::Warning};
  if (count(HealthState::Pending) > 0 || std::ranges::any_of(links, is_left_out))
    return {"INCOMPLETE", Tone::Warning};
  if (count(HealthState::Unjudged) + count(HealthState::Unusable) + count(HealthState::Explained) ==
          std::ssize(links) ||
      std::ranges::any_of(links, &LinkHealth::doubts_fabric))
    return {"NOT JUDGED", Tone::Muted};
  return {"PASS", Tone::Good};
}

Document miss_details(const LinkHealth& health) {
  const std::string& name = health.link->name;
  const bool is_pair = name.find(" to ") != std::string::npos;
  std::vector<double> again;
  for (const LinkFigure& figure : std::span(health.figures).subspan(1)) again.push_back(figure.gbps);
  const std::string repeats =
      again.empty() ? "" : fmt::format("Measured again: {:.2f} GB/s. ", fmt::join(again, ", "));
  return {Text{fmt::format(" {}: {}{:6.2f} GB/s      Criteria: {:6.2f} GB/s", name,
                           is_pair ? "" : "Measured: ", health.figures.front().gbps, health.criterion_gbps),
               Tone::Bad},
          Text{fmt::format("   {}The criterion is {}.", repeats, health.basis)}};
}

Document link_details(const LinkHealth& health) {
  const std::string& name = health.link->name;
  if (health.state == HealthState::Broken)
    return {Text{fmt::format(" {}: no figure, since {}", name, failure_of(health)), Tone::Bad}};
  if (health.state == HealthState::Missed) return miss_details(health);
  if (health.doubts_fabric()) return {Text{fmt::format("   Note: {}.", health.note), Tone::Warning}};
  if (health.state != HealthState::Passed && health.state != HealthState::Recovered) return {};

  if (health.link->role == LinkRole::Distant) return {};

  const LinkFigure& first = health.figures.front();
  const auto note = [&](const std::string& text) -> Document {
    return {Text{fmt::format("   Note: {} gave {:.2f} GB/s, {}", name, first.gbps, text), Tone::Warning}};
  };
  if (health.state == HealthState::Recovered)
    return note(
        fmt::format("under {}, but {:.2f} GB/s when measured again", health.basis, health.figure()->gbps));
  if (!health.note.empty()) return note(health.note);
  return first.verdict.rating >= Rating::Low ? note(describe(first.verdict)) : Document();
}

std::string why_not_judged(const LinkHealth& health) {
  if (health.state == HealthState::Explained) return explanation_of(health);
  if (health.state != HealthState::Unjudged) return "";
  if (health.link->role == LinkRole::Distant && health.sibling_gbps)
    return "slower than the rest, as flows that collide in a sound fabric are";
  const Verdict& verdict = health.figures.front().verdict;
  if (verdict.cached) return "a cache may have served it";
  return verdict.can_saturate ? "there is no limit, peak or sibling to hold it against"
                              : "the size is too small to hold it against its peak";
}

// The links that have no figure to judge, or a flaw.
Document links_without_verdict(std::span<const LinkHealth> links) {
  LinkReasons flaws;
  LinkReasons unusable;
  LinkReasons unjudged;
  for (const LinkHealth& health : links) {
    const SurveyLink& link = *health.link;
    link.flaw.empty() ? unusable.emplace_back(&link, link.unusable) : flaws.emplace_back(&link, link.flaw);
    unjudged.emplace_back(&link, why_not_judged(health));
  }
  Document document;
  if (flaws.size() > kMostFlawsListed && is_peer_link(links.front().link->type)) {
    std::map<int, LinkReasons> by_rank;
    for (const auto& flaw : flaws) by_rank[flaw.first->rank()].push_back(flaw);
    for (const auto& [rank, of_rank] : by_rank) {
      for (const std::string& line : links_by_reason(of_rank))
        document.emplace_back(Text{" " + line, Tone::Bad});
    }
  } else {
    for (const auto& [link, flaw] : flaws)
      document.emplace_back(Text{fmt::format(" {}: {}", link->name, flaw), Tone::Bad});
  }
  for (const std::string& line : links_by_reason(unusable))
    document.emplace_back(Text{"   Note: not measured: " + line, Tone::Muted});
  for (const std::string& line : links_by_reason(unjudged))
    document.emplace_back(Text{"   Note: not judged: " + line, Tone::Muted});
  return document;
}

Document check_view(std::span<const LinkHealth> links, const Cluster& cluster, bool verbose) {
  const std::string label = check_label(*links.front().link, cluster);
  const auto is_loopback = [](const LinkHealth& health) {
    return health.link->loopback && health.link->type == LinkClass::Nic && !health.figures.empty();
  };
  const Text outcome = outcome_of(links);
  Document document;
  if (verbose) {
    document.emplace_back(Text{label});
    for (const LinkHealth& health : links) {
      if (health.figure() == nullptr) continue;
      document.emplace_back(Text{fmt::format("   {}: Measured {:6.2f} Limit {:6.2f}", health.link->name,
                                             health.figure()->gbps, health.criterion_gbps)});
    }
    document.emplace_back(outcome);
  } else {
    document.emplace_back(check_line(label, outcome, cluster));
  }
  for (const LinkHealth& health : links) append(document, link_details(health));
  append(document, links_without_verdict(links));
  if (std::ranges::any_of(links, is_loopback))
    document.emplace_back(Text{
        "   Note: a loopback does not cross the port or the cable. Check two hosts together to test those.",
        Tone::Muted});
  return document;
}

Document counters_view(const std::vector<Finding>& findings, bool any_read, const Cluster& cluster) {
  if (!any_read) return {};
  const auto problems = std::ranges::count(findings, Severity::Problem, &Finding::severity);
  Document document{problems > 0
                        ? check_line("Testing the parts' error counters", failed_outcome(problems), cluster)
                        : Text{"The error counters that could be read show no faulty part."}};
  append(document, finding_report(findings, cluster.size() > 1));
  return document;
}

}  // namespace

Document health_view(const HealthConclusion& conclusion, const AllReduceCheck& all_reduce,
                     const Cluster& cluster, bool verbose) {
  const auto& [links, gpu_faults, causes, shared_links, looked_for_causes, versions, counters,
               read_counters] = conclusion;
  Document document;
  for (auto first = links.begin(); first != links.end();) {
    const auto last = std::find_if(first, links.end(), [&](const LinkHealth& health) {
      return health.link->type != first->link->type || health.link->role != first->link->role;
    });
    if (first->link->is_shown()) append(document, check_view({first, last}, cluster, verbose));
    first = last;
  }
  if (const std::optional<Text> outcome = all_reduce.outcome()) {
    document.emplace_back(check_line("Testing an all-reduce over all GPUs", *outcome, cluster));
    append(document, all_reduce.details());
  }
  if (!gpu_faults.empty()) {
    document.emplace_back(
        check_line("Testing that all GPUs are there and alike", failed_outcome(gpu_faults.size()), cluster));
    append(document, finding_report(gpu_faults, cluster.size() > 1));
  }
  append(document, counters_view(counters, read_counters, cluster));
  if (!versions.empty()) append(document, {Text{}, Text{"Versions that differ from the others:"}});
  append(document, finding_report(versions, cluster.size() > 1));
  if (!looked_for_causes) return document;
  append(document, {Text{}, Text{causes.empty() && shared_links.empty()
                                     ? "Nothing in the host's set-up explains this. `xferbench "
                                       "doctor` lists what could not be checked."
                                     : "Findings that concern those links:"}});
  append(document, finding_report(causes, cluster.size() > 1));
  append(document, finding_report(shared_links, cluster.size() > 1));
  return document;
}

}  // namespace xferbench
