#include "model/probe_host.hpp"

#include <atomic>

namespace xferbench {
namespace {

template <class Integer>
void add_integers(const AtomicAddends& addends, std::span<std::uint32_t> words) {
  auto* elements = reinterpret_cast<Integer*>(words.data());
  for (size_t i = 0; i < words.size_bytes() / sizeof(Integer); ++i) {
    std::atomic_ref(elements[i])
        .fetch_add(static_cast<Integer>(addends[i % kAtomicSlots]), std::memory_order_relaxed);
  }
}

template <AtomicType Type>
void add_floats(const AtomicAddends& addends, std::span<std::uint32_t> words) {
  for (size_t i = 0; i < words.size(); ++i) {
    const std::atomic_ref element(words[i]);
    const auto addend = static_cast<std::uint32_t>(addends[i % kAtomicSlots]);
    std::uint32_t seen = element.load(std::memory_order_relaxed);
    while (!element.compare_exchange_weak(seen, float_element_sum(Type, seen, addend),
                                          std::memory_order_relaxed)) {
    }
  }
}

}  // namespace

void add_atomically(AtomicType type, const AtomicAddends& addends, std::span<std::uint32_t> words) {
  switch (type) {
    case AtomicType::Int32:
      return add_integers<std::uint32_t>(addends, words);
    case AtomicType::Int64:
      return add_integers<std::uint64_t>(addends, words);
    case AtomicType::Fp32:
      return add_floats<AtomicType::Fp32>(addends, words);
    case AtomicType::Fp16:
      return add_floats<AtomicType::Fp16>(addends, words);
    case AtomicType::Bf16:
      return add_floats<AtomicType::Bf16>(addends, words);
  }
}

void write_links(const ChaseCycle& cycle, std::uint64_t first, std::uint64_t end,
                 std::span<std::uint32_t> words) {
  std::uint32_t word = cycle.word_at(first);
  for (std::uint64_t step = first + 1; step <= end; ++step) {
    const std::uint32_t next = cycle.word_at(step);
    words[word] = next;
    word = next;
  }
}

void follow_links(std::span<const std::uint32_t> words, std::uint64_t loads, ChaseTrail& trail) {
  size_t word = trail.word;
  std::uint64_t sum = 0;
  std::uint64_t done = 0;
  for (; done < loads && word < words.size(); ++done) {
    word = words[word];
    sum += word;
  }
  trail = {trail.loads + done, trail.sum + sum, static_cast<std::uint32_t>(word)};
}

ChaseTrail expected_trail(const ChaseCycle& cycle, std::uint64_t first, std::uint64_t loads) {
  ChaseTrail trail{.loads = loads, .word = cycle.word_at(first + loads)};
  for (std::uint64_t step = first + 1; step <= first + loads; ++step) trail.sum += cycle.word_at(step);
  return trail;
}

}  // namespace xferbench
