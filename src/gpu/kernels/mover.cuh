#pragma once

// One thread's loads, additions and stores.

#include <algorithm>

#include "gpu/kernel_calls.hpp"
#include "gpu/kernels/device_ops.cuh"

namespace xferbench::device {

struct Streaming {
  bool loads;
  bool stores;
};

// How many further sources of a sum are loaded together. Narrow words are not worth the code.
template <int Width, int Unroll>
constexpr int kSourcesAtOnce = Width == 4 ? std::clamp(kMostTermLoads / Unroll, 1, 3) : 1;

template <bool CopyOnly>
class Mover {
 public:
  __device__ Mover(const TransferTask& task, Streaming streaming)
      : task_(task),
        source_(task.sources[0]),
        destination_(task.destinations[0]),
        sources_(task.source_count),
        destinations_(task.destination_count),
        fill_first_(task.fill_first),
        streaming_(streaming) {}

  // Moves `Unroll` groups of `Width` words, from word `first` on and `step` words apart.
  // `during_loads` runs while the loads are in flight.
  template <int Width, int Unroll, int SourcesAtOnce = kSourcesAtOnce<Width, Unroll>, class DuringLoads>
  __device__ __forceinline__ void move(std::uint64_t first, std::uint32_t step,
                                       const DuringLoads& during_loads) {
    Words<Width> values[Unroll];
    if (sources_ == 0) {
      generate(first, step, values);
    } else {
      load<1>(&source_, first, step, &values);
    }
    during_loads();
    if constexpr (!CopyOnly) add_sources<SourcesAtOnce>(1, first, step, values);
    if (destinations_ == 0) {
#pragma unroll
      for (const Words<Width>& value : values) add_words_to_checksum(value);
      return;
    }
    std::uint32_t* destination = destination_;
#pragma unroll 1
    for (std::uint32_t stored = 1;; ++stored) {
      store(destination + first, step, values);
      if (CopyOnly || stored == destinations_) break;
      destination = task_.destinations[stored];
    }
  }

  // Waits for this thread's earlier stores, since a load across a link queues behind them. The word
  // is stored only so that the thread has to wait for it.
  __device__ __forceinline__ void read_back(std::uint64_t word) const {
    [[maybe_unused]] __shared__ volatile std::uint32_t kept;
    kept = load_flag(destination_ + word);
  }

  [[nodiscard]] __device__ bool reads_only() const { return destinations_ == 0; }
  [[nodiscard]] __device__ std::uint64_t checksum() const { return checksum_; }
  __device__ void add_to_checksum(std::uint64_t more) { checksum_ += more; }

 private:
  template <int Width, int Unroll>
  __device__ __forceinline__ void generate(std::uint64_t first, std::uint32_t step,
                                           Words<Width> (&values)[Unroll]) const {
#pragma unroll
    for (int u = 0; u < Unroll; ++u) {
#pragma unroll
      for (int w = 0; w < Width; ++w) values[u].word[w] = ramp_word(fill_first_, first + u * step + w);
    }
  }

  // The barriers keep the two branches apart: merged, they would lose the streaming hint.
  template <int Sources, int Width, int Unroll>
  __device__ __forceinline__ void load(const std::uint32_t* const* sources, std::uint64_t first,
                                       std::uint32_t step, Words<Width> (*values)[Unroll]) const {
    const std::uint32_t* from[Sources];
#pragma unroll
    for (int source = 0; source < Sources; ++source) from[source] = sources[source] + first;
    if (streaming_.loads) {
      compiler_barrier();
      load_from<true>(from, step, values);
      compiler_barrier();
    } else {
      load_from<false>(from, step, values);
    }
  }

  template <bool Streams, int Sources, int Width, int Unroll>
  __device__ __forceinline__ static void load_from(const std::uint32_t* (&from)[Sources], std::uint32_t step,
                                                   Words<Width> (*values)[Unroll]) {
#pragma unroll
    for (int source = 0; source < Sources; ++source) {
#pragma unroll
      for (int u = 0; u < Unroll; ++u, from[source] += step)
        values[source][u] = load_words<Width, Streams>(from[source]);
    }
  }

