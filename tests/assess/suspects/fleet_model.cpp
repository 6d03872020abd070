#include "tests/assess/suspects/fleet_model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <random>
#include <utility>

#include "presets/registry.hpp"
#include "render/text/render_text.hpp"
#include "render/text/suspect_report.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/paths.hpp"

namespace xferbench {
namespace {

// One thing that a transfer passes, and what it gives when sound.
struct ModelHop {
  FleetPiece piece;
  int host;
  int index;
  bool inward;
  double gbps;
  int other = 0;
};

class FleetModel {
 public:
  FleetModel(const FleetShape& shape, const std::vector<FleetFault>& faults, std::uint64_t seed)
      : shape_(shape), faults_(faults), seed_(seed), random_(seed) {}

  TestResult run(const TestSpec& test, size_t number, bool in_survey) {
    TestResult result{.test = test};
    std::vector<std::vector<ModelHop>> paths;
    std::map<SharedHop, Users> shared;
    for (const auto& [entry, transfer] : entries_of<Transfer>(test)) {
      std::vector<ModelHop>& path = paths.emplace_back(path_for(transfer.route, is_both_ways(test, entry)));
      for (ModelHop& hop : path) hop.gbps *= share_of(hop, transfer.route, entry, number, result.failures);
      const double alone = std::ranges::min(path, {}, &ModelHop::gbps).gbps;
      for (const ModelHop& hop : path) {
        if (is_shared(hop)) shared[channel_of(hop)].emplace_back(alone, hop.gbps);
      }
    }
    if (!result.passed()) return result;
    std::map<SharedHop, double> fair_gbps;
    for (auto& [channel, users] : shared) fair_gbps[channel] = fair_rate(users);
    for (size_t entry = 0; entry < paths.size(); ++entry) {
      double gbps = 1e9;
      for (const ModelHop& hop : paths[entry])
        gbps = std::min({gbps, hop.gbps, is_shared(hop) ? fair_gbps[channel_of(hop)] : gbps});
      const auto bytes = static_cast<double>(entry_at<Transfer>(test, entry).bytes);
      result.entries.push_back({.samples_ms = {bytes / 1e6 / (gbps * noise(in_survey))}});
    }
    result.entries.resize(test.entries.size(), {.samples_ms = {1}});  // ping-pongs
    return result;
  }

 private:
  using SharedHop = std::array<int, 4>;
  using Users =
      std::vector<std::pair<double, double>>;  // what each would give alone, and what the channel gives it

  // What the users get that the channel holds back. The slower ones leave them the rest.
  static double fair_rate(Users& users) {
    std::ranges::sort(users);
    double time_left = 1;
    double time_for_a_gb = 0;
    for (const auto& [alone, channel] : users) time_for_a_gb += 1 / channel;
    for (const auto& [alone, channel] : users) {
      if (alone * time_for_a_gb > time_left) return time_left / time_for_a_gb;
      time_left -= alone / channel;
      time_for_a_gb -= 1 / channel;
    }
    return users.back().first;
  }

  static bool is_shared(const ModelHop& hop) {
    return hop.piece == FleetPiece::Memory || hop.piece == FleetPiece::Uplink;
  }
  static SharedHop channel_of(const ModelHop& hop) {
    return {static_cast<int>(hop.piece), hop.host, hop.index,
            hop.piece == FleetPiece::Uplink && hop.inward ? 1 : 0};
  }

  static bool is_loopback(const Route& route) {
    return runs_on_nic(route.executor.kind) && route.sources[0].rank == route.destinations[0].rank &&
           route.executor.sub_index == route.executor.index;
  }

  static bool is_both_ways(const TestSpec& test, size_t entry) {
    const auto is_twin = [&](size_t other) {
      return other < test.entries.size() &&
             entry_at<Transfer>(test, other).route.executor == entry_at<Transfer>(test, entry).route.executor;
    };
    return is_twin(entry - 1) || is_twin(entry + 1);
  }

  // Figures scatter by 1.5%. In the survey, one in 200 is also disturbed by up to a half.
  double noise(bool in_survey) {
    std::uniform_real_distribution<double> fraction;
    const double disturbance = in_survey && fraction(random_) < 0.005 ? 0.5 * fraction(random_) : 0;
    return (1 - 0.015 * fraction(random_)) * (1 - disturbance);
  }

  void add_memory(std::vector<ModelHop>& path, const Memory& memory, bool inward) const {
    if (is_gpu_memory(memory.kind)) {
      path.push_back({FleetPiece::Memory, memory.rank, memory.index, inward, shape_.mesh ? 4600.0 : 3000.0});
    } else {
      path.push_back({FleetPiece::Node, memory.rank, memory.index, inward, 56});
    }
  }

