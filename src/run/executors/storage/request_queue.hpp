#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "run/memory/storage_file.hpp"

namespace xferbench {

// Whole blocks of a file, and the memory that they go to or come from.
struct StorageRequest {
  std::uint64_t number = 0;
  std::span<std::byte> memory;
  std::uint64_t file_offset = 0;
};

// Carries out requests of one direction side by side. One thread uses it.
class RequestQueue {
 public:
  virtual ~RequestQueue() = default;

  // How many more requests it takes now.
  [[nodiscard]] virtual size_t room() const = 0;
  virtual void submit(const StorageRequest& request) = 0;
  // Starts what was submitted, and adds the numbers of the requests that have ended to `ended`. With `wait`
  // there is at least one, so one must be under way. Throws RunError for a request that failed.
  virtual void reap(bool wait, std::vector<std::uint64_t>& ended) = 0;
  // Returns once no request can touch its memory any more, which on a hung drive is never.
  virtual void settle() noexcept = 0;
};

// Null where io_uring is absent or forbidden, as under Docker's default seccomp profile.
std::unique_ptr<RequestQueue> make_uring_queue(const StorageFile& file, bool writes, int depth);

// `depth` threads that each make one blocking call at a time. They run on the CPUs of the calling thread.
std::unique_ptr<RequestQueue> make_thread_queue(int depth, std::function<void(const StorageRequest&)> call);

}  // namespace xferbench
