#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "model/traits.hpp"

namespace xferbench {

// False where the process may not say on which node memory is to lie, as under Docker's default seccomp
// profile. Pages then lie on the node of the CPU that touches them first.
bool can_bind_memory();

// Anonymous memory. With HostPaging::Any it is in huge pages where the kernel grants them. Failures throw
// RunError.
class HostPages {
 public:
  // Bound to the node with that OS number, if one is given. Only HostPaging::Huge touches the pages, to see
  // that all are huge. It throws UnavailableError if they are not.
  HostPages(std::uint64_t bytes, std::optional<int> os_node, HostPaging paging = HostPaging::Any);

  [[nodiscard]] std::byte* data() const { return data_; }

 private:
  struct Unmap {
    std::uint64_t bytes;
    void operator()(void* mapping) const;
  };

  bool map(std::uint64_t bytes, int flags, std::optional<int> os_node);
  void require_huge_pages(std::uint64_t bytes, std::optional<int> os_node);

  std::unique_ptr<void, Unmap> mapping_{nullptr, Unmap{0}};
  std::byte* data_ = nullptr;
};

// While it lives, what the calling thread allocates lies on one node.
class NodePolicy {
 public:
  explicit NodePolicy(int os_node);
  ~NodePolicy();
  NodePolicy(const NodePolicy&) = delete;
  NodePolicy& operator=(const NodePolicy&) = delete;

 private:
  int previous_mode_ = 0;
  std::vector<unsigned long> previous_nodes_;
};

struct PagePlacement {
  std::uint64_t pages = 0;
  std::uint64_t elsewhere = 0;
  std::uint64_t unknown = 0;  // the kernel does not say, as for some drivers' mappings
  int other_node = -1;        // of the last page found elsewhere
};

// Asks the kernel where each page lies. Unless it `may_fault`, it uses no call that could bring a page in,
// and a page that lies on a GPU counts as unknown.
PagePlacement locate_pages(std::span<std::byte> memory, int os_node, bool may_fault = true);

}  // namespace xferbench
