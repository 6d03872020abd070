#pragma once

#include <iterator>

#include "topology/machine.hpp"

namespace xferbench {

// The checks of a test mostly visit GPUs rank by rank, and those of thousands of hosts do not fit the caches.
// This starts to load the given fields of the same GPU on the next rank. Unless it is inlined, g++ takes it
// for a function without effect, and drops its calls.
[[gnu::always_inline]] inline void prefetch_on_next_rank(const Cluster& cluster, int rank, int gpu,
                                                         auto... fields) {
  if (rank + 1 >= std::ssize(cluster) || gpu >= std::ssize(cluster[rank + 1].gpus)) return;
  (__builtin_prefetch(&(cluster[rank + 1].gpus[gpu].*fields)), ...);
}

}  // namespace xferbench
