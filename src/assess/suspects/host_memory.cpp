#include "assess/suspects/host_memory.hpp"

namespace xferbench {

std::optional<int> other_node(const Machine& machine, int node) {
  const int count = static_cast<int>(machine.nodes.size());
  for (int step = 1; step < count; ++step) {
    const NumaNode& other = machine.nodes[(node + step) % count];
    if (other.memory_allowed && !other.cpus.empty()) return (node + step) % count;
  }
  return std::nullopt;
}

bool has_faulty_memory(const SurveyedNic& port, const FaultMap& faults, const PartFinder& parts) {
  const Route& route = port.with_host_memory->link->routes.front();
  const Direction direction = port.use.direction;
  const Memory& memory = direction == Direction::Out ? route.sources.at(0) : route.destinations.at(0);
  return faults.record_of({parts.first_name_of({PartKind::NumaNode, memory.rank, memory.index}), direction})
      .proven;
}

}  // namespace xferbench
