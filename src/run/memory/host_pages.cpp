#include "run/memory/host_pages.hpp"

#include <fmt/format.h>
#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>
#include <string>

#include "base/error.hpp"
#include "base/units.hpp"

namespace xferbench {
namespace {

constexpr std::uint64_t kHugePage = 2 * kMiB;
constexpr unsigned long kMaskBits = 4096;  // more than any kernel's node limit
constexpr unsigned long kBitsPerMaskWord = 8 * sizeof(unsigned long);

std::vector<unsigned long> mask_of(int os_node) {
  std::vector<unsigned long> mask(kMaskBits / kBitsPerMaskWord);
  mask.at(os_node / kBitsPerMaskWord) = 1UL << (os_node % kBitsPerMaskWord);
  return mask;
}

std::string placement_refusal(int os_node) {
  return fmt::format("cannot place memory on NUMA node {}: {}", os_node, std::strerror(errno));
}

// Filters answer with either of these.
bool was_forbidden(long result) { return result != 0 && (errno == EPERM || errno == ENOSYS); }

// The node of each page, or a negative number.
std::vector<int> nodes_of_pages(std::vector<void*>& pages, bool may_fault) {
  std::vector<int> nodes(pages.size(), -1);
  if (syscall(SYS_move_pages, 0, pages.size(), pages.data(), nullptr, nodes.data(), 0) == 0) return nodes;
  // Docker forbids that call even with SYS_NICE, which allows this slower one.
  std::ranges::fill(nodes, -1);
  for (size_t i = 0; may_fault && i < pages.size(); ++i) {
    if (syscall(SYS_get_mempolicy, &nodes[i], nullptr, 0UL, pages[i], 0UL | MPOL_F_NODE | MPOL_F_ADDR) != 0)
      break;
  }
  return nodes;
}

// The kernel counts huge pages by mapping, so small pages anywhere in the memory's mapping count against it.
std::uint64_t bytes_not_in_huge_pages(std::span<const std::byte> memory) {
  const auto address = reinterpret_cast<std::uintptr_t>(memory.data());
  std::ifstream mappings("/proc/self/smaps");
  std::uint64_t own_bytes = 0;  // not zero within the lines of that mapping
  for (std::string line; std::getline(mappings, line);) {
    std::istringstream words(line);
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;
    std::string name;
    if (std::uint64_t kib = 0; own_bytes > 0 && line.starts_with("AnonHugePages:") && words >> name >> kib)
      return own_bytes - kib * kKiB;
    if (words >> std::hex >> begin && words.get() == '-' && words >> end)
      own_bytes = begin <= address && address + memory.size() <= end ? end - begin : 0;
  }
  return memory.size();
}

}  // namespace

// None of these calls changes anything: the range is empty, and the last mode is invalid.
bool can_bind_memory() {
  return !was_forbidden(syscall(SYS_mbind, nullptr, 0UL, MPOL_DEFAULT, nullptr, 0UL, 0U)) &&
         !was_forbidden(syscall(SYS_get_mempolicy, nullptr, nullptr, 0UL, nullptr, 0UL)) &&
         !was_forbidden(syscall(SYS_set_mempolicy, -1, nullptr, 0UL));
}

HostPages::HostPages(std::uint64_t bytes, std::optional<int> os_node, HostPaging paging) {
  if (paging == HostPaging::Huge) bytes += (0 - bytes) % kHugePage;
  const bool wants_huge = paging != HostPaging::Small && bytes >= kHugePage;
  if (!map(bytes + (wants_huge ? kHugePage : 0), 0, os_node)) {
    throw RunError(
        fmt::format("cannot allocate {} of host memory: {}", approximate_size(bytes), std::strerror(errno)));
  }
  // A kernel without transparent huge pages refuses either advice, and gives small ones.
  if (wants_huge) {
    data_ += (0 - reinterpret_cast<std::uintptr_t>(data_)) % kHugePage;
    madvise(data_, bytes, MADV_HUGEPAGE);
  } else if (paging == HostPaging::Small) {
    madvise(data_, bytes, MADV_NOHUGEPAGE);
  }
  if (paging == HostPaging::Huge) require_huge_pages(bytes, os_node);
}

void HostPages::Unmap::operator()(void* mapping) const { munmap(mapping, bytes); }

bool HostPages::map(std::uint64_t bytes, int flags, std::optional<int> os_node) {
  mapping_.reset();
  void* mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  if (mapping == MAP_FAILED) return false;
  mapping_ = {mapping, Unmap{bytes}};
  data_ = static_cast<std::byte*>(mapping);
  if (os_node && syscall(SYS_mbind, mapping, bytes, MPOL_BIND, mask_of(*os_node).data(), kMaskBits, 0) != 0)
    throw RunError(placement_refusal(*os_node));
  return true;
}

// Transparent huge pages come first, since the reserved ones may be meant for another program.
void HostPages::require_huge_pages(std::uint64_t bytes, std::optional<int> os_node) {
  constexpr int kReservedHugePages = MAP_HUGETLB | std::countr_zero(kHugePage) << MAP_HUGE_SHIFT;
  constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which older C libraries do not name
  for (std::uint64_t offset = 0; offset < bytes; offset += kHugePage) data_[offset] = std::byte{1};
  const std::uint64_t missing = bytes_not_in_huge_pages({data_, bytes});
  if (missing == 0) return;
  // If the node has too few reserved pages, the advice fails where a touch would kill the process.
  if (map(bytes, kReservedHugePages, os_node) && madvise(data_, bytes, kPopulateWrite) == 0) return;
  throw UnavailableError(
      fmt::format("the system gave {} transparent huge pages of 2M, and too few are reserved. Set "
                  "/sys/kernel/mm/transparent_hugepage/enabled to madvise, or raise vm.nr_hugepages",
                  missing < bytes ? "too few" : "no"));
}

NodePolicy::NodePolicy(int os_node) : previous_nodes_(kMaskBits / kBitsPerMaskWord) {
  if (syscall(SYS_get_mempolicy, &previous_mode_, previous_nodes_.data(), kMaskBits, nullptr, 0) != 0 ||
      syscall(SYS_set_mempolicy, MPOL_BIND, mask_of(os_node).data(), kMaskBits) != 0) {
    throw RunError(placement_refusal(os_node));
  }
}

NodePolicy::~NodePolicy() { syscall(SYS_set_mempolicy, previous_mode_, previous_nodes_.data(), kMaskBits); }

PagePlacement locate_pages(std::span<std::byte> memory, int os_node, bool may_fault) {
  constexpr size_t kBatch = 4096;
  const auto page_bytes = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  PagePlacement placement;
  std::vector<void*> pages;
  for (size_t offset = 0; offset < memory.size();) {
    pages.clear();
    for (; offset < memory.size() && pages.size() < kBatch; offset += page_bytes)
      pages.push_back(&memory[offset]);
    placement.pages += pages.size();
    for (const int node : nodes_of_pages(pages, may_fault)) {
      if (node < 0) {
        ++placement.unknown;
      } else if (node != os_node) {
        ++placement.elsewhere;
        placement.other_node = node;
      }
    }
  }
  return placement;
}

}  // namespace xferbench