  template <int Width, int Unroll>
  __device__ __forceinline__ void store(std::uint32_t* to, std::uint32_t step,
                                        const Words<Width> (&values)[Unroll]) const {
    if (streaming_.stores) {
      compiler_barrier();
#pragma unroll
      for (int u = 0; u < Unroll; ++u, to += step) store_words<Width, true>(to, values[u]);
      compiler_barrier();
    } else {
#pragma unroll
      for (int u = 0; u < Unroll; ++u, to += step) store_words<Width, false>(to, values[u]);
    }
  }

  // The sources from `next` on, `Sources` at a time while that many are left.
  template <int Sources, int Width, int Unroll>
  __device__ __forceinline__ void add_sources(std::uint32_t next, std::uint64_t first, std::uint32_t step,
                                              Words<Width> (&sums)[Unroll]) {
#pragma unroll 1
    for (; next + Sources <= sources_; next += Sources) add<Sources>(next, first, step, sums);
    if constexpr (Sources > 1) add_sources<Sources - 1>(next, first, step, sums);
  }

  // All loads are issued before one is used. Long unrolls take a few groups at a time, to stay within the
  // registers.
  template <int Sources, int Width, int Unroll>
  __device__ __forceinline__ void add(std::uint32_t next, std::uint64_t first, std::uint32_t step,
                                      Words<Width> (&sums)[Unroll]) {
    constexpr int kBatch = Unroll > 8 ? 8 : Unroll;
#pragma unroll
    for (int done = 0; done < Unroll; done += kBatch) {
      Words<Width> terms[Sources][kBatch];
      load<Sources>(&task_.sources[next], first + std::uint64_t{step} * done, step, terms);
      keep_order();
#pragma unroll
      for (int source = 0; source < Sources; ++source) {
#pragma unroll
        for (int u = 0; u < kBatch; ++u) add_term(sums[done + u], terms[source][u]);
      }
    }
  }

  template <int Width>
  __device__ __forceinline__ void add_term(Words<Width>& sum, const Words<Width>& term) {
    if (destinations_ == 0) return add_words_to_checksum(term);
#pragma unroll
    for (int w = 0; w < Width; ++w) sum.word[w] = as_bits(as_float(sum.word[w]) + as_float(term.word[w]));
  }

  template <int Width>
  __device__ __forceinline__ void add_words_to_checksum(const Words<Width>& value) {
#pragma unroll
    for (const std::uint32_t word : value.word) checksum_ += checksum_term(word);
  }

  const TransferTask& task_;
  const std::uint32_t* source_;
  std::uint32_t* destination_;
  std::uint32_t sources_;
  std::uint32_t destinations_;
  std::uint32_t fill_first_;
  Streaming streaming_;
  std::uint64_t checksum_ = 0;
};

// A range of words split for wide accesses: a head up to a cache line's start, a body of whole groups,
// and a tail. Buffers that are not aligned alike have no body.
struct AlignedSplit {
  std::uint64_t begin;
  std::uint64_t body_begin;
  std::uint64_t body_end;
  std::uint64_t end;

  __device__ AlignedSplit(const TransferTask& task, std::uint64_t first, std::uint64_t last, unsigned width)
      : begin(first), end(last) {
    const std::uint32_t* lead = task.destination_count > 0 ? task.destinations[0] : task.sources[0];
    std::uintptr_t skew = 0;
#pragma unroll 1
    for (std::uint32_t i = 0; i < task.source_count + task.destination_count; ++i) {
      const std::uint32_t* operand =
          i < task.source_count ? task.sources[i] : task.destinations[i - task.source_count];
      skew |= reinterpret_cast<std::uintptr_t>(operand) ^ reinterpret_cast<std::uintptr_t>(lead);
    }
    body_begin =
        skew % (4 * width) != 0 ? end : begin + words_before_alignment(lead + begin, 256, end - begin);
    body_end = body_begin + (end - body_begin) / width * width;
  }

  [[nodiscard]] __device__ std::uint64_t edge_words() const { return body_begin - begin + end - body_end; }

  [[nodiscard]] __device__ std::uint64_t edge_word(std::uint64_t i) const {
    return begin + i < body_begin ? begin + i : begin + i + (body_end - body_begin);
  }
};

}  // namespace xferbench::device
