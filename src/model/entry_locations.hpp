#pragma once

#include <variant>

#include "model/test_spec.hpp"

namespace xferbench {

// Calls `visit` with each Executor and each Memory that the entry names, as often as it names them. An
// executor comes first. Both types have a `rank`, so one generic lambda can take them.
template <class Visit>
void for_each_location(const Entry& entry, const Visit& visit) {
  const auto visit_route = [&](const Route& route) {
    visit(route.executor);
    for (const Memory& memory : route.sources) visit(memory);
    for (const Memory& memory : route.destinations) visit(memory);
  };
  if (const auto* transfer = std::get_if<Transfer>(&entry)) {
    visit_route(transfer->route);
  } else if (const auto* pingpong = std::get_if<PingPong>(&entry)) {
    visit_route(pingpong->ping);
    visit_route(pingpong->pong);
  } else {
    const auto& probe = std::get<Probe>(entry);
    for (const Executor& executor : executors_of(probe)) visit(executor);
    if (const auto buffer = buffer_of(probe)) visit(buffer->memory);
  }
}

}  // namespace xferbench
