#include "tests/cases/modelled_check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/units.hpp"
#include "presets/registry.hpp"
#include "render/text/render_text.hpp"
#include "tests/emulated/modelled_times.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/paths.hpp"
#include "topology/machine_json.hpp"

namespace xferbench {

void ModelledChecker::build() {
  const PresetInfo& info = *find_preset(name_);
  preset_ = info.make();
  if (!limit_file_.empty()) assign(*find_setting(preset_->settings(), "XFERBENCH_LIMITS"), limit_file_);
  experiment_ = prepare(info, *preset_, {cluster_, settings_, std::nullopt, repository_folder() / "configs"});
  run_ = {};
}

ModelledCheck ModelledChecker::run(const std::vector<std::string>& plants, std::uint64_t seed) {
  if (!preset_ || run_.tests.size() > experiment_.tests.size()) build();
  EmulatorOptions options{.seed = seed};
  for (const std::string& plant : plants) options.plants.push_back(parse_plant(plant));
  ModelledTimes times(cluster_, options);
  size_t number = 0;
  double seconds = 0;
  const auto measure = [&](const PresetTest& test) {
    std::vector<EntryResult> entries;
    for (const double ms : times.iteration_ms(test.spec, 0))
      entries.push_back(
          {.samples_ms = {ms * seeded_noise(options, fmt::format("{} {}", number, entries.size()))}});
    const RunSettings run = settings_for(test, settings_).run;
    seconds += (run.warmups + run.iterations) *
               std::ranges::max(entries, {}, &EntryResult::samples_ms).samples_ms[0] / 1000;
    if (number++ == run_.tests.size()) {
      run_.tests.push_back(judge_test({.test = test.spec, .entries = std::move(entries)}, cluster_));
      run_.tests.back().label = test.label;
      return;
    }
    JudgedTest& judged = run_.tests[number - 1];
    judged.entries = std::move(entries);
    for (const auto& [entry, transfer] : entries_of<Transfer>(test.spec))
      judged.verdicts[entry].figure = gbps(transfer.bytes, judged.entries[entry].samples_ms[0]);
  };
  std::ranges::for_each(experiment_.tests, measure);
  for (auto batch = experiment_.follow_up(run_.tests); !batch.empty();
       batch = experiment_.follow_up(run_.tests))
    std::ranges::for_each(batch, measure);

  experiment_.assess(run_, std::vector<Finding>());
  ModelledCheck outcome{.passed = run_.passed,
                        .text = render_text(experiment_.view(run_.tests)),
                        .tests = number,
                        .seconds = seconds};
  for (const Finding& finding : run_.findings) {
    if (finding.severity == Severity::Problem) outcome.accused.push_back(finding.subject);
  }
  for (const Suspect& suspect : run_.suspects) {
    outcome.suspects.push_back(fmt::format("{} {}", suspect.part, name_of(suspect.direction)));
    outcome.suspects.insert(outcome.suspects.end(), suspect.alternatives.begin(), suspect.alternatives.end());
  }
  return outcome;
}

ModelledCheck run_modelled(const Cluster& cluster, const std::vector<std::string>& plants, std::uint64_t seed,
                           const std::string& preset) {
  return ModelledChecker(cluster, preset).run(plants, seed);
}

Cluster case_cluster(const std::string& machine, int ranks) {
  const Cluster machines = load_machines(case_machine_path(machine));
  Cluster cluster;
  for (int rank = 0; rank < ranks; ++rank) {
    Machine& host = cluster.emplace_back(machines[rank % machines.size()]);
    host.hostname = host.host_id = fmt::format("host{}", rank);
  }
  return cluster;
}

Machine with_gpus(Machine machine, const std::vector<int>& chosen) {
  std::vector<Gpu> gpus;
  for (const int index : chosen) {
    Gpu& gpu = gpus.emplace_back(machine.gpus.at(index));
    gpu.links.clear();
    for (const int peer : chosen) gpu.links.push_back(machine.gpus[index].links.at(peer));
  }
  machine.gpus = gpus;
  return machine;
}

}  // namespace xferbench