  void add_network(std::vector<ModelHop>& path, const Route& route) const {
    constexpr double kNicGbps = 49.2;
    const double own_gbps = is_loopback(route) ? 53 : kNicGbps;
    const std::array<std::pair<Memory, int>, 2> ends = {
        {{route.sources[0], route.executor.index}, {route.destinations[0], *route.executor.sub_index}}};
    for (const bool inward : {false, true}) {
      const auto& [memory, nic] = ends.at(inward ? 1 : 0);
      path.push_back({FleetPiece::Nic, memory.rank, nic, inward, own_gbps});
      const bool is_beside = is_gpu_memory(memory.kind) && memory.index == nic;
      if (!is_beside) path.push_back({FleetPiece::Switch, memory.rank, nic, !inward, 54});
      if (is_gpu_memory(memory.kind)) {
        path.push_back({FleetPiece::GpuDirect, memory.rank, nic, inward, own_gbps * (is_beside ? 1 : 0.6)});
        path.push_back({FleetPiece::HostLink, memory.rank, memory.index, inward, 54});
        if (!is_beside) path.push_back({FleetPiece::Switch, memory.rank, memory.index, inward, 54});
      }
      for (const FleetFault& fault : faults_) {
        const auto is_behind = [&](int host) { return host >= fault.host && host <= fault.index; };
        if (fault.piece == FleetPiece::Uplink && fault.rail.value_or(nic) == nic && is_behind(memory.rank) &&
            !is_behind(ends.at(inward ? 0 : 1).first.rank))
          path.push_back(
              {FleetPiece::Uplink, fault.host, nic, inward, kNicGbps * (fault.index - fault.host + 1)});
      }
    }
  }

  void add_between_gpus(std::vector<ModelHop>& path, int host, int from, int to, bool reads) const {
    const double gbps = shape_.mesh ? 49 : 372;
    path.push_back({FleetPiece::Fabric, host, from, false, gbps});
    path.push_back({FleetPiece::Fabric, host, to, true, gbps});
    path.push_back({FleetPiece::DirectLink, host, std::min(from, to), to < from, gbps, std::max(from, to)});
    if (!reads) return;
    path.push_back({FleetPiece::PeerReads, host, from, false, gbps});
    path.push_back({FleetPiece::PeerReads, host, to, true, gbps});
  }

  [[nodiscard]] std::vector<ModelHop> path_for(const Route& route, bool both_ways) const {
    std::vector<ModelHop> path;
    const Executor& executor = route.executor;
    for (const bool inward : {false, true}) {
      for (const Memory& memory : inward ? route.destinations : route.sources) {
        add_memory(path, memory, inward);
        if (runs_on_nic(executor.kind) || runs_on_cpu(executor.kind)) continue;
        if (!is_gpu_memory(memory.kind)) {
          path.push_back({FleetPiece::HostLink, executor.rank, executor.index, !inward,
                          both_ways                    ? 49.0
                          : runs_as_dma(executor.kind) ? 55.5
                                                       : 51});
          path.push_back(path.back());
          path.back().piece = FleetPiece::Switch;
        } else if (memory.index != executor.index) {
          add_between_gpus(path, executor.rank, inward ? executor.index : memory.index,
                           inward ? memory.index : executor.index, !inward);
        }
      }
    }
    if (runs_on_nic(executor.kind)) add_network(path, route);
    return path;
  }

  static bool lies_on(const FleetFault& fault, const ModelHop& hop) {
    const bool of_gpu = hop.piece <= FleetPiece::Fabric;
    switch (fault.piece) {
      case FleetPiece::Rail:
        return hop.piece == FleetPiece::Nic && hop.index == fault.index;
      case FleetPiece::Host:  // a direction is that of its NICs
        return hop.host == fault.host &&
               (hop.piece == FleetPiece::Nic || (of_gpu && fault.direction() == "both"));
      case FleetPiece::Gpu:
        return of_gpu && hop.host == fault.host && hop.index == fault.index;
      case FleetPiece::Uplink:
        return hop.piece == fault.piece && hop.host == fault.host;
      default:
        return hop.piece == fault.piece && hop.host == fault.host && hop.index == fault.index &&
               hop.other == fault.other;
    }
  }

  // As in a real run, a rank reports only its first broken transfer, and does not know which it was.
  static void report(std::vector<Failure>& failures, const Failure& failure) {
    const auto is_same = [&](const Failure& other) {
      return other.kind == failure.kind && other.rank == failure.rank;
    };
    if (std::ranges::none_of(failures, is_same)) failures.push_back(failure);
  }

