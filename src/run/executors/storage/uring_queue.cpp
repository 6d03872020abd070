#include <fmt/format.h>
#include <liburing.h>

#include <cerrno>
#include <numeric>
#include <utility>

#include "run/executors/storage/request_queue.hpp"

namespace xferbench {
namespace {

class UringQueue final : public RequestQueue {
 public:
  UringQueue(const StorageFile& file, bool writes, int depth)
      : file_(file), writes_(writes), requests_(depth), free_slots_(depth) {
    std::iota(free_slots_.begin(), free_slots_.end(), 0);
    // These flags spare the thread an interrupt for each request. Kernels before 6.1 refuse them.
#ifdef IORING_SETUP_DEFER_TASKRUN
    is_open_ =
        io_uring_queue_init(depth, &ring_, IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN) == 0;
#endif
    is_open_ = is_open_ || io_uring_queue_init(depth, &ring_, 0) == 0;
  }

  ~UringQueue() override {
    if (is_open_) io_uring_queue_exit(&ring_);
  }
  UringQueue(const UringQueue&) = delete;
  UringQueue& operator=(const UringQueue&) = delete;

  // Early kernels, and sandboxes, have rings without these operations.
  [[nodiscard]] bool works() {
    const std::unique_ptr<io_uring_probe, void (*)(io_uring_probe*)> probe(
        is_open_ ? io_uring_get_probe_ring(&ring_) : nullptr, io_uring_free_probe);
    return probe && io_uring_opcode_supported(probe.get(), writes_ ? IORING_OP_WRITE : IORING_OP_READ) != 0;
  }

  [[nodiscard]] size_t room() const override { return free_slots_.size(); }

  void submit(const StorageRequest& request) override {
    const size_t slot = free_slots_.back();
    free_slots_.pop_back();
    requests_[slot] = request;
    io_uring_sqe* entry = io_uring_get_sqe(&ring_);  // the ring has room for every slot
    io_uring_prep_rw(writes_ ? IORING_OP_WRITE : IORING_OP_READ, entry, file_.fd(), request.memory.data(),
                     static_cast<unsigned>(request.memory.size()), request.file_offset);
    entry->user_data = slot;
    // Requests that are held back for a batch would leave the drive with fewer than the count asks for.
    if (const int result = io_uring_submit(&ring_); result < 0 && !is_passing(-result))
      file_.fail("submit a request", -result);
  }

  void reap(bool wait, std::vector<std::uint64_t>& ended) override {
    const size_t before = ended.size();
    do {
      if (io_uring_cq_ready(&ring_) == 0) enter(wait);
      for (io_uring_cqe* completion = nullptr;
           io_uring_cq_ready(&ring_) > 0 && io_uring_peek_cqe(&ring_, &completion) == 0;) {
        const int result = completion->res;
        const StorageRequest& request = take(completion);
        // A blocking call finishes a request that fell short, or finds out why it did.
        if (result < 0 && !is_passing(-result))
          file_.fail(fmt::format("{} at byte {}", writes_ ? "write" : "read", request.file_offset), -result);
        if (std::cmp_less(result, request.memory.size()))
          file_.transfer(writes_, request.memory, request.file_offset);
        ended.push_back(request.number);
      }
    } while (wait && ended.size() == before);
  }

  // Requests that the kernel has not taken are never started.
  void settle() noexcept override {
    while (free_slots_.size() + io_uring_sq_ready(&ring_) < requests_.size()) {
      io_uring_cqe* completion = nullptr;
      if (io_uring_wait_cqe(&ring_, &completion) == 0) take(completion);
    }
  }

 private:
  static bool is_passing(int error) { return error == EINTR || error == EAGAIN; }

  void enter(bool wait) {
#ifdef IORING_SETUP_DEFER_TASKRUN
    const int result = wait ? io_uring_submit_and_wait(&ring_, 1) : io_uring_submit_and_get_events(&ring_);
#else
    const int result = io_uring_submit_and_wait(&ring_, wait ? 1 : 0);
#endif
    if (result < 0 && !is_passing(-result)) file_.fail("wait for a request", -result);
  }

  const StorageRequest& take(io_uring_cqe* completion) {
    free_slots_.push_back(completion->user_data);
    io_uring_cqe_seen(&ring_, completion);
    return requests_[free_slots_.back()];
  }

  const StorageFile& file_;
  bool writes_;
  std::vector<StorageRequest> requests_;  // by slot
  std::vector<size_t> free_slots_;
  io_uring ring_{};
  bool is_open_ = false;
};

}  // namespace

std::unique_ptr<RequestQueue> make_uring_queue(const StorageFile& file, bool writes, int depth) {
  auto queue = std::make_unique<UringQueue>(file, writes, depth);
  if (!queue->works()) return nullptr;
  return queue;
}

}  // namespace xferbench
