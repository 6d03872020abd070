#include "base/json_source.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <numeric>
#include <utility>

#include "base/bounded_read.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace xferbench {
namespace {

constexpr size_t kJsonChunkBytes = 64 * kKiB;
constexpr std::uint64_t kMaxPipedJsonBytes = 512 * kMiB;  // a pipe may have no end

[[noreturn]] void refuse_large_json(const std::string& name, std::uint64_t max_bytes) {
  throw InputError(fmt::format("{}: larger than the limit of {}", name, approximate_size(max_bytes)));
}

// std::count would sum in 64 bits, which the compiler vectorises badly.
size_t count_line_ends(std::string_view text) {
  constexpr size_t kStep = 240;
  const auto add = [](std::uint8_t sum, char letter) -> std::uint8_t {
    return sum + (letter == '\n' ? 1 : 0);
  };
  size_t count = 0;
  for (size_t start = 0; start < text.size(); start += kStep) {
    const std::string_view part = text.substr(start, kStep);
    count += std::accumulate(part.begin(), part.end(), std::uint8_t{0}, add);
  }
  return count;
}

}  // namespace

JsonSource::JsonSource(std::string_view text, std::string name) : name_(std::move(name)), text_(text) {}

JsonSource::JsonSource(const std::filesystem::path& file, std::uint64_t max_bytes)
    : name_(file.string()), file_(open(file.c_str(), O_RDONLY | O_CLOEXEC)), max_bytes_(max_bytes) {
  struct stat status = {};
  if (!file_ || fstat(file_.get(), &status) != 0) refuse_unreadable(name_);
  if (!S_ISREG(status.st_mode)) max_bytes_ = std::min(max_bytes_, kMaxPipedJsonBytes);
  if (std::cmp_greater(status.st_size, max_bytes_)) refuse_large_json(name_, max_bytes_);
  buffer_ = std::make_unique_for_overwrite<char[]>(kJsonChunkBytes);
}

// Only the last chunk is short, however a pipe hands out its text.
std::string_view JsonSource::read_chunk() {
  if (!file_) return std::exchange(text_, {});
  size_t filled = 0;
  while (file_ && filled < kJsonChunkBytes) {
    const ssize_t count = read(file_.get(), buffer_.get() + filled, kJsonChunkBytes - filled);
    if (count < 0 && errno != EINTR) refuse_unreadable(name_);
    if (count == 0) file_ = FileDescriptor();
    if (count > 0) filled += static_cast<size_t>(count);
  }
  mend_line_ends({buffer_.get(), filled});
  return {buffer_.get(), filled};
}

// The parser ends a comment only at LF, so a CR by itself becomes one.
void JsonSource::mend_line_ends(std::span<char> chunk) {
  const std::string_view text(chunk.data(), chunk.size());
  if (std::exchange(ended_in_return_, text.ends_with('\r')) && text.starts_with('\n')) chunk[0] = ' ';
  for (size_t place = 0; (place = text.find('\r', place)) != std::string_view::npos; ++place) {
    if (!text.substr(place).starts_with("\r\n")) chunk[place] = '\n';
  }
}

std::string_view JsonSource::next_chunk() {
  if (has_ended_) return chunk_;
  chunk_start_ = chunk_start_.after(chunk_);
  chunk_ = read_chunk();
  const bool is_first = bytes_read_ == 0;
  bytes_read_ += chunk_.size();
  if (bytes_read_ > max_bytes_) refuse_large_json(name_, max_bytes_);
  if (is_first) {
    constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
    refuse_other_encodings(name_, chunk_.substr(0, 8));
    if (chunk_.starts_with(kByteOrderMark)) chunk_.remove_prefix(kByteOrderMark.size());
    if (chunk_.empty()) throw InputError(name_ + ": not valid JSON: the file is empty");
  }
  has_ended_ = chunk_.empty();
  if (has_ended_) chunk_ = {"\0", 1};
  return chunk_;
}

JsonSource::Position JsonSource::Position::after(std::string_view text) const {
  const size_t last_end = text.rfind('\n');
  if (last_end == std::string_view::npos) return {line, column + text.size()};
  return {line + count_line_ends(text), text.size() - last_end};
}

std::string JsonSource::line_and_column(const char* place) const {
  const Position position = chunk_start_.after(chunk_.substr(0, chunk_.size() - rest_of_chunk(place).size()));
  return fmt::format("line {}, column {}", position.line, position.column);
}

std::string_view JsonSource::rest_of_chunk(const char* place) const {
  return chunk_.substr(static_cast<size_t>(place - chunk_.data()));
}

}  // namespace xferbench
