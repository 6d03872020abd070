#pragma once

#include <cstdint>
#include <variant>

#include "model/pattern.hpp"
#include "model/pingpong_protocol.hpp"
#include "model/probe_patterns.hpp"
#include "model/test_spec.hpp"

// The arguments of every kernel, as plain data. Pointers are to memory that the launching GPU can
// touch. Times are ticks of the clock whose rate is GpuInfo::clock_khz.

namespace xferbench {

// Holds a stream until `*open` equals `ticket`. After `patience_ticks` it sets `*expired` to 1 and ends.
struct GateKernel {
  const std::uint32_t* open = nullptr;
  std::uint32_t ticket = 0;
  std::uint32_t* expired = nullptr;
  std::uint64_t patience_ticks = 0;
};

// words[i] = word i of the pattern.
struct FillKernel {
  std::uint32_t* words = nullptr;
  std::uint64_t count = 0;
  Pattern pattern;
};

// Matches are counted, not mismatches, so a check that never ran cannot pass.
struct CheckTally {
  std::uint64_t matches = 0;
  std::uint64_t checksum = 0;  // of the expected words, only if asked for
};

// Adds to `*tally`.
struct CheckKernel {
  const std::uint32_t* words = nullptr;
  std::uint64_t count = 0;
  Pattern pattern;
  bool wants_checksum = false;
  CheckTally* tally = nullptr;
};

// Pushes other data out of the L2 cache. It has no result, and leaves the scratch undefined.
struct EvictKernel {
  std::uint32_t* scratch = nullptr;
  std::uint64_t count = 0;
  bool reads = true;
  bool writes = false;
};

// Keeps a copy that writes over a link from running ahead of one that reads over it. Both have the same
// size. The writer waits only while the reader averages a tile in `slowest_tile_ticks`, so a slow reader
// cannot make it slow.
struct LeadingReader {
  std::uint32_t task = 0;
  float slowest_tile_ticks = 0;  // 0: there is no such reader
};

// Fetches a task's sources into the L2 cache in bursts, so that the memory seldom turns from writing to
// reading. The blocks of `fetchers` consecutive tiles share a burst, `lead` tiles before it is needed.
struct SourceBursts {
  std::uint32_t tiles = 0;     // in a burst: a power of two, or 0 for no bursts
  std::uint32_t fetchers = 1;  // a power of two, at most `tiles`
  std::uint32_t lead = 0;
};

// With no source, word i of each destination becomes ramp_word(fill_first, i). One source is copied bit
// for bit, and several are added as floats, in order. With no destination, checksum_term() of every word of
// every source, in every pass, is added to the outcome's checksum.
struct TransferTask {
  const std::uint32_t* sources[kMaxOperands] = {};
  std::uint32_t* destinations[kMaxOperands] = {};
  std::uint32_t source_count = 0;
  std::uint32_t destination_count = 0;
  std::uint64_t words = 0;
  std::uint32_t sub_executors = 0;
  std::uint32_t fill_first = 0;
  std::int32_t xcc = -1;    // run only on this XCC
  bool leaves_gpu = false;  // a destination is not this GPU's own memory
  bool reads_back = false;  // a block waits for one tile's stores before it stores the next; copies only
  LeadingReader leader;     // only if the shape is `copy_only`
  SourceBursts bursts;      // only if it is not
};

// The waves of a read add to several sums, far apart. At one address their additions would queue, and hold
// up the blocks that still read.
inline constexpr unsigned kChecksumParts = 16;
struct alignas(256) ChecksumPart {
  std::uint64_t sum = 0;
};

// The launcher resets these to their defaults before each launch.
struct TaskOutcome {
  std::uint64_t first_start = ~std::uint64_t{0};
  std::uint64_t last_stop = 0;              // taken once the data is visible at the destination
  std::uint64_t sub_executors_claimed = 0;  // used in the launch's first outcome only
  std::uint64_t gave_up = 0;                // the time-out passed between two passes
  // Apart from the rest, so that claims do not queue behind the reports of blocks that end.
  alignas(256) std::uint64_t tiles_taken = 0;
  ChecksumPart checksum_parts[kChecksumParts];

