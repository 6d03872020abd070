#include "run/memory/block_pool.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <optional>
#include <string_view>

#include "base/error.hpp"
#include "base/units.hpp"
#include "run/memory/cpu_affinity.hpp"

namespace xferbench {
namespace {

constexpr std::string_view kBindingCure = "In a container, add the capability SYS_NICE";

}  // namespace

BlockType block_type_of(const Machine& machine, const Memory& memory, Sharing sharing) {
  const MemoryTraits& traits = traits_of(memory.kind);
  if (traits.lies_on != DeviceKind::Node) return {{traits.lies_on, memory.index}, memory.kind, sharing};
  const MemoryKind kind = traits.indexed_by == DeviceKind::Node ? memory.kind : MemoryKind::Pinned;
  return {{DeviceKind::Node, node_of(machine, memory)}, kind, Sharing::None};
}

// CUDA clears new pinned memory with one thread, where we use many. On x86 both ways give small pages, and
// the same figures. On other hosts, and on AMD, the runtime's own memory differs from ordinary pages.
bool pins_sooner_in_place([[maybe_unused]] const Machine& machine, [[maybe_unused]] std::uint64_t bytes) {
#if defined(__x86_64__)
  return machine.vendor == GpuVendor::Nvidia && bytes >= 32 * kMiB;
#else
  return false;
#endif
}

bool places_by_binding(const Machine& machine, int node) {
  if (can_bind_memory()) return true;
  if (!machine.nodes.at(node).cpus.empty()) return false;
  throw RunError(fmt::format(
      "cannot place memory on NUMA node {}: this process may neither bind memory nor run on that node. {}",
      node, kBindingCure));
}

std::string verify_placement(std::span<std::byte> memory, int node, int os_node, bool bound) {
  const PagePlacement placement = locate_pages(memory, os_node);
  if (placement.elsewhere > 0) {
    throw RunError(
        fmt::format("{} of {} pages meant for NUMA node {} lie on physical node {}. Free memory on that "
                    "node, or use a smaller size",
                    placement.elsewhere, placement.pages, node, placement.other_node));
  }
  if (placement.unknown == 0) return "";
  if (bound)
    return fmt::format("memory is bound to NUMA node {}, but the kernel does not say where its pages lie",
                       node);
  return fmt::format(
      "the NUMA placement of host memory is unproven: this process may not bind memory, so it was placed by "
      "first touch. {}",
      kBindingCure);
}

Block::Block(const Machine& machine, GpuRuntime* runtime, int pinning_gpu, const BlockType& type,
             std::uint64_t bytes) {
  if (type.site.device == DeviceKind::Gpu) {
    allocation_ = runtime->allocate(type.site.index, type.kind, bytes, type.sharing);
    return;
  }
  const MemoryTraits& traits = traits_of(type.kind);
  if (!traits.migrates) {
    if (pinning_gpu < std::ssize(machine.gpus) && machine.gpus[pinning_gpu].busy) runtime = nullptr;
    if (type.pinned_in_place && runtime != nullptr &&
        try_pinning_in_place(machine, *runtime, pinning_gpu, type.site, bytes))
      return;
    allocate_on_node(machine, runtime, pinning_gpu, type, bytes);
    if (traits.pinned && pages_ && runtime != nullptr)
      registration_ = pin_in_place(*runtime, pinning_gpu, {data(), bytes});
    return;
  }
  // The job that moves managed pages also places them, before each iteration.
  allocation_ = runtime->allocate_migrating(pinning_gpu, bytes);
  if (!allocation_) throw UnavailableError("this GPU or its driver cannot move managed pages on demand");
  *data() = std::byte{1};
  if (locate_pages({data(), 1}, 0, false).unknown > 0) {
    caveat_ =
        "the kernel does not say where managed pages lie, so it is unproven on which NUMA node they lay, and "
        "that they moved to the GPU rather than being read or written in place";
  }
}

bool Block::try_pinning_in_place(const Machine& machine, GpuRuntime& runtime, int gpu, const Site& site,
                                 std::uint64_t bytes) {
  allocate_on_node(machine, &runtime, gpu, {site, MemoryKind::Registered}, bytes);
  try {
    registration_ = runtime.register_host(gpu, {data(), bytes});
  } catch (const RunError&) {
    registration_.reset();  // some sandboxes refuse this with an error of their own
  }
  if (registration_ && has_one_address()) return true;
  registration_.reset();
  pages_.reset();
  return false;
}

void Block::allocate_on_node(const Machine& machine, GpuRuntime* runtime, int pinning_gpu,
                             const BlockType& type, std::uint64_t bytes) {
  const int index = type.site.index;
  const MemoryTraits& traits = traits_of(type.kind);
  const auto allocate = [&](std::optional<int> os_node) {
    if (!traits.pinned || traits.paging != HostPaging::Any || runtime == nullptr) {
      pages_ = std::make_unique<HostPages>(bytes, os_node, traits.paging);
    } else {
      std::optional<NodePolicy> policy;
      if (os_node) policy.emplace(*os_node);
      allocation_ = runtime->allocate_pinned(pinning_gpu, type.kind, bytes);
    }
    for_chunks_on_node(machine, index, bytes, [&](std::uint64_t begin, std::uint64_t end) {
      for (std::uint64_t offset = begin; offset < end; offset += 4 * kKiB) data()[offset] = std::byte{1};
    });
  };
  // With one node there is nothing to choose, and the calls may not even exist.
  if (machine.nodes.size() + machine.hidden_nodes == 1) {
    allocate(std::nullopt);
    return;
  }
  const NumaNode& node = machine.nodes.at(index);
  const bool bound = places_by_binding(machine, index);
  if (bound) {
    allocate(node.os_index);
  } else {
    // A GPU runtime touches the pages as it pins them, so the allocation too must run on the node.
    std::async(std::launch::async, [&] {
      pin_this_thread(node.cpus);
      allocate(std::nullopt);
    }).get();
  }
  caveat_ = verify_placement({data(), bytes}, index, node.os_index, bound);
}

std::unique_ptr<GpuAllocation> pin_in_place(GpuRuntime& runtime, int gpu, std::span<std::byte> pages) {
  std::unique_ptr<GpuAllocation> registration = runtime.register_host(gpu, pages);
  if (!registration) throw UnavailableError("the GPU runtime cannot pin memory in place on this system");
  return registration;
}

// Moves the blocks that fit the wanted requests out of `stock`, and notes them in `chosen`.
BlockPool::Blocks BlockPool::take(Blocks& stock, std::span<const BlockRequest> requests,
                                  std::span<const size_t> wanted, bool exact,
                                  std::vector<const Block*>& chosen) {
  Blocks taken;
  for (const size_t i : wanted) {
    const auto [type, bytes] = requests[i];
    const auto found = stock.lower_bound({type, bytes});
    const bool fits =
        found != stock.end() && found->first.first == type && (!exact || found->first.second == bytes);
    chosen[i] = fits ? found->second.get() : nullptr;
    if (fits) taken.insert(stock.extract(found));
  }
  return taken;
}

// Nodes share the host's limit, such as a cgroup's, so idle blocks on one can leave another short.
void BlockPool::free_host_blocks_if_short(std::span<const BlockRequest> requests) {
  std::uint64_t most_held = 0;
  for (const BlockRequest& request : requests) {
    if (request.type.site.device == DeviceKind::Node) most_held += request.bytes;
  }
  for (const auto& [site, stock] : blocks_) {
    for (const auto& [key, block] : stock) most_held += site.device == DeviceKind::Node ? key.second : 0;
  }
  if (most_held <= machine_.free_host_bytes / 2) return;
  std::erase_if(blocks_, [](const auto& entry) { return entry.first.device == DeviceKind::Node; });
}

std::vector<const Block*> BlockPool::acquire(std::span<const BlockRequest> requests, int pinning_gpu) {
  free_host_blocks_if_short(requests);
  std::map<Site, std::vector<size_t>> by_site;
  for (size_t i = 0; i < requests.size(); ++i) by_site[requests[i].type.site].push_back(i);

  std::vector<const Block*> chosen(requests.size());
  for (auto& [site, wanted] : by_site) {
    std::sort(wanted.begin(), wanted.end(),
              [&](size_t a, size_t b) { return requests[a].bytes > requests[b].bytes; });
    Blocks& stock = blocks_[site];
    Blocks taken = take(stock, requests, wanted, false, chosen);
    const bool complete = taken.size() == wanted.size();
    stock.merge(taken);
    if (complete) continue;

    // The plan counted on this site's free memory, so only exact fits may stay.
    stock = take(stock, requests, wanted, true, chosen);
    for (const size_t i : wanted) {
      if (chosen[i] != nullptr) continue;
      const auto [type, bytes] = requests[i];
      auto block = std::make_unique<Block>(machine_, runtime_, pinning_gpu, type, bytes);
      chosen[i] = stock.emplace(std::pair(type, bytes), std::move(block))->second.get();
    }
  }
  return chosen;
}

}  // namespace xferbench
