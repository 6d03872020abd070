#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "topology/machine.hpp"

namespace xferbench {

// Binds the calling thread to these CPUs, by their OS numbers. Throws RunError.
void pin_this_thread(const std::vector<int>& cpus);

using RangeBody = std::function<void(std::uint64_t begin, std::uint64_t end)>;

// Covers [0, bytes) with calls of `body`, in whole pages. A large range is shared among threads on the node's
// CPUs, or on any CPUs if it has none. They take chunks as they go, so a late thread holds up no other.
void for_chunks_on_node(const Machine& machine, int node, std::uint64_t bytes, const RangeBody& body);

// The same, but each CPU always gets the same slice. This is for data that is to stay in that CPU's caches.
void for_slices_on_node(const Machine& machine, int node, std::uint64_t bytes, const RangeBody& body);

}  // namespace xferbench
