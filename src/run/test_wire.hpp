#pragma once

#include <optional>
#include <utility>
#include <variant>

#include "model/test_spec.hpp"
#include "ranks/wire.hpp"

// Parts of a test, as they travel between ranks. The bindings fail to compile when a member is added, so none
// can be forgotten.

namespace xferbench {

using WireEntry = std::variant<Transfer, PingPong, Collective>;

// Of the probes, only a collective can travel.
inline std::optional<WireEntry> to_wire(const Entry& entry) {
  if (const auto* transfer = std::get_if<Transfer>(&entry)) return *transfer;
  if (const auto* pingpong = std::get_if<PingPong>(&entry)) return *pingpong;
  if (const auto* collective = std::get_if<Collective>(&std::get<Probe>(entry))) return *collective;
  return std::nullopt;
}

inline Entry from_wire(WireEntry entry) {
  return std::visit([](auto& kind) { return Entry(std::move(kind)); }, entry);
}

void serialize(auto& archive, Memory& memory) {
  auto& [kind, index, rank] = memory;
  archive(kind, index, rank);
}

void serialize(auto& archive, Executor& executor) {
  auto& [rank, kind, index, slot, sub_index, sub_slot] = executor;
  archive(rank, kind, index, slot, sub_index, sub_slot);
}

void serialize(auto& archive, Route& route) {
  auto& [sources, executor, destinations] = route;
  archive(sources, executor, destinations);
}

void serialize(auto& archive, Transfer& transfer) {
  auto& [route, bytes, sub_executors, piece_bytes] = transfer;
  archive(route, bytes, sub_executors, piece_bytes);
}

void serialize(auto& archive, PingPong& pingpong) {
  auto& [ping, pong, laps] = pingpong;
  archive(ping, pong, laps);
}

void serialize(auto& archive, Collective& collective) {
  auto& [kind, executors, bytes, calls, in_place] = collective;
  archive(kind, executors, bytes, calls, in_place);
}

}  // namespace xferbench
