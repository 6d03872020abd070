#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/test_result.hpp"
#include "run/executors/job.hpp"
#include "run/executors/storage/request_queue.hpp"
#include "run/executors/storage/staging.hpp"
#include "run/memory/storage_owner.hpp"

namespace xferbench {

// One transfer between a file and memory. Its whole blocks go as requests that are in flight together. The
// parts of blocks at its two ends go one by one, through host memory.
class StorageLane {
 public:
  StorageLane(const Work& work, const JobContext& context);

  // One thread makes both calls, since they may hang with the drive. Nothing is under way once they return
  // or throw.
  void prepare();
  void run(const std::atomic<bool>& cancelled);

  // Between iterations. The last one's data in the bounce buffer would hide a request or copy that is lost.
  void poison_bounce_buffer();

  [[nodiscard]] const StorageMethod& method() const { return method_; }  // once prepared
  [[nodiscard]] const std::string& file_name() const { return place_.file->name(); }

 private:
  [[nodiscard]] std::uint64_t file_offset_of(std::span<const std::byte> part) const {
    return place_.offset + (part.data() - memory_.data());
  }
  void try_direct_path();
  void open_queue();
  void move_end(std::span<std::byte> part);
  void move_blocks(const std::atomic<bool>& cancelled);

  const Settings& settings_;
  GpuRuntime* runtime_;
  bool writes_;
  int depth_;
  FilePlace place_;
  std::span<std::byte> memory_;
  std::span<std::byte> buffer_;  // around the memory, with its guards
  std::optional<int> gpu_;       // that holds the memory

  RequestRange blocks_;
  std::vector<std::span<std::byte>> ends_;
  std::uint64_t slots_ = 0;  // of the staging ring; 0 if the requests use the memory itself
  StorageMethod method_;
  std::optional<BounceBuffer> bounce_;
  std::unique_ptr<DirectFile> direct_;
  std::unique_ptr<RequestQueue> queue_;
};

}  // namespace xferbench