  [[nodiscard]] std::uint64_t checksum() const {
    std::uint64_t total = 0;
    for (const ChecksumPart& part : checksum_parts) total += part.sum;
    return total;
  }
};

// One sub-executor: member `member` of task `task`.
struct SubExecutor {
  std::uint32_t task = 0;
  std::uint32_t member = 0;
};

// How a task's words are divided among its sub-executors.
enum class Distribution : std::uint8_t {
  Slices,  // a contiguous slice each, in whole blocks of `block_words`
  Team,    // all stride over the whole buffer, in `wave_order`
  Tiles,   // each takes the next free tile, which keeps them all on neighbouring pages
};

struct KernelShape {
  std::uint32_t block_size = 256;
  std::uint32_t unroll = 4;
  std::uint32_t word_size = 4;  // 32-bit words in one access
  std::uint32_t wave_order = 0;
  std::uint64_t block_words = 64;
  Distribution distribution = Distribution::Slices;
  bool streaming_loads = false;
  bool streaming_stores = false;
  bool by_wave = false;    // a sub-executor is a wave, not a block
  bool copy_only = false;  // every task has at most one source and one destination
  // Non-zero picks the bulk-copy kernel, with this much shared memory a block. Its tasks have one
  // source and one destination.
  std::uint32_t staging_bytes = 0;
  // The blocks that the GPU runs at once, if known. Where a task has more, each of the earlier ones
  // leaves after its share of the tiles, to make room for the next.
  std::uint32_t resident_blocks = 0;
};

// Whether the tile kernel runs this shape. Only that kernel follows a task's `leader` and `bursts`, and
// only it and the bulk-copy kernel heed `resident_blocks`.
constexpr bool fits_tile_kernel(const KernelShape& shape) {
  return shape.staging_bytes == 0 && shape.distribution == Distribution::Tiles && !shape.by_wave &&
         shape.word_size == 4 && (shape.unroll <= 4 || (shape.unroll == 8 && shape.copy_only));
}

inline constexpr int kUnitMaskWords = 8;

struct TransferKernel {
  const TransferTask* tasks = nullptr;
  TaskOutcome* outcomes = nullptr;
  const SubExecutor* sub_executors = nullptr;
  // If set, one per sub-executor: the XCC << 16, plus the hardware's id of the compute unit that it ran on.
  std::uint32_t* units = nullptr;
  std::uint32_t task_count = 0;
  std::uint32_t sub_executor_count = 0;
  std::uint32_t passes = 1;
  std::uint32_t xcc_spread = 1;  // the GPU's XCC count if tasks name their XCC
  // NVIDIA has no stream mask. If this is non-zero, only blocks on the SMs of `unit_mask` work.
  std::uint32_t masked_units = 0;
  std::uint32_t unit_mask[kUnitMaskWords] = {};
  std::uint64_t patience_ticks = 0;
  KernelShape shape;
};

// From which slot of the source a piece comes, and to which of the destination it goes.
struct PieceSlots {
  std::uint32_t source = 0;
  std::uint32_t destination = 0;

