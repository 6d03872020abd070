#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "tests/doubles/link_model.hpp"
#include "topology/machine.hpp"

namespace xferbench {

enum class Accessor : std::uint8_t { Kernel, CopyEngine, Hsa };

struct ResolvedBytes {
  std::byte* storage = nullptr;
  int end = kHostEnd;
  bool unpinned = false;
};

// The state of one process's GPUs, shared by its runtime, streams and allocations.
class EmulatedDriver {
 public:
  EmulatedDriver(const Machine& machine, const EmulatorOptions& options);

  [[nodiscard]] const Machine& machine() const { return paths_.machine(); }
  [[nodiscard]] const EmulatorOptions& options() const { return paths_.options(); }
  [[nodiscard]] const DataPaths& paths() const { return paths_; }
  [[nodiscard]] const Gpu& gpu(int index) const;

  // Throws the RunError that names this GPU, unless `holds`.
  static void require(bool holds, int gpu, std::string_view complaint);

  void enable_peer_access(int gpu, int owner);
  // Where the bytes really are. Throws unless `gpu` may touch them all.
  [[nodiscard]] ResolvedBytes resolve(int gpu, Accessor accessor, const void* address,
                                      std::uint64_t bytes) const;

  // Host memory that is pinned in place.
  void register_pages(std::span<std::byte> pages);
  void unregister_pages(std::span<std::byte> pages);

  // The capacity of a GPU, or of kHostEnd.
  [[nodiscard]] std::uint64_t free_bytes(int end) const;
  void take_bytes(int end, std::uint64_t bytes);
  void return_bytes(int end, std::uint64_t bytes);

  // Freeing memory and loading a kernel wait for queued work, as they may in CUDA and HIP.
  void count_queued_work(int gpu, int change);
  void wait_for_queued_work();
  void load_kernel(int gpu, size_t kernel);

  // A block waits until the GPU has room for it.
  void admit_block(int gpu);
  void retire_block(int gpu);

  // The host's modelled clock. It advances when the host sees a stream become idle.
  [[nodiscard]] double host_time_s() const;
  void advance_host_time(double seconds);
  [[nodiscard]] std::shared_ptr<GatedWork> gathering_gated_work();
  [[nodiscard]] std::uint64_t next_serial();

 private:
  struct GpuState {
    std::uint64_t free_bytes = 0;
    int free_block_places = 0;
    int queued_work = 0;
    std::set<int> peers;
    std::set<size_t> loaded_kernels;
  };

  [[nodiscard]] bool may_touch_peer(int gpu, int owner, Accessor accessor) const;

  [[nodiscard]] bool is_registered(const std::byte* first, std::uint64_t bytes) const;

  DataPaths paths_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<GpuState> states_;
  std::map<const std::byte*, std::uint64_t> registered_;  // sizes, by address
  std::uint64_t free_host_bytes_;
  double host_time_s_ = 1;
  std::shared_ptr<GatedWork> gated_work_;
  std::uint64_t serial_ = 0;
};

}  // namespace xferbench
