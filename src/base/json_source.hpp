#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/file_descriptor.hpp"

namespace xferbench {

// The text of a JSON document, in chunks, so that a file is never held whole. Whatever cannot be read, is
// too large, or is not UTF-8 at its start, throws InputError.
class JsonSource {
 public:
  JsonSource(std::string_view text, std::string name);  // `text` must outlive this
  JsonSource(const std::filesystem::path& file, std::uint64_t max_bytes);

  [[nodiscard]] const std::string& name() const { return name_; }

  // Never empty: at the end of the text it is one NUL, again and again. A byte order mark is left out.
  std::string_view next_chunk();

  // `place` points into the latest chunk.
  [[nodiscard]] std::string line_and_column(const char* place) const;
  [[nodiscard]] std::string_view rest_of_chunk(const char* place) const;

 private:
  struct Position {
    std::uint64_t line = 1;
    std::uint64_t column = 1;  // in bytes
    [[nodiscard]] Position after(std::string_view text) const;
  };

  std::string_view read_chunk();
  void mend_line_ends(std::span<char> chunk);

  std::string name_;
  std::string_view text_;  // what is left of a text that is no file
  FileDescriptor file_;    // none once it has ended
  std::unique_ptr<char[]> buffer_;
  std::uint64_t max_bytes_ = UINT64_MAX;
  std::uint64_t bytes_read_ = 0;
  std::string_view chunk_;
  Position chunk_start_;
  bool has_ended_ = false;
  bool ended_in_return_ = false;  // of the chunk before
};

}  // namespace xferbench
