#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

// The program is given one address for an allocation, and the emulator keeps the bytes at another.
// Unless a CPU may touch that memory, the first is mapped without access, so that touching it faults.

namespace xferbench {

struct Region {
  const void* process = nullptr;  // the runtime that it belongs to
  int end = 0;                    // where it lies: a GPU, kHostEnd or kPodEnd
  bool cpu_access = false;
  bool every_gpu = false;       // pinned or managed
  std::optional<int> importer;  // then no other GPU may touch it
  std::uint64_t bytes = 0;
  std::byte* address = nullptr;
  std::byte* storage = nullptr;  // null once freed
  bool migrates = false;         // its file is mapped at both addresses
};

// Maps a region and lists it for find_region. Its storage is the file `fd`, or anonymous if that is -1.
class MappedRegion {
 public:
  MappedRegion(const Region& wanted, int fd);
  ~MappedRegion();
  MappedRegion(const MappedRegion&) = delete;
  MappedRegion& operator=(const MappedRegion&) = delete;

  [[nodiscard]] const Region& region() const { return region_; }

 private:
  Region region_;
};

// Takes those pages from the CPUs, if they are of a region that migrates. The kernel then no longer finds
// them in host memory, until a CPU touches them again.
void move_pages_off_host(const void* address, std::uint64_t bytes);

// The region, live or lately freed, that `address` lies in or within a page of.
std::optional<Region> find_region(const void* address);

}  // namespace xferbench
