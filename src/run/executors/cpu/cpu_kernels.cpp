#include "run/executors/cpu/cpu_kernels.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

#include "run/memory/host_cache.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

// One body, written on the compiler's vector types, is inlined into a function for each instruction set.
#define XFERBENCH_INLINED inline __attribute__((always_inline))

namespace xferbench {
namespace {

constexpr std::uint64_t kLineWords = 16;
constexpr std::uint64_t kPageWords = 1024;

template <int Bytes>
struct Lanes {
  // NOLINTBEGIN(modernize-use-using): GCC drops a dependent vector_size from an alias.
  typedef std::uint32_t Words __attribute__((vector_size(Bytes)));
  typedef float Floats __attribute__((vector_size(Bytes)));
  typedef std::uint64_t Pairs __attribute__((vector_size(Bytes)));
  // NOLINTEND(modernize-use-using)
  static constexpr std::uint64_t kWords = Bytes / 4;
};

struct PortableCpu : Lanes<16> {
  static void stream(std::uint32_t* to, const Words& words) {
#if defined(__x86_64__)
    _mm_stream_si128(reinterpret_cast<__m128i*>(to), reinterpret_cast<__m128i>(words));
#else
    std::memcpy(to, &words, sizeof words);
#endif
  }
};

#if defined(__x86_64__)
struct Avx2Cpu : Lanes<32> {
  __attribute__((target("avx2"))) static void stream(std::uint32_t* to, const Words& words) {
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to), reinterpret_cast<__m256i>(words));
  }
};

struct Avx512Cpu : Lanes<64> {
  __attribute__((target("avx512f"))) static void stream(std::uint32_t* to, const Words& words) {
    _mm512_stream_si512(reinterpret_cast<__m512i*>(to), reinterpret_cast<__m512i>(words));
  }
};
#endif

// The plain definition, for the words that do not fill a cache line.
std::uint64_t move_single_words(const TransferTask& task, WordRange range) {
  std::uint64_t checksum = 0;
  for (std::uint64_t i = range.begin; i < range.end; ++i) {
    std::uint32_t value = ramp_word(task.fill_first, i);
    for (std::uint32_t s = 0; s < task.source_count; ++s) {
      const std::uint32_t word = task.sources[s][i];
      value = s == 0 ? word : as_bits(as_float(value) + as_float(word));
      checksum += checksum_term(word);
    }
    for (std::uint32_t d = 0; d < task.destination_count; ++d) task.destinations[d][i] = value;
  }
  return task.destination_count == 0 ? checksum : 0;
}

// Intel's prefetchers stop at a page's end, so walking several pages at once keeps more of them busy, and
// they need our help at each start. AMD's do better with a straight walk and no help.
bool prefetchers_stop_at_pages() {
#if defined(__x86_64__)
  return __builtin_cpu_is("intel") != 0;
#else
  return false;
#endif
}

// Calls `step(word)` for each line of a range of whole lines. Where it helps, it walks `pages` pages side by
// side, and prefetches for the given sources.
template <class Step>
XFERBENCH_INLINED void walk_lines(WordRange lines, std::uint64_t pages,
                                  std::span<const std::uint32_t* const> prefetched, const Step& step) {
  constexpr std::uint64_t kWordsAhead = 256;
  const std::uint64_t stretch = pages * kPageWords;
  std::uint64_t word = lines.begin;
  if (prefetchers_stop_at_pages()) {
    for (; word + stretch <= lines.end; word += stretch) {
      for (std::uint64_t line = word; line < word + kPageWords; line += kLineWords) {
        std::uint64_t ahead = line + kWordsAhead;
        // Beyond a page's end, the walk goes on in the next stretch, if there is one.
        if (ahead >= word + kPageWords)
          ahead = word + 2 * stretch <= lines.end ? ahead + stretch - kPageWords : line;
        for (std::uint64_t page = 0; page < pages; ++page) {
          for (const std::uint32_t* source : prefetched)
            __builtin_prefetch(source + ahead + page * kPageWords);
          step(line + page * kPageWords);
        }
      }
    }
  }
  for (; word < lines.end; word += kLineWords) step(word);
}

