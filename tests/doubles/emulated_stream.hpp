#pragma once

#include <functional>
#include <memory>

#include "gpu/gpu_runtime.hpp"
#include "tests/doubles/emulated_driver.hpp"
#include "tests/doubles/emulated_launch.hpp"

namespace xferbench {

// What GpuStream::lend() points to, for an emulated library.
class LentStream {
 public:
  virtual ~LentStream() = default;
  // Queues work that runs like a kernel.
  virtual void queue(std::function<void(EmulatedLaunch&)> work) = 0;
};

// The stream that this thread has lent last. It stands for the thread's current GPU.
const LentStream* last_lent_stream();

// Each stream is a thread. After a fault it skips the rest of its work.
std::unique_ptr<GpuStream> make_emulated_stream(const std::shared_ptr<EmulatedDriver>& driver, int gpu,
                                                const StreamOptions& options);

std::unique_ptr<GpuEvent> make_emulated_event(int gpu);

}  // namespace xferbench