  bool operator==(const PieceSlots&) const = default;
};

// Copies a list of pieces of one size. Each buffer has `slots` slots, and slot i begins at word
// i * slot_words. A piece with any other slot is left out: a faulty link may damage the list, and an illegal
// address would fail all later work of the GPU.
struct PieceKernel {
  const std::uint32_t* source = nullptr;
  std::uint32_t* destination = nullptr;
  const PieceSlots* pieces = nullptr;
  std::uint64_t count = 0;
  std::uint64_t piece_words = 0;
  std::uint64_t slot_words = 0;
  std::uint32_t slots = 1;
};

// Each of `blocks` blocks stores the compute unit that it ran on, coded as TransferKernel::units.
struct CensusKernel {
  std::uint32_t* units = nullptr;
  std::uint32_t blocks = 0;
};

// In pinned host memory, so that the host sees it while the kernel runs.
struct PingPongOutcome {
  std::uint32_t resident = 0;
  PingPongProgress score;
  std::uint64_t ticks = 0;  // ping only: from the end of lap 0 to the end of the last lap
};

// One half of a ping-pong; model/pingpong_protocol.hpp has the protocol.
struct PingPongTask {
  std::uint32_t* own_flags = nullptr;
  const std::uint32_t* partner_flags = nullptr;
  // If set, it is loaded every lap, and the flag written is lap_flag ^ loaded ^ source_word.
  const std::uint32_t* source = nullptr;
  std::uint32_t source_word = 0;
  std::uint32_t laps = 0;
  bool pings = false;
  FlagCursor cursor;
  std::uint32_t* lap_ticks = nullptr;  // ping only, optional: the durations of the first laps
  std::uint32_t recorded_laps = 0;
  PingPongOutcome* outcome = nullptr;
};

// A block of one thread per task. Each sets `resident` to 1, waits for the gate, then runs its laps.
// A wait for a flag ends after `lap_patience_ticks`, or `spin_limit` polls if that is non-zero.
// Lap 0 has the gate's time-out. A half also gives up once `*gate.open` is no longer the ticket.
struct PingPongKernel {
  const PingPongTask* tasks = nullptr;
  std::uint32_t task_count = 0;
  GateKernel gate;
  std::uint64_t lap_patience_ticks = 0;
  std::uint64_t spin_limit = 0;
};

// Adds atomic_addend() `rounds` times into each element, at system scope. Launches on one GPU may
// share an outcome, of which only the times and `gave_up` are used.
struct AtomicsKernel {
  std::uint32_t* elements = nullptr;
  std::uint64_t count = 0;
  AtomicType type = AtomicType::Int32;
  std::uint64_t key = 0;
  std::uint32_t rounds = 0;
  std::uint32_t sharers = 1;  // launches that must fit on the GPU together
  bool system_scope = true;   // CUDA forbids it on a link without native atomics
  std::uint64_t patience_ticks = 0;
  TaskOutcome* outcome = nullptr;
};

// Writes every link of the cycle. With `damaged` it only reads their addresses, and sets that to 1 if one
// is wrong.
struct LinkKernel {
  std::uint32_t* words = nullptr;
  ChaseCycle cycle;
  std::uint32_t* damaged = nullptr;
};

// One thread follows `lead_in` links from word `start`, and then times `loads` more. A wrong address
// leads anywhere, so the links must have been checked.
struct ChaseKernel {
  const std::uint32_t* words = nullptr;
  std::uint32_t start = 0;
  std::uint64_t lead_in = 0;
  std::uint64_t loads = 0;
  std::uint64_t patience_ticks = 0;
  ChaseTrail* trail = nullptr;
  std::uint64_t* ticks = nullptr;
};

// Does nothing, unless `blocks_run` is set: each block then adds 1 to it.
struct EmptyKernel {
  std::uint32_t blocks = 1;
  std::uint32_t block_size = 1;
  std::uint64_t* blocks_run = nullptr;
};

struct ClockBarrier {
  std::uint32_t arrived = 0;
  std::uint32_t released = 0;
};

struct ClockReading {
  std::uint64_t ticks = 0;
  std::uint64_t timestamps_ticks = 0;  // block 0 only: how long its further timestamps took
  std::uint32_t whereabouts = 0;       // coded as TransferKernel::units
  std::uint32_t taken = 0;             // stays 0 if the barrier was not passed
};

// Each block of one thread reads the clock: at once or, with a zeroed `barrier`, when all are there.
struct ClockKernel {
  ClockReading* readings = nullptr;
  std::uint32_t blocks = 0;
  std::uint32_t timestamps = 0;
  ClockBarrier* barrier = nullptr;
  std::uint64_t patience_ticks = 0;
};

using KernelCall = std::variant<GateKernel, FillKernel, CheckKernel, EvictKernel, TransferKernel,
                                CensusKernel, PingPongKernel, AtomicsKernel, LinkKernel, ChaseKernel,
                                EmptyKernel, ClockKernel, PieceKernel>;

}  // namespace xferbench
