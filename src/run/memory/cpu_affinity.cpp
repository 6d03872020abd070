#include "run/memory/cpu_affinity.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <future>

#include "base/error.hpp"
#include "base/units.hpp"
#include "model/slices.hpp"

namespace xferbench {
namespace {

constexpr std::uint64_t kChunkBytes = 2 * kMiB;  // a huge page, and enough work to pay for a thread

const std::vector<int>& cpus_that_serve(const Machine& machine, int node) {
  const NumaNode* home = &machine.nodes.at(node);
  for (const NumaNode& other : machine.nodes) {
    if (home->cpus.empty()) home = &other;
  }
  return home->cpus;
}

std::uint64_t threads_for(std::uint64_t bytes, const std::vector<int>& cpus) {
  constexpr std::uint64_t kMostThreads = 32;
  return std::min<std::uint64_t>({bytes / kChunkBytes, cpus.size(), kMostThreads});
}

void run_threads(std::uint64_t count, const std::function<void(std::uint64_t)>& work) {
  std::vector<std::future<void>> threads;
  threads.reserve(count);
  for (std::uint64_t i = 0; i < count; ++i) threads.push_back(std::async(std::launch::async, work, i));
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace

void pin_this_thread(const std::vector<int>& cpus) {
  std::vector<cpu_set_t> set(static_cast<size_t>(std::ranges::max(cpus)) / CPU_SETSIZE + 1);
  const size_t size = set.size() * sizeof(cpu_set_t);
  for (const int cpu : cpus) CPU_SET_S(cpu, size, set.data());
  if (sched_setaffinity(0, size, set.data()) != 0) {
    throw RunError(fmt::format("cannot bind a thread to CPU {}: {}", cpus.front(), std::strerror(errno)));
  }
}

void for_chunks_on_node(const Machine& machine, int node, std::uint64_t bytes, const RangeBody& body) {
  const std::vector<int>& cpus = cpus_that_serve(machine, node);
  const std::uint64_t threads = threads_for(bytes, cpus);
  if (threads <= 1) return body(0, bytes);
  std::atomic<std::uint64_t> next = 0;
  run_threads(threads, [&](std::uint64_t /*thread*/) {
    pin_this_thread(cpus);
    for (std::uint64_t begin = 0; (begin = next.fetch_add(kChunkBytes)) < bytes;)
      body(begin, std::min(begin + kChunkBytes, bytes));
  });
}

void for_slices_on_node(const Machine& machine, int node, std::uint64_t bytes, const RangeBody& body) {
  const std::vector<int>& cpus = cpus_that_serve(machine, node);
  const std::uint64_t threads = threads_for(bytes, cpus);
  if (threads <= 1) return body(0, bytes);
  run_threads(threads, [&](std::uint64_t thread) {
    pin_this_thread({cpus[thread]});
    const WordRange share = slice_of(bytes, 4 * kKiB, threads, thread);
    body(share.begin, share.end);
  });
}

}  // namespace xferbench
