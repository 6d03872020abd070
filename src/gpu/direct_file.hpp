#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace xferbench {

struct DirectFileRequest {
  int fd = -1;                  // opened with O_DIRECT; it stays the caller's
  std::span<std::byte> buffer;  // in the GPU's memory
  bool registers_buffer = true;
};

// A file and a GPU buffer between which data moves without passing through host memory.
class DirectFile {
 public:
  virtual ~DirectFile() = default;
  [[nodiscard]] virtual std::string library() const = 0;  // "cuFile" or "hipFile"
  // Moves all of `memory`, which lies in the buffer, or throws RunError. Threads may call it at once.
  virtual void transfer(bool writes, std::span<std::byte> memory, std::uint64_t file_offset) = 0;
};

}  // namespace xferbench
