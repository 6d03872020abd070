#include "presets/stress/selftest_trials.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "plan/check.hpp"
#include "plan/reach.hpp"
#include "presets/collectives/members.hpp"
#include "presets/copies/copy_ways.hpp"
#include "presets/storage/storage_routes.hpp"
#include "settings/setting_names.hpp"
#include "topology/nic_role.hpp"
#include "topology/storage/drive_facts.hpp"

namespace xferbench {
namespace {

// Every kind of executor on each of its devices, with the NICs last. A kind that has no device still gets
// index 0, so that its absence is reported.
std::vector<Executor> selftest_subjects(const Cluster& cluster, int rank) {
  std::vector<Executor> subjects;
  for (const ExecutorTraits& traits : all_executor_traits()) {
    if (traits.indexed_by != traits.runs_on) continue;  // another name for an executor that has its own row
    if (traits.family == JobFamily::Storage) continue;  // it is tested with each storage path
    for (int index = 0; index < std::max(1, index_count(traits.kind, cluster[rank])); ++index) {
      Executor& executor = subjects.emplace_back(executor_of(traits.kind, index, rank));
      if (traits.sub_index == SubIndex::FarDevice) executor.sub_index = index;
    }
  }
  std::ranges::sort(subjects, {}, [](const Executor& one) { return std::pair(runs_on_nic(one.kind), one); });
  return subjects;
}

std::optional<std::string> why_subject_is_absent(const Executor& executor, const Cluster& cluster) {
  if (auto reason = why_unavailable(executor, cluster)) return reason;
  if (!runs_on_nic(executor.kind)) return std::nullopt;
  const Nic& nic = cluster[executor.rank].nics[executor.index];
  if (const auto reason = why_nic_carries_no_traffic(cluster[executor.rank], executor.index))
    return fmt::format("{} {}", nic.name, *reason);
  return nic.active ? std::nullopt : std::optional(fmt::format("the port of {} is down", nic.name));
}

// The memory on the executor's GPU or node. A node may have none, and then another node's serves.
Memory subject_memory(const Executor& executor, const Cluster& cluster) {
  if (runs_on_gpu(executor.kind)) return {MemoryKind::Gpu, executor.index, executor.rank};
  const Machine& machine = cluster[executor.rank];
  Memory memory = {MemoryKind::Unpinned, executor.index, executor.rank};
  if (runs_on_nic(executor.kind)) memory.index = machine.nics[executor.index].place.node;
  for (int node = 0; why_unavailable(memory, cluster) && node < std::ssize(machine.nodes); ++node) {
    memory.index = node;
  }
  return memory;
}

// Every executor copies. Only some can read without a destination, or play a ping-pong.
bool fault_applies(Fault fault, const ExecutorTraits& traits) {
  if (fault == Fault::ShortRead) return traits.operands == Operands::Any;
  return fault != Fault::DropPong || traits.plays_pingpong;
}

// Off a GPU, each half of a ping-pong needs a CPU: one of its node's, or for a NIC one of any node's.
bool lacks_pingpong_cpus(const Executor& executor, const Machine& machine) {
  size_t cpus = 0;
  for (int node = 0; node < std::ssize(machine.nodes); ++node) {
    if (!runs_on_cpu(executor.kind) || node == executor.index) cpus += machine.nodes[node].cpus.size();
  }
  return !runs_on_gpu(executor.kind) && cpus < 2;
}

TestSpec work_to_damage(const Executor& executor, const Memory& memory, Fault fault, std::uint64_t bytes) {
  constexpr int kLaps = 20;
  const Route write = {{}, executor, {memory}};
  const Route copy = {{memory}, executor, {memory}};
  if (fault == Fault::DropPong) return {{PingPong{write, write, kLaps}}};
  if (fault == Fault::ShortRead) return {{Transfer{{{memory}, executor, {}}, bytes, 2}}};
  if (fault == Fault::Swap) return {{Transfer{copy, bytes, 1}, Transfer{copy, bytes, 1}}};
  return {{Transfer{copy, bytes, 2}}};
}

class TrialPlanner {
 public:
  SelftestTrials plan(const PresetInput& input, std::vector<PresetTest>& tests) && {
    for (int rank = 0; rank < std::ssize(input.cluster); ++rank) {
      for (const Executor& subject : selftest_subjects(input.cluster, rank))
        add_subject(subject, input, tests);
      for (const auto& [name, copy] : copies_in_pieces(input.cluster, rank, input.bytes))
        add_copy_in_pieces(name, copy, input, tests);
      add_storage(rank, input, tests);
    }
    add_library(input, tests);
    return std::move(trials_);
  }

