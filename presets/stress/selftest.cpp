#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <utility>

#include "base/error.hpp"
#include "base/units.hpp"
#include "plan/check.hpp"
#include "plan/reach.hpp"
#include "presets/collectives/members.hpp"
#include "presets/copies/copy_ways.hpp"
#include "presets/preset.hpp"
#include "presets/shapes/readings.hpp"
#include "presets/shapes/tables.hpp"
#include "presets/storage/storage_routes.hpp"
#include "settings/setting_names.hpp"
#include "topology/nic_role.hpp"
#include "topology/storage/drive_facts.hpp"

namespace xferbench {
namespace {

struct PlantedFault {
  Fault fault;
  FailureKind diagnosis;
};

constexpr std::array<PlantedFault, 11> kPlantedFaults = {{
    {Fault::Skip, FailureKind::NeverWritten},
    {Fault::SkipAfterWarmup, FailureKind::NeverWritten},
    {Fault::SelfCopy, FailureKind::NeverWritten},
    {Fault::Short, FailureKind::NeverWritten},
    {Fault::Overrun, FailureKind::OutOfBounds},
    {Fault::Underrun, FailureKind::OutOfBounds},
    {Fault::BitFlip, FailureKind::FlippedBits},
    {Fault::Swap, FailureKind::ForeignData},
    {Fault::Shift, FailureKind::ForeignData},
    {Fault::ShortRead, FailureKind::WrongChecksum},
    {Fault::DropPong, FailureKind::Stall},
}};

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

class SelfTest final : public Preset {
 public:
  void set_defaults(Settings& settings) const override {
    settings.run.iterations = 3;
    settings.run.warmups = 1;
  }

  Experiment build(const PresetInput& input) override {
    if (input.settings.run.inject != Fault::None)
      throw InputError("selftest plants every fault itself; leave out --inject");
    Experiment experiment{.show_peaks = false, .failures_expected = true};
    for (int rank = 0; rank < std::ssize(input.cluster); ++rank) {
      for (const Executor& subject : selftest_subjects(input.cluster, rank))
        add_subject(subject, input, experiment.tests);
      for (const auto& [name, copy] : copies_in_pieces(input.cluster, rank, input.bytes))
        add_copy_in_pieces(name, copy, input, experiment.tests);
      add_storage(rank, input, experiment.tests);
    }
    add_library(input, experiment.tests);
    // A library that cannot even run its control would cost a deadline for each trial. Its row is the last.
    experiment.ends_run = [](const JudgedTest& test) {
      return collective_in(test.test) != nullptr && test.label.ends_with(" control") && !test.passed();
    };
    experiment.view = [this](Results results) { return view(results); };
    experiment.passed = [this](Results results) { return caught(results) == planted(results); };
    return experiment;
  }

 private:
  // Whatever else stands in a test's way is refused when the tests are checked, under the test's label.
  void add_subject(const Executor& subject, const PresetInput& input, std::vector<PresetTest>& tests) {
    const std::string name = to_text(subject, input.cluster.size() > 1);
    if (const auto reason = why_subject_is_absent(subject, input.cluster)) {
      skipped_[*reason].push_back(name);
      return;
    }
    const Memory memory = subject_memory(subject, input.cluster);
    for (size_t column = 0; column < kPlantedFaults.size(); ++column) {
      const Fault fault = kPlantedFaults[column].fault;
      const std::string label = fmt::format("{} {}", name, name_of(fault));
      if (!fault_applies(fault, traits_of(subject.kind))) continue;
      if (fault == Fault::DropPong && lacks_pingpong_cpus(subject, input.cluster[subject.rank])) {
        skipped_["a ping-pong needs two CPUs, and this process may use only one there"].push_back(label);
        continue;
      }
      add_trial(label, column, work_to_damage(subject, memory, fault, input.bytes), tests);
    }
    names_.push_back(name);
  }

