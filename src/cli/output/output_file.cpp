#include "cli/output/output_file.hpp"

#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <utility>

#include "base/error.hpp"
#include "base/units.hpp"

namespace xferbench {
namespace {

// Also where the last link leads to a file that does not exist yet.
std::filesystem::path behind_links(std::filesystem::path path) {
  while (std::filesystem::is_symlink(path)) path = path.parent_path() / std::filesystem::read_symlink(path);
  return path;
}

}  // namespace

void write_buffered(std::FILE* stream, std::string_view text, std::string_view name) {
  if (std::fwrite(text.data(), 1, text.size(), stream) != text.size())
    throw RunError(cannot_write(std::string(name)));
}

void write_fully(std::FILE* stream, std::string_view text, std::string_view name) {
  write_buffered(stream, text, name);
  if (std::fflush(stream) != 0) throw RunError(cannot_write(std::string(name)));
}

bool names_standard_output(const std::string& path) { return path == "-" || leads_to(path, STDOUT_FILENO); }

std::string with_host_name(std::string path) {
  utsname system{};
  if (uname(&system) != 0) throw RunError("cannot tell the name of this host");
  const std::string_view host = system.nodename;
  for (size_t at = path.find("%h"); at != std::string::npos; at = path.find("%h", at)) {
    if (at > 0 && path[at - 1] == '%') {
      path.erase(at, 1);
    } else {
      path.replace(at, 2, host);
      at += host.size();
    }
  }
  return path;
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  if (names_standard_output(path_) || leads_to(path_, STDERR_FILENO)) {
    stream_ = names_standard_output(path_) ? stdout : stderr;
    if (stream_ == stdout) path_ = "to standard output";
    return;
  }
  struct stat status = {};
  const bool exists = stat(path_.c_str(), &status) == 0;
  if (path_.empty()) throw InputError("the name of an output file is empty");
  if (exists ? access(path_.c_str(), W_OK) != 0 : errno != ENOENT) throw InputError(cannot_write(path_));
  if (exists && !S_ISREG(status.st_mode)) {
    owned_.reset(std::fopen(path_.c_str(), "we"));
    if (!owned_) throw InputError(cannot_write(path_));
    stream_ = owned_.get();
  } else {
    partial_.emplace(behind_links(path_), path_);
  }
}

template <typename Step>
void OutputFile::unless_failed(const Step& step) {
  if (std::exchange(failed_, true)) return;
  step();
  failed_ = false;
}

void OutputFile::write_now(std::string_view text) {
  unless_failed([&] { partial_ ? partial_->append(text) : write_fully(stream_, text, path_); });
}

void OutputFile::write_held_back() {
  if (!held_back_.empty()) write_now(held_back_);
  held_back_.clear();
}

void OutputFile::write(std::string_view text) {
  constexpr size_t kCollectedBytes = 64 * kKiB;
  if (stream_ != stderr && !defers_writes_) return write_now(text);
  held_back_ += text;
  if (stream_ != stderr && held_back_.size() >= kCollectedBytes) write_held_back();
}

void OutputFile::rewrite(std::string_view text) {
  if (!partial_) return write(text);
  held_back_.clear();
  unless_failed([&] { partial_->rewrite(text); });
}

void OutputFile::commit() {
  write_held_back();
  if (partial_) unless_failed([&] { partial_->commit(); });
}

void OutputFile::write_whole(std::string_view text) {
  defer_writes();
  write_now(text);
  commit();
}

void OutputFile::defer_writes() {
  defers_writes_ = true;
  if (partial_) partial_->sync_only_at_end();
}

void OutputFile::leave_partial() {
  write_held_back();
  if (partial_) partial_->sync();
}

void OutputFile::share_with_all_users() {
  if (partial_) partial_->share_with_all_users();
}

void OutputFile::remove_earlier_file() {
  if (partial_) partial_->remove_target();
}

void OutputFile::discard() {
  if (partial_) partial_->discard();
}

}  // namespace xferbench
