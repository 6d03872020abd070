#include <algorithm>
#include <atomic>

#include "model/probe_host.hpp"
#include "tests/doubles/emulated_kernels.hpp"

namespace xferbench {
namespace {

std::uint64_t link_address(const std::uint32_t* words, std::uint32_t word) {
  return reinterpret_cast<std::uintptr_t>(words + word + chase_address_word(words));
}

}  // namespace

// All rounds are added in one step, which gives the same total in a fraction of the time.
void emulate(const AtomicsKernel& call, EmulatedLaunch& launch) {
  const std::uint32_t width = element_bytes(call.type);
  launch.require(reinterpret_cast<std::uintptr_t>(call.elements) % width == 0, "misaligned address");
  const std::span<std::uint32_t> words = launch.reach(call.elements, call.count * width / 4);
  TaskOutcome& outcome = launch.reach(call.outcome).front();
  const Flow update{.gpu = launch.gpu_index, .destinations = {launch.end_of(call.elements)}};
  launch.require_live_parts(update);
  AtomicAddends addends{};
  for (std::uint32_t slot = 0; slot < kAtomicSlots; ++slot) {
    addends[slot] = atomic_value(call.type, call.key, slot, false, call.rounds);
  }
  launch.run_blocks(1, [&](std::uint32_t) { add_atomically(call.type, addends, words); });
  if (launch.corrupted_destinations(update).front()) {
    std::atomic_ref(words[words.size() / 2]) += 1U << 22;  // other GPUs may be adding too
  }

  constexpr double kSlowerThanStores = 4;
  const std::uint64_t began = launch.ticks_in(launch.now_s);
  launch.spend_time_on(
      {.gpu = launch.gpu_index,
       .destinations = update.destinations,
       .bytes = kSlowerThanStores * static_cast<double>(words.size_bytes()) * call.rounds * call.sharers});
  std::atomic_ref(outcome.first_start) = began;
  std::atomic_ref(outcome.last_stop) = launch.ticks_in(launch.now_s) + 1;
}

void emulate(const LinkKernel& call, EmulatedLaunch& launch) {
  const auto words = launch.reach(call.words, std::uint64_t{call.cycle.lines} * kChaseLineBytes / 4);
  launch.run_blocks(1, [&](std::uint32_t) {
    if (call.damaged == nullptr) write_links(call.cycle, 0, call.cycle.lines, words);
    for (std::uint32_t step = 0; step < call.cycle.lines; ++step) {
      std::uint32_t* link = call.words + call.cycle.word_at(step) + chase_address_word(call.words);
      std::uint64_t& address = launch.reach(reinterpret_cast<std::uint64_t*>(link)).front();
      const std::uint64_t next = link_address(call.words, call.cycle.word_at(step + 1));
      if (call.damaged == nullptr) {
        address = next;
      } else if (address != next) {
        launch.reach(call.damaged).front() = 1;
      }
    }
  });
  launch.spend_time_on({.gpu = launch.gpu_index});
}

void emulate(const ChaseKernel& call, EmulatedLaunch& launch) {
  ChaseTrail trail{.word = call.start};
  std::uint64_t farthest_word = 0;
  launch.run_blocks(1, [&](std::uint32_t) {
    for (; trail.loads < call.lead_in + call.loads; ++trail.loads) {
      const std::uint32_t* link = call.words + trail.word + chase_address_word(call.words);
      const std::uint64_t next = launch.reach(reinterpret_cast<const std::uint64_t*>(link)).front();
      trail.word = static_cast<std::uint32_t>((next - link_address(call.words, 0)) / 4);
      trail.sum += trail.word;
      farthest_word = std::max<std::uint64_t>(farthest_word, trail.word);
    }
  });

  const int end = launch.end_of(call.words);
  const Flow loads{.gpu = launch.gpu_index, .sources = {end}};
  launch.require_live_parts(loads);
  if (launch.corrupted_destinations(loads).front()) trail.sum ^= 1;
  const bool cached = end == launch.gpu_index && 4 * farthest_word < launch.gpu().cache_bytes;
  const double seconds = access_latency_s(launch.gpu_index, end) * (cached ? 0.5 : 1) * launch.noise *
                         static_cast<double>(call.loads);
  launch.reach(call.trail).front() = trail;
  launch.reach(call.ticks).front() = launch.ticks_in(seconds) + 1;
  launch.now_s += seconds;
}

void emulate(const EmptyKernel& call, EmulatedLaunch& launch) {
  launch.require(call.blocks > 0 && call.block_size > 0 && call.block_size <= 1024, "the grid is not valid");
  if (call.blocks_run != nullptr) launch.reach(call.blocks_run).front() += call.blocks;
  launch.spend_time_on({.gpu = launch.gpu_index});
}

// Blocks go to the XCCs in turn, and each XCC's clock is two ticks ahead of the one before.
void emulate(const ClockKernel& call, EmulatedLaunch& launch) {
  launch.require(call.blocks > 0, "the grid is empty");
  if (call.barrier != nullptr) {
    ClockBarrier& barrier = launch.reach(call.barrier).front();
    launch.require(barrier.arrived == 0 && barrier.released == 0,
                   "the barrier was not reset before the launch");
    barrier = {call.blocks, 1};
  }
  const std::span<ClockReading> readings = launch.reach(call.readings, call.blocks);
  const auto xccs = static_cast<std::uint32_t>(std::max(launch.gpu().xccs, 1));
  const std::uint32_t units = launch.gpu().compute_units / xccs;
  launch.spend_time_on({.gpu = launch.gpu_index});
  for (std::uint32_t block = 0; block < call.blocks; ++block) {
    const std::uint32_t xcc = block % xccs;
    readings[block] = {launch.ticks_in(launch.now_s) + 2 * xcc, 0, xcc << 16 | block / xccs % units, 1};
  }
  constexpr double kTimestampSeconds = 30e-9;
  readings[0].timestamps_ticks = launch.ticks_in(kTimestampSeconds * (call.timestamps + 1));
}

}  // namespace xferbench
