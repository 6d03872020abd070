#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "cli/output/partial_file.hpp"

namespace xferbench {

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using OwnedFile = std::unique_ptr<std::FILE, FileCloser>;

// These throw RunError, which calls the stream `name`. Only the second flushes it.
void write_buffered(std::FILE* stream, std::string_view text, std::string_view name);
void write_fully(std::FILE* stream, std::string_view text, std::string_view name);

// True for `-`, and for another name of the file or pipe that standard output leads to.
bool names_standard_output(const std::string& path);

// Replaces each %h by the name of this host. %%h stands for %h itself.
std::string with_host_name(std::string path);

// Where an output goes. The text for a regular file collects in a PartialFile, and takes the file's name when
// it is committed. Standard output, a pipe or a device gets the text as it is written, unless writes are
// deferred.
class OutputFile {
 public:
  // Throws InputError if the path cannot be written or another run writes it. What is there stays untouched.
  explicit OutputFile(std::string path);

  // These throw RunError. After one has failed, the others do nothing.
  void write(std::string_view text);
  void rewrite(std::string_view text);  // in place of all text so far; a stream must have had none
  void commit();
  void write_whole(std::string_view text);  // the only text, which is committed
  void leave_partial();                     // ends an output that is not complete

  // For text that is easily made again, and so need not survive a kill or a power cut before commit(). From
  // now on, write() collects small texts and waits for no disk.
  void defer_writes();

  void discard();
  void remove_earlier_file();
  void share_with_all_users();  // before the first text

  [[nodiscard]] const std::string& name() const { return path_; }
  [[nodiscard]] bool is_stream() const { return !partial_; }
  [[nodiscard]] std::string partial_path() const { return partial_ ? partial_->path() : ""; }

 private:
  template <typename Step>
  void unless_failed(const Step& step);
  void write_now(std::string_view text);
  void write_held_back();

  std::string path_;
  std::optional<PartialFile> partial_;
  OwnedFile owned_;
  std::FILE* stream_ = nullptr;
  std::string held_back_;  // deferred; or for standard error, where messages would land in the middle of it
  bool defers_writes_ = false;
  bool failed_ = false;
};

}  // namespace xferbench
