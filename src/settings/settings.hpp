#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace xferbench {

enum class CacheMode : std::uint8_t { Cold, Warm };

enum class Fault : std::uint8_t {
  None,
  Skip,
  SkipAfterWarmup,
  SelfCopy,
  Short,
  Overrun,
  Underrun,
  BitFlip,
  Swap,
  Shift,
  ShortRead,
  DropPong,
};

// The general settings, with their defaults. Names, ranges and help are in settings.cpp.
// An empty optional is an unset variable: the tuned choice, or TransferBench's default on AMD.

struct RunSettings {
  int iterations = 10;  // negative: seconds; 0: until interrupted
  int subiterations = 1;
  int warmups = 3;
  bool use_events = true;
  bool interactive = false;
  bool start_gate = true;  // off for profilers that run one kernel at a time
  int sampling_factor = 1;
  int sweep_min_pow2 = 10;
  int sweep_max_pow2 = 29;
  std::optional<int> min_var_subexec;
  std::optional<int> max_var_subexec;  // 0: an equal share of the compute units for each transfer
  CacheMode cache = CacheMode::Cold;
  double timeout_s = 60;  // of any one wait
  Fault inject = Fault::None;
};

struct DisplaySettings {
  bool hide_env = false;
  bool output_to_csv = false;
  bool show_borders = true;
  bool show_iterations = false;
  std::vector<int> percentiles;
  bool verbose = false;
};

struct DataSettings {
  int always_validate = 1;  // positive: every timed iteration; 0: the last; negative: never
  bool validate_direct = false;
  std::optional<bool> validate_on_device;  // unset: on, unless validate_direct
  bool validate_source = true;
  std::optional<std::uint64_t> block_bytes;  // unset: kDefaultBlockBytes where work is cut into slices
  std::uint64_t byte_offset = 0;
  std::vector<std::uint8_t> fill_pattern;  // in the order typed
  std::vector<int> fill_compress;          // up to five percentages that total 100
  int dump_lines = 0;
  std::uint64_t seed = 0;  // the command line draws one unless XFERBENCH_SEED is set
};

inline constexpr std::uint64_t kDefaultBlockBytes = 256;

struct GfxSettings {
  bool single_stream = true;
  std::optional<int> block_size;
  int block_order = 0;
  std::optional<int> kernel;
  int sub_executor_type = 0;
  std::optional<bool> single_team;
  std::optional<int> temporal;
  std::optional<int> unroll;
  std::optional<int> wave_order;
  std::optional<int> word_size;
  std::vector<int> cu_mask;
  std::vector<int> xcc_pref_table;
};

struct DmaSettings {
  bool use_hsa = false;
  int max_hw_queues = 4;    // the HIP runtime's variable; read only to warn
  bool enable_sdma = true;  // the same
};

struct BulkCopySettings {
  std::optional<int> block_size;
  std::optional<std::uint64_t> staging_bytes;  // 0: the device's limit
  int block_order = 0;
};

struct PingPongSettings {
  std::uint64_t flag_buffer_bytes = 1;
  std::uint64_t stride_bytes = 1;
  std::uint64_t spin_limit = 0;  // 0: only the deadline ends a wait
};

struct NicSettings {
  int gid_index = -1;
  int port = 1;
  std::optional<int> address_family;
  std::optional<int> roce_version;
  std::optional<std::uint64_t> chunk_bytes;  // unset: the most that both ports take, up to 1 GiB
  int poll_batch = 4;
  bool relaxed_ordering = true;
  int service_level = 0;
  int traffic_class = 0;
  int pkey_index = -1;
  std::optional<int> ack_timeout;  // an exponent; unset: it follows RunSettings::timeout_s
  int retry_count = 6;             // Soft-RoCE takes 7 to mean for ever
  std::string filter = ".*";
};

enum class StorageInterface : std::uint8_t { Auto, Threads };
enum class GpuStoragePath : std::uint8_t { Auto, Direct, Staged };

struct StorageSettings {
  std::string paths;  // with commas between them
  bool allow_overwrite = false;
  bool allow_block_write = false;
  bool timed_sync = true;
  bool skip_buffer_registration = false;
  std::uint64_t request_bytes = std::uint64_t{1} << 20;
  StorageInterface interface = StorageInterface::Auto;
  GpuStoragePath gpu_path = GpuStoragePath::Auto;
};

struct SystemSettings {
  std::string dump_config_file;
  bool show_all_numa = false;
  bool force_single_pod = false;
  std::optional<int> wallclock_khz;
  std::string collective_library;  // empty: it is searched for
};

struct Settings {
  RunSettings run;
  DisplaySettings display;
  DataSettings data;
  GfxSettings gfx;
  DmaSettings dma;
  BulkCopySettings bulk;
  PingPongSettings pingpong;
  NicSettings nic;
  StorageSettings storage;
  SystemSettings system;
  std::set<std::string> given;  // the names of those that the user set, even to their defaults
};

// Flags are 32-bit lap numbers, so the buffer is rounded up to whole words.
inline std::uint64_t flag_buffer_words(const PingPongSettings& settings) {
  return (settings.flag_buffer_bytes + 3) / 4;
}

}  // namespace xferbench
