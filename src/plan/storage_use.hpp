#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/test_spec.hpp"
#include "settings/settings.hpp"
#include "topology/machine.hpp"

// What transfers may do with storage, and how much of it they take. The plan and the run share this.

namespace xferbench {

// O_DIRECT moves whole blocks. This is the least size that is assumed for them.
inline constexpr std::uint64_t kStorageBlockBytes = 4096;

inline bool is_storage_route(const Route& route) {
  return touches_storage(route) || traits_of(route.executor.kind).family == JobFamily::Storage;
}

// Of a legal storage route.
inline bool writes_storage(const Route& route) { return is_storage(route.destinations.front().kind); }
inline const Memory& storage_end(const Route& route) {
  return writes_storage(route) ? route.destinations.front() : route.sources.front();
}
inline const Memory& memory_end(const Route& route) {
  return writes_storage(route) ? route.sources.front() : route.destinations.front();
}

// The cause and the cure, unless it is a route between storage and memory that its executor can carry out.
std::optional<std::string> why_not_a_storage_route(const Route& route);

// The cause and the cure, if an existing file or block device may not be written.
std::optional<std::string> why_protected(const Drive& drive, const StorageSettings& settings);

// The same, if a test of legal routes would endanger users' data, or lacks the room that it needs.
std::optional<std::string> why_storage_is_refused(const TestSpec& test, const Settings& settings,
                                                  const Cluster& cluster);

// The bytes that a transfer takes of its file. Those of the transfers on an existing file follow each other,
// from its start. One that only reads such a file has no guards there. Saturates.
std::uint64_t region_bytes(std::uint64_t bytes, const Settings& settings, bool with_guards);

// How many requests the host buffers of a staged transfer hold: those in flight, and those being copied.
std::uint64_t staging_slots(int depth, std::uint64_t request_bytes, std::uint64_t requests);

// The most requests in flight that are tried for a count of 0.
int deepest_queue(std::uint64_t bytes, const StorageSettings& settings);

}  // namespace xferbench
