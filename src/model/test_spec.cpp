#include "model/test_spec.hpp"

#include <fmt/format.h>

namespace xferbench {

const Collective* collective_in(const TestSpec& test) {
  return test.entries.empty() ? nullptr : std::get_if<Collective>(std::get_if<Probe>(&test.entries.front()));
}

size_t probe_number(const TestSpec& test, size_t entry) {
  const auto is_no_probe = [](const Entry& other) { return !std::holds_alternative<Probe>(other); };
  return entry - (std::ranges::partition_point(test.entries, is_no_probe) - test.entries.begin());
}

std::string to_text(const Route& route, bool with_rank) {
  return fmt::format("{}->{}->{}", to_text(route.sources, with_rank), to_text(route.executor, with_rank),
                     to_text(route.destinations, with_rank));
}

std::string entry_text(const Entry& entry, bool with_rank) {
  if (const auto* transfer = std::get_if<Transfer>(&entry)) return to_text(transfer->route, with_rank);
  if (const auto* pingpong = std::get_if<PingPong>(&entry))
    return to_text(pingpong->ping, with_rank) + " + " + to_text(pingpong->pong, with_rank);
  return to_text(std::get<Probe>(entry), with_rank);
}

std::string to_line(const TestSpec& test, bool with_rank) {
  std::string line = fmt::format("-{}", test.entries.size() - count_of<Probe>(test));
  for (const Entry& entry : test.entries) {
    if (const auto* transfer = std::get_if<Transfer>(&entry)) {
      line += fmt::format(" ({} {} {})", to_text(transfer->route, with_rank), transfer->sub_executors,
                          transfer->bytes);
    } else if (const auto* pingpong = std::get_if<PingPong>(&entry)) {
      line += fmt::format(" ({} +{} {})", to_text(pingpong->ping, with_rank), pingpong->laps,
                          to_text(pingpong->pong, with_rank));
    }
  }
  return line;
}

}  // namespace xferbench
