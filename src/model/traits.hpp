#pragma once

#include <cstdint>
#include <span>
#include <string_view>

// One row for each kind of memory and of executor. Code asks the row, not the kind, so that a new kind is
// an enumerator here and a row in traits.cpp.

namespace xferbench {

// Each value is the memory's letter in the language.
enum class MemoryKind : char {
  Pinned = 'C',
  PinnedNearGpu = 'P',
  Coherent = 'B',
  NonCoherent = 'D',
  HostUncached = 'K',
  Unpinned = 'H',
  Gpu = 'G',
  FineGrained = 'F',
  GpuUncached = 'U',
  Managed = 'M',
  Storage = 'S',
  // Only presets use these four.
  Pageable = 'A',
  Registered = 'E',
  HugePages = 'L',
  ManagedOnHost = 'V',
};

// In the order in which tables list executors.
enum class ExecutorKind : std::uint8_t { Cpu, Gfx, Dma, Nic, NearestNic, BatchDma, BulkCopy, File };

// A node is a logical NUMA node, and a drive is an entry of TB_STORAGE_PATHS.
enum class DeviceKind : std::uint8_t { Node, Gpu, Nic, Drive };

// Something that not every GPU or runtime has.
enum class GpuFeature : std::uint8_t {
  None,
  HostUncachedMemory,
  FineGrainedMemory,
  ManagedMemory,
  BatchCopy,
  BulkCopy
};

enum class OnNvidia : std::uint8_t { Present, SameAsDefault, Absent };

// The size of the pages of host memory that the GPU runtime does not allocate.
enum class HostPaging : std::uint8_t { Any, Small, Huge };

struct MemoryTraits {
  MemoryKind kind;
  std::string_view label;  // tells it from the other kinds on its device
  DeviceKind lies_on;
  DeviceKind indexed_by = lies_on;
  bool pinned = true;           // the system neither moves nor swaps its pages
  bool migrates = false;        // its pages move to the CPU or GPU that touches them
  bool coarse_grained = false;  // on AMD, coherent within one GPU only
  bool needs_gpu = true;        // only a GPU runtime can allocate it
  GpuFeature needs = GpuFeature::None;
  OnNvidia on_nvidia = OnNvidia::Present;
  HostPaging paging = HostPaging::Any;  // pinned memory with another value is pinned in place
  bool in_language = true;
  // Only the first kind with its device and index has this. The help lists the later ones by their labels.
  std::string_view help;
};

// The executors of a family run as one kind of job, and reach memory in one way. A sub-executor is a
// thread of a CPU, a block of a kernel, a copy in a DMA batch, a queue pair of a NIC, or a request to a
// drive. A CPU's transfer belongs to Storage too, if one of its memories is storage.
enum class JobFamily : std::uint8_t { Cpu, Kernel, Dma, Nic, Storage };

// How many sources and destinations a transfer may have. Only `Any` can sum, fill and read.
enum class Operands : std::uint8_t { Any, OneToMany, OneToOne };

// What the number after the dot picks. `FarDevice` is indexed as the executor is, on the far memory's rank.
enum class SubIndex : std::uint8_t { Refused, Ignored, Xcc, DmaEngine, FarDevice };

struct ExecutorTraits {
  ExecutorKind kind;
  char letter;
  std::string_view label;  // in tables
  JobFamily family;
  DeviceKind runs_on;
  DeviceKind indexed_by = runs_on;
  SubIndex sub_index = SubIndex::Refused;
  bool has_slots = false;  // letters that pick one of a GPU's nearest NICs
  Operands operands = Operands::OneToOne;
  int default_count = 0;     // of sub-executors; 0 if it is worked out for each test
  int most_count = 1 << 20;  // far above any use, so that a typing error cannot exhaust the machine
  bool count_has_effect = true;
  bool may_count_waves = false;  // GFX_SE_TYPE can make its sub-executors waves
  bool plays_pingpong = false;
  bool runs_probes = false;
  GpuFeature needs = GpuFeature::None;
  std::string_view help;  // what one sub-executor is
};

std::span<const MemoryTraits> all_memory_traits();
std::span<const ExecutorTraits> all_executor_traits();  // in ExecutorKind's order
const MemoryTraits& traits_of(MemoryKind kind);
const ExecutorTraits& traits_of(ExecutorKind kind);

std::string_view name_of(DeviceKind device);  // "NUMA node", "GPU", "NIC", "storage path"
std::string_view name_of(JobFamily family);   // "CPU", "kernel", "DMA", "NIC", "storage"

inline char letter_of(MemoryKind kind) { return static_cast<char>(kind); }
inline char letter_of(ExecutorKind kind) { return traits_of(kind).letter; }
inline std::string_view label_of(ExecutorKind kind) { return traits_of(kind).label; }
inline bool is_gpu_memory(MemoryKind kind) { return traits_of(kind).lies_on == DeviceKind::Gpu; }
inline bool is_storage(MemoryKind kind) { return traits_of(kind).lies_on == DeviceKind::Drive; }
inline bool indexed_by_gpu(MemoryKind kind) { return traits_of(kind).indexed_by == DeviceKind::Gpu; }
inline bool runs_on_cpu(ExecutorKind kind) { return traits_of(kind).runs_on == DeviceKind::Node; }
inline bool runs_on_gpu(ExecutorKind kind) { return traits_of(kind).runs_on == DeviceKind::Gpu; }
inline bool runs_on_nic(ExecutorKind kind) { return traits_of(kind).runs_on == DeviceKind::Nic; }
inline bool runs_as_kernel(ExecutorKind kind) { return traits_of(kind).family == JobFamily::Kernel; }
inline bool runs_as_dma(ExecutorKind kind) { return traits_of(kind).family == JobFamily::Dma; }

}  // namespace xferbench
