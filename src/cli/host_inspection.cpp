#include "cli/host_inspection.hpp"

#include <optional>
#include <string>
#include <utility>

#include "assess/counters/counter_findings.hpp"
#include "assess/host/diagnosis.hpp"
#include "assess/suspects/suspect_words.hpp"
#include "cli/environment.hpp"
#include "ranks/wire.hpp"
#include "topology/absent_machine.hpp"
#include "topology/nic_route.hpp"
#include "topology/path.hpp"

namespace xferbench {
namespace {

Load load_on_rank(const TestSpec& test, const Cluster& cluster, int rank) {
  Load load;
  for (const auto& [number, transfer] : entries_of<Transfer>(test)) {
    const bool over_pcie = crosses_pcie(transfer.route, cluster);
    for (const std::vector<Memory>* memories : {&transfer.route.sources, &transfer.route.destinations}) {
      for (const Memory& memory : *memories) {
        if (memory.rank != rank || !is_gpu_memory(memory.kind)) continue;
        load.gpus.insert(memory.index);
        if (over_pcie) load.gpu_links.insert(memory.index);
      }
    }
  }
  return load;
}

void add_used_nics(std::set<int>& nics, const TestSpec& test, const Cluster& cluster, int rank) {
  for (const auto& [number, transfer] : entries_of<Transfer>(test)) {
    const Route& route = transfer.route;
    if (!runs_on_nic(route.executor.kind) || (route.executor.rank != rank && far_memory(route).rank != rank))
      continue;
    const NicRoute ends = nic_route(route, cluster);
    for (const NicEnd& end : {ends.posting, ends.far}) {
      if (end.rank == rank) nics.insert(end.nic);
    }
  }
}

// How many GPUs the *_VISIBLE_DEVICES variables name. The shortest list counts, but an empty one (-1)
// counts only alone, because users set it to hide the other vendor's GPUs.
std::optional<size_t> gpus_chosen_by_user() {
  std::optional<size_t> chosen;
  for (const char* runtime : {"CUDA", "HIP", "ROCR", "NVIDIA", "AMD"}) {  // the last two are for containers
    const std::optional<std::string> list = environment_variable(std::string(runtime) + "_VISIBLE_DEVICES");
    if (!list || *list == "all" || *list == "void") continue;
    const bool none = list->starts_with('-') || *list == "none";
    const size_t count = none ? 0 : split_list(*list).size();
    if (chosen.value_or(0) == 0 || (count > 0 && count < *chosen)) chosen = count;
  }
  return chosen;
}

}  // namespace

void serialize(auto& archive, Finding& finding) {
  archive(finding.severity, finding.topic, finding.subject, finding.evidence, finding.cure, finding.rank,
          finding.of_one_host);
}

void serialize(auto& archive, HostReport& report) { archive(report.findings, report.counters); }

HostInspection::HostInspection(Session& session)
    : session_(session),
      watch_(session.cluster.at(session.communicator->rank()), session.platform.system_root,
             [runtime = session.gpus.runtime.get()](int gpu) { return runtime->condition(gpu); }),
      monitor_(session.cluster.at(session.communicator->rank()), session.communicator->rank(),
               session.platform.system_root, session.gpus.runtime.get(), session.settings.nic.port) {}

void HostInspection::around(const TestSpec& test, bool watched, const std::function<void()>& run) {
  const int rank = session_.communicator->rank();
  add_used_nics(used_nics_, test, session_.cluster, rank);
  watched ? watch_.during(load_on_rank(test, session_.cluster, rank), run) : run();
}

HostReport HostInspection::own_report() {
  const int rank = session_.communicator->rank();
  const Machine& machine = session_.cluster.at(rank);
  const CounterReadings last_counters = monitor_.counters();
  std::vector<CounterChange> counters =
      judge_counters(first_counters_, last_counters, ms_between(started_, Clock::now()) / 1000);
  excuse_unused_nics(counters, used_nics_);

  const HostState state = watch_.state();
  std::vector<Finding> found = gpu_census(machine, state, gpus_chosen_by_user());
  for (Finding& finding : diagnose(machine, state)) found.push_back(std::move(finding));
  for (Finding& finding : counter_findings(machine, counters)) found.push_back(std::move(finding));
  for (Finding& finding : found) finding.rank = rank;
  return {std::move(found), counters_to_keep(std::move(counters), session_.cluster.size())};
}

HostReport HostInspection::report() {
  Communicator& communicator = *session_.communicator;
  const Messages by_rank = communicator.gather(pack(own_report()));
  HostReport all;
  for (int rank = 0; rank < std::ssize(by_rank); ++rank) {
    if (communicator.has_lost(rank)) {
      all.findings.push_back(is_absent(session_.cluster.at(rank)) ? absence_of_rank(rank)
                                                                  : loss_of_rank(rank));
      continue;
    }
    const auto [findings, counters] = unpack<HostReport>(by_rank[rank]);
    all.findings.insert(all.findings.end(), findings.begin(), findings.end());
    all.counters.insert(all.counters.end(), counters.begin(), counters.end());
  }
  return all;
}

}  // namespace xferbench
