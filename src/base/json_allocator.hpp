#pragma once

#include <cstddef>
#include <cstdlib>
#include <new>

namespace xferbench {

// For RapidJSON's buffers. Its own allocator returns null when memory runs out, and nothing checks for that.
// NOLINTBEGIN(readability-identifier-naming): the names are RapidJSON's
struct JsonAllocator {
  static void* Realloc(void* block, size_t /*old_bytes*/, size_t bytes) {
    void* larger = std::realloc(block, bytes);
    if (larger == nullptr) throw std::bad_alloc();
    return larger;
  }
  static void Free(void* block) { std::free(block); }
};
// NOLINTEND(readability-identifier-naming)

}  // namespace xferbench
