#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "settings/settings.hpp"
#include "topology/machine.hpp"

namespace xferbench {

// Whether a buffer of this size is meant to stay in a node's caches. If not, stores to it stream.
inline bool stays_cached(CacheMode mode, const NumaNode& node, std::uint64_t bytes) {
  return mode == CacheMode::Warm && 2 * bytes <= node.cache_bytes;
}

// Writes the lines back and drops them from every CPU's caches.
void flush_from_caches(std::span<const std::byte> memory);

void load_into_caches(std::span<const std::byte> memory);

#if defined(__x86_64__)
inline constexpr bool kStreamingPassesCaches = true;
// A device's reads leave nothing in the CPUs' caches, and its writes take at most an eighth of them.
inline constexpr bool kDevicesSpareCaches = true;
#else
inline constexpr bool kStreamingPassesCaches = false;
inline constexpr bool kDevicesSpareCaches = false;
#endif

// Copies past the caches where the CPU can. Call finish_streaming() before others look.
void stream_words(std::span<const std::uint32_t> words, std::uint32_t* destination);
void finish_streaming();

}  // namespace xferbench