 private:
  // Whatever else stands in a test's way is refused when the tests are checked, under the test's label.
  void add_subject(const Executor& subject, const PresetInput& input, std::vector<PresetTest>& tests) {
    const std::string name = to_text(subject, input.cluster.size() > 1);
    if (const auto reason = why_subject_is_absent(subject, input.cluster)) {
      trials_.skipped[*reason].push_back(name);
      return;
    }
    const Memory memory = subject_memory(subject, input.cluster);
    for (size_t column = 0; column < kPlantedFaults.size(); ++column) {
      const Fault fault = kPlantedFaults[column].fault;
      const std::string label = fmt::format("{} {}", name, name_of(fault));
      if (!fault_applies(fault, traits_of(subject.kind))) continue;
      if (fault == Fault::DropPong && lacks_pingpong_cpus(subject, input.cluster[subject.rank])) {
        trials_.skipped["a ping-pong needs two CPUs, and this process may use only one there"].push_back(
            label);
        continue;
      }
      add_trial(label, column, work_to_damage(subject, memory, fault, input.bytes), tests);
    }
    trials_.names.push_back(name);
  }

  void add_storage(int rank, const PresetInput& input, std::vector<PresetTest>& tests) {
    const Cluster& cluster = input.cluster;
    const bool with_rank = cluster.size() > 1;
    std::vector<Memory> folders;
    for (int index = 0; index < std::max<int>(1, index_count(MemoryKind::Storage, cluster[rank])); ++index) {
      const Memory storage{MemoryKind::Storage, index, rank};
      std::optional<std::string> reason = why_unavailable(storage, cluster);
      if (!reason && drive_of(storage, cluster).is_users()) reason = "faults are planted only in folders";
      reason ? trials_.skipped[*reason].push_back(to_text(storage, with_rank)) : folders.push_back(storage);
    }
    for (const Route& route : routes_to_try(folders, cluster)) {
      const std::string name = to_text(route, with_rank);
      for (size_t column = 0; column < kPlantedFaults.size(); ++column) {
        const Fault fault = kPlantedFaults[column].fault;
        if (fault == Fault::SelfCopy || !fault_applies(fault, traits_of(ExecutorKind::File))) continue;
        const std::vector<Entry> entries(fault == Fault::Swap ? 2 : 1, Transfer{route, input.bytes, 1});
        add_trial(fmt::format("{} {}", name, name_of(fault)), column, {entries}, tests);
      }
      trials_.names.push_back(name);
    }
  }

  // One all-reduce over the GPUs of all ranks.
  void add_library(const PresetInput& input, std::vector<PresetTest>& tests) {
    const std::vector<Executor> members = collective_members(input.cluster);
    if (members.size() < 2) return;
    const TestSpec spec = {{Probe{collective_of(CollectiveKind::AllReduce, members, input.bytes)}}};
    const std::string name(name_of(CollectiveKind::AllReduce));
    if (const auto reason = why_no_library(members, input.cluster)) {
      trials_.skipped[*reason].push_back(name);
      return;
    }
    for (size_t column = 0; column < kPlantedFaults.size(); ++column) {
      const Fault fault = kPlantedFaults[column].fault;
      if (applies_to_collectives(fault))
        add_trial(fmt::format("{} {}", name, name_of(fault)), column, spec, tests);
    }
    trials_.names.push_back(name);
  }

  void add_copy_in_pieces(const std::string& name, const Transfer& copy, const PresetInput& input,
                          std::vector<PresetTest>& tests) {
    for (const auto& reason : {why_unavailable(copy.route.executor, input.cluster),
                               why_unavailable(copy.route.sources.front(), input.cluster),
                               why_settings_bar_pieces(copy, input.settings)}) {
      if (reason) return trials_.skipped[*reason].push_back(name);
    }
    for (size_t column = 0; column < kPlantedFaults.size(); ++column) {
      const Fault fault = kPlantedFaults[column].fault;
      if (!fault_applies(fault, traits_of(ExecutorKind::Dma))) continue;
      const TestSpec spec = {std::vector<Entry>(fault == Fault::Swap ? 2 : 1, copy)};
      add_trial(fmt::format("{} {}", name, name_of(fault)), column, spec, tests);
    }
    trials_.names.push_back(name);
  }

  // For the subject whose name comes next.
  void add_trial(const std::string& label, size_t column, const TestSpec& spec,
                 std::vector<PresetTest>& tests) {
    trials_.places.push_back({trials_.names.size(), column});
    tests.push_back({label + " control", spec});
    tests.push_back({label, spec, [fault = kPlantedFaults[column].fault](Settings& settings) {
                       settings.run.inject = fault;
                       // A dropped pong ends only by timing out.
                       if (fault == Fault::DropPong)
                         settings.run.timeout_s = std::min(settings.run.timeout_s, 3.0);
                     }});
  }

  SelftestTrials trials_;
};

}  // namespace

SelftestTrials plan_selftest(const PresetInput& input, std::vector<PresetTest>& tests) {
  return TrialPlanner().plan(input, tests);
}

}  // namespace xferbench
