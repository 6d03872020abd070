#include "tests/emulated/emulation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "base/error.hpp"
#include "cli/environment.hpp"
#include "ranks/launch.hpp"
#include "tests/emulated/emulated_identity.hpp"
#include "topology/machine_json.hpp"

namespace xferbench {
namespace {

constexpr std::uint64_t kMostThreadRanks = 4096;

constexpr const char* kEmulatedUsage = R"(usage:
  xferbench-emulated --machine FILE [--ranks N] [--plant PART:EFFECT[@FROM-TO]]... ARGUMENTS...
  xferbench-emulated --split PARTS ARGUMENTS...
--ranks runs N hosts in this process. --plant gives a part a fault, such as gpu2/hostlink:slow-in=0.5.
A PART is named like gpu2, gpu2/memory, gpu2/fabric, gpu2-gpu5, R3/nic4, R3/nic4/gpudirect or rail4.
An EFFECT is slow=F, slow-in=F, slow-out=F, dead, corrupt, errors or busy. FROM and TO are seconds after the start.
With --ranks, --join sockets joins them over loopback, and --traffic FILE saves what each has sent and received.
--split shows the real GPU as several.
XFERBENCH_TEST_SHRINK=1 runs small tests in place of those asked for, and scales their times.)";

std::optional<std::uint64_t> whole_number(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

int count_for(std::string_view option, std::string_view text) {
  const std::uint64_t count = whole_number(text).value_or(0);
  if (count < 1 || count > kMostThreadRanks)
    throw InputError(fmt::format("{} {}: give a number from 1 to {}", option, text, kMostThreadRanks));
  return static_cast<int>(count);
}

// From the first of these variables that is set. The product refuses a value that is no number.
std::optional<std::uint64_t> number_in_environment(std::initializer_list<const char*> variables) {
  for (const char* variable : variables) {
    if (const char* value = std::getenv(variable)) return whole_number(value);
  }
  return std::nullopt;
}

void read_environment(Emulation& emulation) {
  constexpr std::uint64_t kMostRanks = 1 << 16;
  const std::optional<std::uint64_t> by_hand = number_in_environment({"TB_NUM_RANKS"});
  const Launch launch = find_launch(environment_variable).value_or(Launch());
  const auto processes = std::min(by_hand.value_or(launch.ranks.value_or(1)), kMostRanks);
  if (processes > 1 && emulation.thread_ranks > 1)
    throw InputError("--ranks runs all ranks in one process. Start it without TB_NUM_RANKS or a launcher");
  emulation.has_other_processes = processes > 1;
  if (processes > 1) {
    const std::uint64_t rank = by_hand ? number_in_environment({"TB_RANK"}).value_or(0) : launch.rank;
    emulation.options.rank = static_cast<int>(rank % processes);
  }
  emulation.options.seed = number_in_environment({"XFERBENCH_SEED"}).value_or(emulation.options.seed);
  emulation.shrinks = number_in_environment({"XFERBENCH_TEST_SHRINK"}) == 1;
  emulation.options.direct_storage = number_in_environment({"XFERBENCH_TEST_DIRECT_STORAGE"}) == 1;
  emulation.options.seconds_per_test =
      static_cast<double>(number_in_environment({"XFERBENCH_TEST_MS_PER_TEST"}).value_or(0)) / 1000;
  // Scaled up with the times, it would outweigh the transfer.
  if (emulation.shrinks) emulation.options.start_up_us = 0;
  for (const Plant& plant : emulation.options.plants)
    require_planted_part(plant, emulation.machines,
                         std::max(static_cast<int>(processes), emulation.thread_ranks));
}

}  // namespace

Emulation take_emulation(std::vector<const char*>& arguments) {
  Emulation emulation;
  for (; arguments.size() > 2; arguments.erase(arguments.begin() + 1, arguments.begin() + 3)) {
    const std::string_view option = arguments[1];
    const std::string text = arguments[2];
    if (option == "--machine") {
      emulation.machines = load_machines(text);
    } else if (option == "--plant") {
      emulation.options.plants.push_back(parse_plant(text));
    } else if (option == "--ranks") {
      emulation.thread_ranks = count_for(option, text);
    } else if (option == "--join") {
      if (text != "sockets" && text != "threads") throw InputError("--join takes sockets or threads");
      emulation.joins_by_sockets = text == "sockets";
    } else if (option == "--traffic") {
      emulation.traffic_file = text;
    } else if (option == "--split") {
      emulation.split_parts = count_for(option, text);
    } else {
      break;
    }
  }
  const bool emulates = !emulation.machines.empty();
  const bool only_splits =
      emulation.split_parts > 0 && emulation.options.plants.empty() && emulation.thread_ranks == 1;
  if (emulates ? emulation.split_parts > 0 : !only_splits) throw InputError(kEmulatedUsage);
  if (emulation.thread_ranks == 1 && (emulation.joins_by_sockets || !emulation.traffic_file.empty()))
    throw InputError("--join and --traffic need --ranks with more than one rank");
  if (emulates) read_environment(emulation);
  return emulation;
}

Machine machine_of_rank(const Emulation& emulation, int rank) {
  const Cluster& machines = emulation.machines;
  Machine machine = machines[rank % machines.size()];
  const auto earlier = machines.begin() + std::min<std::ptrdiff_t>(rank, std::ssize(machines));
  const auto make_unique_to_rank = [&](std::string Machine::* name) {
    if (std::ranges::count(machines.begin(), earlier, machine.*name, name) > 0)
      machine.*name += fmt::format("-{}", rank);
  };
  if (emulation.thread_ranks > 1) {
    make_unique_to_rank(&Machine::hostname);
    make_unique_to_rank(&Machine::host_id);
  }
  give_identities(machine, machine.host_id == machines[rank % machines.size()].host_id);
  return machine;
}

}  // namespace xferbench
