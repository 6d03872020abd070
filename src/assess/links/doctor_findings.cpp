#include "assess/links/doctor_findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "assess/counters/counter_findings.hpp"
#include "assess/links/asymmetries.hpp"
#include "assess/links/health_conclusion.hpp"
#include "assess/suspects/suspect_list.hpp"

namespace xferbench {
namespace {

class LinkFindings {
 public:
  explicit LinkFindings(std::vector<Finding>& findings) : findings_(findings) {}

  void add_copy(const LinkHealth& health) {
    const SurveyLink& link = *health.link;
    const std::string what = fmt::format("{}, {}", title_of(link), link.name);
    if (health.state == LinkHealth::State::Broken) {
      add(Severity::Problem, Topic::Bandwidth, link, what + ": " + failure_of(health),
          "see that test's message");
    } else if (health.state == LinkHealth::State::Missed) {
      add(Severity::Problem, Topic::Bandwidth, link, what + ": " + failure_of(health),
          "see the suspects below, and any other finding for this device");
    } else if (!health.note.empty()) {
      add(Severity::Advice, Topic::Bandwidth, link, what + ": " + health.note);
    }
  }

  void add_pingpong(const SurveyLink& link, const TestResult& result, const LinkHealth& copy) {
    const bool with_host = link.type == LinkClass::HostToGpu;
    // The ping-pongs of all hosts share a test.
    const auto is_elsewhere = [&](const Failure& failure) {
      return failure.rank && failure.rank != link.rank();
    };
    if (!result.passed() && std::ranges::all_of(result.failures, is_elsewhere)) return;
    if (result.passed()) {
      return add(Severity::Ok, Topic::PeerWrites, link,
                 with_host ? "a running kernel and the CPU see each other's writes"
                           : "running kernels see each other's writes");
    }
    add(Severity::Problem, Topic::PeerWrites, link,
        fmt::format("a ping-pong {} did not pass{}", with_host ? "with the CPU" : "of " + link.name,
                    !copy.figures.empty() ? ", although copies do; collectives would hang" : ""),
        "turn ACS off and boot with iommu=pt; update the firmware and the driver");
  }

 private:
  void add(Severity severity, Topic topic, const SurveyLink& link, std::string evidence,
           std::string cure = "") {
    const Executor& executor = link.routes.front().executor;
    const std::string device = runs_on_gpu(executor.kind)   ? gpu_subject(executor.index)
                               : runs_on_nic(executor.kind) ? nic_subject(executor.index)
                                                            : "";
    const Finding finding{severity, topic, device, std::move(evidence), std::move(cure), executor.rank};
    // The many sound links of one GPU share one finding.
    if (severity != Severity::Ok || in_order_.emplace(finding.rank, device + finding.evidence).second)
      findings_.push_back(finding);
  }

  std::vector<Finding>& findings_;
  std::set<std::pair<int, std::string>> in_order_;
};

void add_missing_peer_access(const Cluster& cluster, std::vector<Finding>& findings) {
  for (int rank = 0; std::cmp_less(rank, cluster.size()); ++rank) {
    const std::vector<Gpu>& gpus = cluster[rank].gpus;
    for (size_t gpu = 0; gpu < gpus.size(); ++gpu) {
      const auto cut_off = std::ranges::count(gpus[gpu].links, false, &GpuLink::peer_access);
      if (cut_off == 0) continue;
      findings.push_back(
          {Severity::Advice, Topic::PeerWrites, gpu_subject(gpu),
           fmt::format("no peer access to {} other GPU(s), so their traffic goes through host memory",
                       cut_off),
           "many consumer cards have none; on others, look at the BAR size, ACS and the IOMMU", rank});
    }
  }
}

}  // namespace

void conclude_doctor(Assessment& run, std::span<const SurveyEntry> survey,
                     const std::optional<HealthLimits>& limits, const std::vector<Finding>& of_hosts,
                     const Cluster& cluster) {
  const HealthConclusion conclusion = conclude_health(run, survey, limits, of_hosts, cluster);
  std::vector<Finding>& findings = run.findings = of_hosts;
  findings.insert(findings.end(), conclusion.shared_links.begin(), conclusion.shared_links.end());
  findings.insert(findings.end(), conclusion.versions.begin(), conclusion.versions.end());
  for (Finding& finding : unequal_gpus(cluster)) findings.push_back(std::move(finding));
  LinkFindings of_links(findings);
  const std::vector<LinkHealth>& links = conclusion.links;
  std::map<int, LinkReasons> by_rank;
  for (size_t i = 0; i < links.size(); ++i) {
    const SurveyEntry& entry = survey[i];
    if (!entry.link.is_shown()) continue;
    of_links.add_copy(links[i]);
    if (entry.pingpong_test) of_links.add_pingpong(entry.link, run.tests.at(*entry.pingpong_test), links[i]);
    by_rank[entry.link.rank()].emplace_back(&entry.link, entry.link.flaw);
  }
  for (const auto& [rank, of_rank] : by_rank) {
    for (const std::string& line : links_by_reason(of_rank)) {
      findings.push_back({Severity::Problem, Topic::Bandwidth, "", line,
                          "see `nvidia-smi nvlink -s`, `amd-smi xgmi` or `ibv_devinfo`, and the kernel's log",
                          rank});
    }
  }
  add_missing_peer_access(cluster, findings);
  for (const Finding& finding : findings) {
    if (finding.severity == Severity::Problem && finding.topic != Topic::Bandwidth &&
        !is_about_counters(finding.topic))
      name_suspect_for(run, finding, cluster);
  }
  run.passed =
      run.suspects.empty() && std::ranges::count(findings, Severity::Problem, &Finding::severity) == 0;
}

}  // namespace xferbench
