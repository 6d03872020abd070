#include "plan/storage_use.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/units.hpp"
#include "topology/storage/drive_facts.hpp"

namespace xferbench {
namespace {

constexpr std::uint64_t kBeyondAnyDrive = std::uint64_t{1} << 62;

// What a test does with one entry of TB_STORAGE_PATHS.
struct EntryUse {
  bool reads = false;
  bool writes = false;
  std::uint64_t bytes = 0;    // of all its regions
  std::uint64_t padding = 0;  // of the last region, if that is only read and so need not be whole blocks
};

using EntryUses = std::map<Memory, EntryUse>;

EntryUses uses_of_entries(const TestSpec& test, const Settings& settings, const Cluster& cluster) {
  EntryUses uses;
  for (const auto& [number, transfer] : entries_of<Transfer>(test)) {
    if (!touches_storage(transfer.route)) continue;
    const Memory& storage = storage_end(transfer.route);
    EntryUse& use = uses[storage];
    const bool writes = writes_storage(transfer.route);
    (writes ? use.writes : use.reads) = true;
    const bool with_guards = writes || !drive_of(storage, cluster).is_users();
    const std::uint64_t region = region_bytes(transfer.bytes, settings, with_guards);
    use.bytes = std::min(use.bytes + region, kBeyondAnyDrive);
    use.padding =
        with_guards || region >= kBeyondAnyDrive ? 0 : region - transfer.bytes - settings.data.byte_offset;
  }
  return uses;
}

// In words that follow the entry's name.
std::optional<std::string> why_users_data_is_refused(const Memory& storage, const EntryUses& uses,
                                                     const Settings& settings, const Cluster& cluster) {
  const Drive& drive = drive_of(storage, cluster);
  const EntryUse& use = uses.at(storage);
  if (settings.run.inject != Fault::None)
    return "holds data that is not xferbench's, so --inject is refused; name a folder in its place";
  if (use.writes) {
    if (auto why = why_protected(drive, settings.storage)) return why;
    if (use.reads) return "would be read and overwritten in one test; use two tests, or name a folder";
    for (const auto& [other, its_use] : uses) {
      if (other == storage || !may_be_one_file(storage, other, cluster)) continue;
      return fmt::format(
          "would be overwritten while {} uses the same file; name a folder, where each transfer gets a file "
          "of its own",
          storage_name(other, cluster));
    }
  }
  const bool may_grow = use.writes && drive.kind == StorageKind::File;
  if (may_grow || use.bytes - use.padding <= drive.bytes) return std::nullopt;
  return fmt::format("has {} bytes, and the test needs {}; use a smaller size or fewer transfers",
                     drive.bytes, use.bytes - use.padding);
}

// Ranks add up their needs where they share a file system.
std::optional<std::string> why_space_is_short(const EntryUses& uses, const Cluster& cluster) {
  std::map<std::pair<std::string, std::string>, std::uint64_t> needs;  // by host and volume
  for (const auto& [storage, use] : uses) {
    const Drive& drive = drive_of(storage, cluster);
    const bool grows = drive.kind == StorageKind::Folder || (drive.kind == StorageKind::File && use.writes);
    if (!grows || drive.total_bytes == 0) continue;  // some file systems state no size
    const std::string& host_id = cluster[storage.rank].host_id;
    const std::string host = drive.shared ? "" : host_id.empty() ? std::to_string(storage.rank) : host_id;
    std::uint64_t& need = needs[{host, drive.volume}];
    need = std::min(need + use.bytes - std::min(use.bytes, drive.allocated_bytes), kBeyondAnyDrive);
    const std::uint64_t usable = usable_bytes(drive.free_bytes, drive.total_bytes);
    if (need <= usable) continue;
    return fmt::format(
        "the test needs at least {} on the file system of {}, which has {} free, of which {} stay in "
        "reserve; use a "
        "smaller size or fewer transfers",
        approximate_size(need), storage_name(storage, cluster), approximate_size(drive.free_bytes),
        approximate_size(drive.free_bytes - usable));
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> why_not_a_storage_route(const Route& route) {
  if (route.sources.size() != 1 || route.destinations.size() != 1 ||
      is_storage(route.sources[0].kind) == is_storage(route.destinations[0].kind))
    return "a storage transfer goes between one S and one memory, as in S0->C0->C0 or G0->F0->S0";
  const Executor& executor = route.executor;
  if (any_memory(route, [&](const Memory& memory) { return memory.rank != executor.rank; }))
    return "a storage transfer stays within one rank; give its ends and its executor the same one";
  const Memory& memory = memory_end(route);
  if (traits_of(executor.kind).family != JobFamily::Storage) {
    if (runs_on_cpu(executor.kind) && !is_gpu_memory(memory.kind)) return std::nullopt;
    return "storage needs executor C for host memory, and executor F for GPU memory";
  }
  if (is_gpu_memory(memory.kind) && !traits_of(memory.kind).migrates && memory.index == executor.index)
    return std::nullopt;
  return fmt::format(
      "executor F{0} serves the memory of its own GPU, such as G{0}; for host memory use executor C",
      executor.index);
}

std::optional<std::string> why_protected(const Drive& drive, const StorageSettings& settings) {
  if (drive.kind == StorageKind::File && !settings.allow_overwrite) {
    return "is an existing file, and a write would destroy its data; name a folder, or set "
           "TB_STORAGE_ALLOW_OVERWRITE=1";
  }
  if (drive.kind == StorageKind::BlockDevice && !settings.allow_block_write) {
    return "is a block device, and a write would destroy its data; name a folder, or set "
           "TB_STORAGE_ALLOW_BLOCK_WRITE=1";
  }
  if (drive.write_problem.empty()) return std::nullopt;
  return drive.write_problem + ", so a write to it is refused";
}

std::optional<std::string> why_storage_is_refused(const TestSpec& test, const Settings& settings,
                                                  const Cluster& cluster) {
  const EntryUses uses = uses_of_entries(test, settings, cluster);
  for (const auto& [storage, use] : uses) {
    if (!drive_of(storage, cluster).is_users()) continue;
    if (const auto why = why_users_data_is_refused(storage, uses, settings, cluster))
      return fmt::format("{} {}", storage_name(storage, cluster), *why);
  }
  return why_space_is_short(uses, cluster);
}

std::uint64_t region_bytes(std::uint64_t bytes, const Settings& settings, bool with_guards) {
  if (bytes >= kBeyondAnyDrive) return kBeyondAnyDrive;
  const std::uint64_t extent = settings.data.byte_offset + bytes + (with_guards ? 2 * kGuardBytes : 0);
  return (extent + kStorageBlockBytes - 1) / kStorageBlockBytes * kStorageBlockBytes;
}

std::uint64_t staging_slots(int depth, std::uint64_t request_bytes, std::uint64_t requests) {
  constexpr std::uint64_t kLeastBytes = 16 * kMiB;
  return std::min(requests, std::max(std::uint64_t{2} * depth, kLeastBytes / request_bytes));
}

int deepest_queue(std::uint64_t bytes, const StorageSettings& settings) {
  constexpr std::uint64_t kBytesInFlight = 64 * kMiB;
  const std::uint64_t depth = std::clamp<std::uint64_t>(kBytesInFlight / settings.request_bytes, 4, 256);
  return static_cast<int>(std::min(depth, (bytes - 1) / settings.request_bytes + 1));
}

}  // namespace xferbench