  void add_storage(int rank, const PresetInput& input, std::vector<PresetTest>& tests) {
    const Cluster& cluster = input.cluster;
    const bool with_rank = cluster.size() > 1;
    std::vector<Memory> folders;
    for (int index = 0; index < std::max<int>(1, index_count(MemoryKind::Storage, cluster[rank])); ++index) {
      const Memory storage{MemoryKind::Storage, index, rank};
      std::optional<std::string> reason = why_unavailable(storage, cluster);
      if (!reason && drive_of(storage, cluster).is_users()) reason = "faults are planted only in folders";
      reason ? skipped_[*reason].push_back(to_text(storage, with_rank)) : folders.push_back(storage);
    }
    for (const Route& route : routes_to_try(folders, cluster)) {
      const std::string name = to_text(route, with_rank);
      for (size_t column = 0; column < kPlantedFaults.size(); ++column) {
        const Fault fault = kPlantedFaults[column].fault;
        if (fault == Fault::SelfCopy || !fault_applies(fault, traits_of(ExecutorKind::File))) continue;
        const std::vector<Entry> entries(fault == Fault::Swap ? 2 : 1, Transfer{route, input.bytes, 1});
        add_trial(fmt::format("{} {}", name, name_of(fault)), column, {entries}, tests);
      }
      names_.push_back(name);
    }
  }

  // One all-reduce over the GPUs of all ranks.
  void add_library(const PresetInput& input, std::vector<PresetTest>& tests) {
    const std::vector<Executor> members = collective_members(input.cluster);
    if (members.size() < 2) return;
    const TestSpec spec = {{Probe{collective_of(CollectiveKind::AllReduce, members, input.bytes)}}};
    const std::string name(name_of(CollectiveKind::AllReduce));
    if (const auto reason = why_no_library(members, input.cluster)) {
      skipped_[*reason].push_back(name);
      return;
    }
    for (size_t column = 0; column < kPlantedFaults.size(); ++column) {
      const Fault fault = kPlantedFaults[column].fault;
      if (applies_to_collectives(fault))
        add_trial(fmt::format("{} {}", name, name_of(fault)), column, spec, tests);
    }
    names_.push_back(name);
  }

  void add_copy_in_pieces(const std::string& name, const Transfer& copy, const PresetInput& input,
                          std::vector<PresetTest>& tests) {
    for (const auto& reason : {why_unavailable(copy.route.executor, input.cluster),
                               why_unavailable(copy.route.sources.front(), input.cluster),
                               why_settings_bar_pieces(copy, input.settings)}) {
      if (reason) return skipped_[*reason].push_back(name);
    }
    for (size_t column = 0; column < kPlantedFaults.size(); ++column) {
      const Fault fault = kPlantedFaults[column].fault;
      if (!fault_applies(fault, traits_of(ExecutorKind::Dma))) continue;
      const TestSpec spec = {std::vector<Entry>(fault == Fault::Swap ? 2 : 1, copy)};
      add_trial(fmt::format("{} {}", name, name_of(fault)), column, spec, tests);
    }
    names_.push_back(name);
  }

  // For the subject whose name comes next.
  void add_trial(const std::string& label, size_t column, const TestSpec& spec,
                 std::vector<PresetTest>& tests) {
    trials_.push_back({names_.size(), column});
    tests.push_back({label + " control", spec});
    tests.push_back({label, spec, [fault = kPlantedFaults[column].fault](Settings& settings) {
                       settings.run.inject = fault;
                       // A dropped pong ends only by timing out.
                       if (fault == Fault::DropPong)
                         settings.run.timeout_s = std::min(settings.run.timeout_s, 3.0);
                     }});
  }

  // Empty unless the machine could not give the trial's memory.
  [[nodiscard]] static std::string why_not_tried(size_t trial, Results results) {
    if (2 * trial + 1 >= results.size() || !results[2 * trial].passed()) return "";
    return results[2 * trial + (results[2 * trial].skipped() ? 0 : 1)].skip_reason;
  }

  [[nodiscard]] size_t planted(Results results) const {
    size_t count = 0;
    for (size_t trial = 0; trial < trials_.size(); ++trial)
      count += why_not_tried(trial, results).empty() ? 1 : 0;
    return count;
  }