// Calls `step(word)` for each vector, where one buffer is read or written. `prefetched` may be null.
template <class Cpu, class Step>
XFERBENCH_INLINED void walk(WordRange lines, const std::uint32_t* prefetched, const Step& step) {
  constexpr std::uint64_t kPages = 4;
  walk_lines(lines, kPages, {&prefetched, prefetched != nullptr ? 1U : 0U},
             [&](std::uint64_t line) __attribute__((always_inline)) {
               for (std::uint64_t i = 0; i < kLineWords; i += Cpu::kWords) step(line + i);
             });
}

// Words are added two at a time as 64-bit numbers; the upper ones, added again apart, undo the weighting.
template <class Cpu>
XFERBENCH_INLINED std::uint64_t read_lines(const std::uint32_t* source, WordRange lines, bool streaming) {
  typename Cpu::Pairs both = {};
  typename Cpu::Pairs upper = {};
  walk<Cpu>(lines, streaming ? source : nullptr, [&](std::uint64_t word) __attribute__((always_inline)) {
    typename Cpu::Pairs pairs;
    std::memcpy(&pairs, source + word, sizeof pairs);
    both += pairs;
    upper += pairs >> 32;
  });
  std::uint64_t checksum = lines.size() * checksum_term(0);
  for (std::uint64_t i = 0; i < Cpu::kWords / 2; ++i) checksum += both[i] - (upper[i] << 32) + upper[i];
  return checksum;
}

template <class Cpu, bool Streaming>
XFERBENCH_INLINED void store_words(std::uint32_t* to, const typename Cpu::Words& words) {
  if constexpr (Streaming) {
    Cpu::stream(to, words);
  } else {
    std::memcpy(to, &words, sizeof words);
  }
}

template <class Cpu, bool Streaming>
XFERBENCH_INLINED void fill_lines(const TransferTask& task, WordRange lines) {
  typename Cpu::Words steps;
  for (std::uint64_t i = 0; i < Cpu::kWords; ++i) steps[i] = ramp_word(0, i);
  const std::uint32_t first = task.fill_first;
  for (std::uint32_t d = 0; d < task.destination_count; ++d) {
    std::uint32_t* destination = task.destinations[d];
    walk<Cpu>(lines, nullptr, [&](std::uint64_t word) __attribute__((always_inline)) {
      store_words<Cpu, Streaming>(destination + word, steps + ramp_word(first, word));
    });
  }
}

template <class Cpu, bool Streaming>
XFERBENCH_INLINED void copy_lines(const TransferTask& task, WordRange lines) {
  const std::uint32_t* source = task.sources[0];
  std::uint32_t* destination = task.destinations[0];
  walk<Cpu>(lines, Streaming ? source : nullptr, [&](std::uint64_t word) __attribute__((always_inline)) {
    typename Cpu::Words words;
    std::memcpy(&words, source + word, sizeof words);
    store_words<Cpu, Streaming>(destination + word, words);
  });
}

