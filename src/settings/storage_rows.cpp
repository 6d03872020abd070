#include "settings/storage_rows.hpp"

#include <algorithm>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/units.hpp"

namespace xferbench {
namespace {

// An empty entry, as an unset shell variable leaves it, would give the later paths other numbers.
Setting storage_paths_setting(std::string& paths) {
  Setting setting =
      text_setting({"TB_STORAGE_PATHS", kPerRank}, paths, "Folders, files or block devices; the first is S0");
  setting.accepted = "paths with commas between them";
  setting.parse = [&paths](std::string_view text) {
    const std::string_view listed = text.substr(0, text.find_last_not_of(", \t\r\n") + 1);
    if (!listed.empty() && std::ssize(split_list(listed)) != std::ranges::count(listed, ',') + 1)
      throw InputError("an entry before the last path is empty");
    paths = listed;
  };
  return setting;
}

}  // namespace

SettingTable storage_rows(StorageSettings& storage) {
  return {
      storage_paths_setting(storage.paths),
      switch_setting("TB_STORAGE_ALLOW_OVERWRITE", storage.allow_overwrite,
                     "Let writes destroy the data of existing files"),
      switch_setting("TB_STORAGE_ALLOW_BLOCK_WRITE", storage.allow_block_write,
                     "Let writes destroy the data of block devices that are not in use"),
      switch_setting("TB_STORAGE_TIMED_SYNC", storage.timed_sync, "A write's time includes the flush"),
      switch_setting("TB_HIPFILE_SKIP_BUF_REGISTER", storage.skip_buffer_registration,
                     "Do not register GPU buffers with hipFile or cuFile"),
      size_setting("STORAGE_REQUEST_BYTES", storage.request_bytes, between(4 * kKiB, kGiB, 4 * kKiB),
                   "Bytes of one request to a drive"),
      choice_setting("STORAGE_INTERFACE", storage.interface, {"auto", "threads"},
                     "auto: io_uring where it is allowed; threads: a thread for each request in flight"),
      choice_setting("STORAGE_GPU_PATH", storage.gpu_path, {"auto", "direct", "staged"},
                     "Path of executor F; auto: direct where that works, else staged through host memory"),
  };
}

}  // namespace xferbench