  [[nodiscard]] Cell outcome_of(size_t trial, Results results) const {
    if (2 * trial < results.size() && !results[2 * trial].passed())
      return toned(text_cell("CONTROL"), Tone::Bad);
    if (2 * trial + 1 >= results.size()) return text_cell("?");
    if (!why_not_tried(trial, results).empty()) return missing_cell();
    const std::vector<Failure>& failures = results[2 * trial + 1].failures;
    if (failures.empty()) return toned(text_cell("MISSED"), Tone::Bad);
    // A pattern that the user chose may not tell where foreign data came from.
    const FailureKind expected = kPlantedFaults[trials_[trial].column].diagnosis;
    const bool named = std::ranges::any_of(failures, [&](const Failure& failure) {
      return failure.kind == expected ||
             (expected == FailureKind::ForeignData && failure.kind == FailureKind::WrongData);
    });
    return named ? toned(text_cell("caught"), Tone::Good) : toned(text_cell("MISNAMED"), Tone::Bad);
  }

  [[nodiscard]] size_t caught(Results results) const {
    size_t count = 0;
    for (size_t trial = 0; trial < trials_.size(); ++trial)
      count += outcome_of(trial, results).tone == Tone::Good ? 1 : 0;
    return count;
  }

  [[nodiscard]] Document view(Results results) const {
    std::vector<std::string> heads = {"Executor"};
    for (const PlantedFault& planted : kPlantedFaults) heads.emplace_back(name_of(planted.fault));
    Table table{.rows = {text_row(heads)}, .bars = {0, 1, heads.size()}};
    for (const std::string& name : names_) {
      table.rows.emplace_back(text_row({name}))
          .cells.resize(heads.size(), toned(text_cell("."), Tone::Muted));
    }
    Document details;
    auto skipped = skipped_;
    for (size_t trial = 0; trial < trials_.size(); ++trial) {
      const auto [row, column] = trials_[trial];
      const Cell outcome = outcome_of(trial, results);
      table.rows[row + 1].cells[column + 1] = outcome;
      if (const std::string reason = why_not_tried(trial, results);
          !reason.empty() && std::ranges::count(skipped[reason], names_[row]) == 0)
        skipped[reason].push_back(names_[row]);
      if (outcome.tone != Tone::Bad) continue;
      const TestResult& blamed = results[2 * trial + (results[2 * trial].passed() ? 1 : 0)];
      if (blamed.passed()) continue;
      details.emplace_back(
          Text{fmt::format("{} {}: {}", names_[row], heads[column + 1], blamed.failures.front().message),
               Tone::Bad});
    }
    for (const auto& [reason, names] : skipped) {
      details.emplace_back(Text{fmt::format("Skipped {}: {}", fmt::join(names, ", "), reason), Tone::Muted});
    }
    Document document = {
        Text{"Faults planted in each executor's work, each after a clean control run (. = does not apply)"},
        framed(table)};
    append(document, std::move(details));
    document.emplace_back(Text{
        fmt::format("{} of {} faults caught, with their controls clean", caught(results), planted(results)),
        caught(results) == planted(results) ? Tone::Good : Tone::Bad});
    return document;
  }

  std::vector<std::string> names_;  // of the subjects that are tested
  // Each trial's subject and fault. Test 2i is the control of trial i, and test 2i + 1 has the fault.
  std::vector<Place> trials_;
  std::map<std::string, std::vector<std::string>> skipped_;  // by reason
};

}  // namespace

PresetInfo selftest_preset() {
  return {.name = "selftest",
          .description = "Prove that validation catches every planted fault",
          .echo_title = "Selftest",
          .needs = {.ranks = RankNeed::Any},
          .default_bytes = 64 * kKiB + 12,  // no multiple of any vector or tile
          .echo_general = false,
          .uses_collectives = true,
          .make = make_preset<SelfTest>};
}

}  // namespace xferbench