  // Sound siblings differ by up to 1.5%.
  double share_of(const ModelHop& hop, const Route& route, size_t entry, size_t test,
                  std::vector<Failure>& failures) const {
    std::uint64_t key = seed_;
    for (const int number : {static_cast<int>(hop.piece), hop.host, hop.index, hop.other})
      key = (key + number + (key >> 29)) * 0x9E3779B97F4A7C15ULL;
    double share = 1;
    for (const FleetFault& fault : faults_) {
      if (!lies_on(fault, hop) || (fault.in_cable && is_loopback(route))) continue;
      if (fault.effect == FleetEffect::Dead) report(failures, {.rank = route.executor.rank});
      if (fault.effect == FleetEffect::Corrupt)
        report(failures, {FailureKind::FlippedBits, entry, "", hop.host});
      if (fault.effect == FleetEffect::Lost && test >= static_cast<size_t>(fault.other))
        report(failures, {FailureKind::LostRank, {}, "", fault.host});
      if (fault.effect == FleetEffect::Slow ||
          fault.effect == (hop.inward ? FleetEffect::SlowIn : FleetEffect::SlowOut))
        share = std::min(share, fault.share);
    }
    if (hop.piece == FleetPiece::Nic && !shape_.rails_are_joined &&
        route.executor.sub_index != route.executor.index)
      report(failures, {.rank = route.executor.rank});
    return share * (1 - 0.015 * static_cast<double>(key >> 40) / 0x1p24);
  }

  FleetShape shape_;
  const std::vector<FleetFault>& faults_;
  std::uint64_t seed_;
  std::mt19937_64 random_;
};

}  // namespace

std::string FleetFault::part() const {
  constexpr std::array kNames = {"R{0}/gpu{1}/memory",
                                 "R{0}/gpu{1}/hostlink",
                                 "R{0}/gpu{1}/fabric",
                                 "R{0}/gpu{1}-gpu{2}",
                                 "R{0}/gpu{1}",
                                 "R{0}/gpu{1}/peer-reads",
                                 "R{0}/nic{1}",
                                 "R{0}/nic{1}/gpudirect",
                                 "R{0}/numa{1}",
                                 "R{0}",
                                 "rail{1}",
                                 "R{0}-R{1}/uplink",
                                 "R{0}/switch{1}"};
  return fmt::format(fmt::runtime(kNames.at(static_cast<size_t>(piece))), host, index, other);
}

std::string FleetFault::direction() const {
  return effect == FleetEffect::SlowIn ? "in" : effect == FleetEffect::SlowOut ? "out" : "both";
}

Cluster fleet_of(const FleetShape& shape) {
  static const std::array<Machine, 2> whole = {shipped_machine("h100-8"), shipped_machine("mi300x-8")};
  Machine machine = whole.at(shape.mesh ? 1 : 0);
  machine.gpus.resize(shape.gpus);
  machine.nics.resize(shape.nics);
  for (Gpu& gpu : machine.gpus) {
    gpu.links.resize(shape.gpus);
    std::erase_if(gpu.nearest_nics, [&](int nic) { return nic >= shape.nics; });
  }
  for (int gpu = 0; gpu < shape.gpus; ++gpu)
    machine.gpus[gpu].pci_address = machine.gpus[gpu - gpu % shape.partitions].pci_address;
  return make_cluster(machine, shape.hosts);
}

FleetCheck check_fleet(const FleetShape& shape, const std::vector<FleetFault>& faults, std::uint64_t seed,
                       const std::string& preset, const std::string& limits) {
  const Cluster cluster = fleet_of(shape);
  const PresetInfo& info = *find_preset(preset);
  const std::unique_ptr<Preset> product = info.make();
  assign(*find_setting(product->settings(), "XFERBENCH_LIMITS"), limits);
  Settings settings;
  const Experiment experiment =
      prepare(info, *product, {cluster, settings, std::nullopt, repository_folder() / "configs"});
  FleetModel model(shape, faults, seed);
  FleetCheck check{.surveyed = experiment.tests.size()};
  std::vector<JudgedTest>& tests = check.run.tests;
  for (auto batch = experiment.tests; !batch.empty(); check.batches += batch.empty() ? 0 : 1) {
    for (const PresetTest& test : batch) {
      tests.push_back(judge_test(model.run(test.spec, tests.size(), check.batches == 0), cluster));
      tests.back().label = test.label;
    }
    batch = experiment.follow_up(tests);
  }
  check.run.passed = std::ranges::all_of(tests, &JudgedTest::passed);
  experiment.assess(check.run, std::vector<Finding>());
  check.text = render_text(experiment.view(tests)) + render_text(suspect_report(check.run.suspects));
  return check;
}

std::vector<std::string> suspects_in(const FleetCheck& check) {
  std::vector<std::string> lines;
  for (const Suspect& suspect : check.run.suspects) {
    std::string& line = lines.emplace_back(fmt::format("{} {}", suspect.part, name_of(suspect.direction)));
    for (const std::string& other : suspect.alternatives) line += " or " + other;
  }
  return lines;
}

}  // namespace xferbench
