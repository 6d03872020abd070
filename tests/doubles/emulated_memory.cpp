#include "tests/doubles/emulated_memory.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>

#include "base/error.hpp"

namespace xferbench {
namespace {

// The addresses of so many freed regions stay reserved, so that a stale pointer is known as one.
constexpr size_t kFreedRegionsKept = 32;

struct RegionList {
  std::mutex mutex;
  std::map<const std::byte*, Region> by_reservation;
  std::deque<const std::byte*> freed;
};

// One for all runtimes, since they share an address space.
RegionList& region_list() {
  static RegionList list;
  return list;
}

std::uint64_t margin_bytes() { return sysconf(_SC_PAGESIZE); }

std::uint64_t reserved_bytes(const Region& region) {
  return (region.bytes + margin_bytes() - 1) / margin_bytes() * margin_bytes() + 2 * margin_bytes();
}

std::byte* map_pages(std::byte* where, std::uint64_t bytes, int access, int fd) {
  const int kind = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED;
  void* pages = mmap(where, bytes, access, kind | (where != nullptr ? MAP_FIXED : 0), fd, 0);
  if (pages == MAP_FAILED)
    throw RunError(fmt::format("cannot map {} bytes: {}", bytes, std::strerror(errno)));
  return static_cast<std::byte*>(pages);
}

}  // namespace

MappedRegion::MappedRegion(const Region& wanted, int fd) : region_(wanted) {
  std::byte* reservation = map_pages(nullptr, reserved_bytes(region_), PROT_NONE, -1);
  region_.address = reservation + margin_bytes();
  if (region_.cpu_access)
    region_.storage = map_pages(region_.address, region_.bytes, PROT_READ | PROT_WRITE, fd);
  if (!region_.cpu_access || region_.migrates)
    region_.storage = map_pages(nullptr, region_.bytes, PROT_READ | PROT_WRITE, fd);
  madvise(region_.storage, region_.bytes, MADV_HUGEPAGE);  // only for speed, so it may fail

  const std::scoped_lock lock(region_list().mutex);
  region_list().by_reservation[reservation] = region_;
}

MappedRegion::~MappedRegion() {
  if (region_.cpu_access) map_pages(region_.address, region_.bytes, PROT_NONE, -1);
  if (region_.storage != region_.address) munmap(region_.storage, region_.bytes);

  RegionList& list = region_list();
  const std::scoped_lock lock(list.mutex);
  list.freed.push_back(region_.address - margin_bytes());
  list.by_reservation[list.freed.back()].storage = nullptr;
  if (list.freed.size() > kFreedRegionsKept) {
    const Region oldest = list.by_reservation.extract(list.freed.front()).mapped();
    munmap(oldest.address - margin_bytes(), reserved_bytes(oldest));
    list.freed.pop_front();
  }
}

void move_pages_off_host(const void* address, std::uint64_t bytes) {
  const std::optional<Region> region = find_region(address);
  if (!region || !region->migrates) return;
  const std::uint64_t offset = static_cast<const std::byte*>(address) - region->address;
  const std::uint64_t first = offset / margin_bytes() * margin_bytes();
  if (madvise(region->address + first, offset + bytes - first, MADV_DONTNEED) != 0)
    throw RunError(fmt::format("cannot unmap managed pages: {}", std::strerror(errno)));
}

std::optional<Region> find_region(const void* address) {
  const auto* byte = static_cast<const std::byte*>(address);
  RegionList& list = region_list();
  const std::scoped_lock lock(list.mutex);
  auto entry = list.by_reservation.upper_bound(byte);
  if (entry == list.by_reservation.begin()) return std::nullopt;
  --entry;
  if (byte >= entry->first + reserved_bytes(entry->second)) return std::nullopt;
  return entry->second;
}

}  // namespace xferbench
