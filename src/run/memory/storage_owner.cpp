#include "run/memory/storage_owner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/bounded_call.hpp"
#include "base/units.hpp"
#include "plan/storage_use.hpp"

namespace xferbench {
namespace {

// The buffers of one entry of TB_STORAGE_PATHS. In a folder each has a file of its own, and in a user's file
// a region. It fills and checks them with plain blocking calls, which share no code with the timed requests.
class StorageOwner final : public BufferOwner {
 public:
  using BufferOwner::BufferOwner;

  // Closing a file frees its space, and may hang like any other call.
  ~StorageOwner() override {
    users_file_.reset();
    try {
      within_timeout([regions = std::move(regions_)]() mutable { regions.clear(); });
    } catch (const std::exception&) {
      return;  // the files are closed when their drive answers, or when the process ends
    }
  }

  bool allocate(size_t number, const Buffer& buffer) override {
    const bool with_guards = !buffer.is_users_data;
    Region region{file_for(buffer), drive_.is_users() ? users_bytes_ : 0,
                  region_bytes(buffer.bytes, buffers_.settings, with_guards)};
    region.data = region.start + (with_guards ? buffer.front_bytes : buffers_.settings.data.byte_offset);
    users_bytes_ += region.bytes;
    regions_[number] = region;
    if (with_guards) within_timeout([region] { region.file->make_room(region.start, region.bytes); });
    return true;
  }

  void read(const BufferRef& start, std::span<std::uint32_t> words) override {
    const std::vector<std::uint32_t> found = within_timeout(
        [file = regions_.at(start.buffer).file, at = place_of(start).offset, count = words.size()] {
          std::vector<std::uint32_t> copy(count);
          file->read(at, std::as_writable_bytes(std::span(copy)));
          return copy;
        });
    std::ranges::copy(found, words.begin());
  }

  void write(const BufferRef& start, std::span<const std::uint32_t> words) override {
    within_timeout([file = regions_.at(start.buffer).file, at = place_of(start).offset,
                    copy = std::vector(words.begin(), words.end())] {
      file->write(at, std::as_bytes(std::span(copy)));
    });
  }

  Completion prepare_caches(std::span<const BufferUse> uses, bool /*just_poisoned*/) override {
    return [this, uses] {
      for (const BufferUse& use : uses) {
        within_timeout(
            [region = regions_.at(use.buffer)] { region.file->drop_from_cache(region.start, region.bytes); });
      }
    };
  }

  [[nodiscard]] FilePlace place_of(const BufferRef& ref) const {
    const Region& region = regions_.at(ref.buffer);
    return {region.file.get(), region.data + ref.offset};
  }

 private:
  struct Region {
    std::shared_ptr<StorageFile> file;  // a call that hangs keeps it open
    std::uint64_t start = 0;
    std::uint64_t bytes = 0;
    std::uint64_t data = 0;  // the offset of the data, behind the guard
  };

  template <class Call>
  std::invoke_result_t<Call> within_timeout(Call call) const {
    return call_within(timeout_s_, name_, std::move(call));
  }

  // The plan has refused all that this does. It is checked again here, where the file is opened.
  std::shared_ptr<StorageFile> file_for(const Buffer& buffer) {
    if (drive_.kind == StorageKind::Hung) throw StallError(name_ + " did not answer when the run began");
    const FileAccess access = !drive_.is_users()     ? FileAccess::Own
                              : buffer.is_users_data ? FileAccess::ReadOnly
                                                     : FileAccess::Overwrite;
    if (const auto why = why_protected(drive_, buffers_.settings.storage);
        why && access == FileAccess::Overwrite)
      throw RunError(fmt::format("{} {}", name_, *why));
    if (users_file_ && users_file_->access() != access)
      throw RunError(name_ + " cannot be read and overwritten in one test");
    if (users_file_) return users_file_;
    auto file = within_timeout([drive = drive_, name = name_, access] {
      return std::make_shared<StorageFile>(drive, name, access);
    });
    if (drive_.is_users()) users_file_ = file;
    return file;
  }

  // The flush keeps this work out of the time of the next write.
  void fill_region(const PatternRegion& region) override {
    constexpr std::uint64_t kPieceWords = 4 * kMiB;
    std::vector<std::uint32_t> piece;
    for (std::uint64_t first = 0; first < region.words; first += piece.size()) {
      piece.resize(std::min(kPieceWords, region.words - first));
      generate_words(region.pattern, first, piece);
      write({region.start.buffer, region.start.offset + static_cast<std::int64_t>(4 * first)}, piece);
    }
    within_timeout([file = regions_.at(region.start.buffer).file] { file->flush(); });
  }

  // A user's file that another program has written says nothing against its drive.
  CheckTally check_region(const PatternRegion& region) override {
    const CheckTally tally = BufferOwner::check_region(region);
    const std::shared_ptr<StorageFile> file = regions_.at(region.start.buffer).file;
    if (tally.matches != region.words && file->access() == FileAccess::ReadOnly &&
        within_timeout([file] { return file->was_modified(); }))
      throw RunError(name_ + ": another program has changed it during the test");
    return tally;
  }

  const Drive& drive_ = buffers_.machine.drives.at(index_);
  const std::string name_ = fmt::format("S{} ({})", index_, drive_.path);
  const double timeout_s_ = buffers_.settings.run.timeout_s;
  std::map<size_t, Region> regions_;  // by buffer
  std::shared_ptr<StorageFile> users_file_;
  std::uint64_t users_bytes_ = 0;  // of the regions in it
};

}  // namespace

std::unique_ptr<BufferOwner> make_storage_owner(const BufferSet& buffers, const Site& site) {
  return std::make_unique<StorageOwner>(buffers, site);
}

FilePlace file_place_of(BufferSet& buffers, const BufferRef& ref) {
  return dynamic_cast<const StorageOwner&>(buffers.owner_of(ref)).place_of(ref);
}

}  // namespace xferbench