// Several buffers are already several streams, so this walks fewer pages at once. It finishes a line in one
// destination before it begins the next, because the CPU has room for only a few half-written lines of
// streaming stores. The task is taken by value, so that the compiler knows that stores do not change it.
template <class Cpu, bool Streaming>
XFERBENCH_INLINED void sum_lines(const TransferTask task, WordRange lines) {
  constexpr std::uint64_t kVectors = kLineWords / Cpu::kWords;
  constexpr std::uint32_t kMostStreams = 12;
  const std::uint64_t pages =
      std::bit_floor(std::max(kMostStreams / (task.source_count + task.destination_count), 1U));
  walk_lines(lines, pages, {task.sources, task.source_count},
             [&](std::uint64_t word) __attribute__((always_inline)) {
               typename Cpu::Floats
                   sums[kVectors];  // NOLINT(modernize-avoid-c-arrays): a template drops the vector's size
#pragma GCC unroll 4
               for (std::uint64_t v = 0; v < kVectors; ++v)
                 std::memcpy(&sums[v], task.sources[0] + word + v * Cpu::kWords, sizeof sums[v]);
               for (std::uint32_t s = 1; s < task.source_count; ++s) {
#pragma GCC unroll 4
                 for (std::uint64_t v = 0; v < kVectors; ++v) {
                   typename Cpu::Floats term;
                   std::memcpy(&term, task.sources[s] + word + v * Cpu::kWords, sizeof term);
                   sums[v] += term;
                 }
               }
               for (std::uint32_t d = 0; d < task.destination_count; ++d) {
#pragma GCC unroll 4
                 for (std::uint64_t v = 0; v < kVectors; ++v) {
                   store_words<Cpu, Streaming>(task.destinations[d] + word + v * Cpu::kWords,
                                               reinterpret_cast<typename Cpu::Words>(sums[v]));
                 }
               }
             });
}

template <class Cpu, bool Streaming>
XFERBENCH_INLINED void write_lines(const TransferTask& task, WordRange lines) {
  if (task.source_count == 0) {
    fill_lines<Cpu, Streaming>(task, lines);
  } else if (task.source_count == 1 && task.destination_count == 1) {
    copy_lines<Cpu, Streaming>(task, lines);
  } else {
    sum_lines<Cpu, Streaming>(task, lines);
  }
}

template <class Cpu>
XFERBENCH_INLINED std::uint64_t move_range(const TransferTask& task, WordRange range, bool streaming) {
  const auto line_offset = [&](const std::uint32_t* words) {
    return reinterpret_cast<std::uintptr_t>(words + range.begin) / 4 % kLineWords;
  };
  const std::uint64_t offset =
      line_offset(task.destination_count > 0 ? task.destinations[0] : task.sources[0]);
  const std::uint64_t begin = std::min(range.end, range.begin + (kLineWords - offset) % kLineWords);
  const WordRange lines{begin, begin + (range.end - begin) / kLineWords * kLineWords};
  // Streaming stores must be aligned.
  for (std::uint32_t d = 0; d < task.destination_count; ++d)
    streaming &= line_offset(task.destinations[d]) == offset;

  std::uint64_t checksum = move_single_words(task, {range.begin, lines.begin});
  if (task.destination_count == 0) {
    for (std::uint32_t s = 0; s < task.source_count; ++s)
      checksum += read_lines<Cpu>(task.sources[s], lines, streaming);
  } else if (streaming) {
    write_lines<Cpu, true>(task, lines);
  } else {
    write_lines<Cpu, false>(task, lines);
  }
  checksum += move_single_words(task, {lines.end, range.end});
  finish_streaming();
  return checksum;
}

std::uint64_t move_portably(const TransferTask& task, WordRange range, bool streaming) {
  return move_range<PortableCpu>(task, range, streaming);
}

#if defined(__x86_64__)
__attribute__((target("avx2"), flatten)) std::uint64_t move_with_avx2(const TransferTask& task,
                                                                      WordRange range, bool streaming) {
  return move_range<Avx2Cpu>(task, range, streaming);
}

__attribute__((target("avx512f"), flatten)) std::uint64_t move_with_avx512(const TransferTask& task,
                                                                           WordRange range, bool streaming) {
  return move_range<Avx512Cpu>(task, range, streaming);
}
#endif

}  // namespace

std::vector<NamedCpuKernel> available_cpu_kernels() {
  std::vector<NamedCpuKernel> kernels;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) kernels.push_back({"AVX-512", move_with_avx512});
  if (__builtin_cpu_supports("avx2")) kernels.push_back({"AVX2", move_with_avx2});
#endif
  kernels.push_back({"portable", move_portably});
  return kernels;
}

}  // namespace xferbench
