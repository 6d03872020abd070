#include "settings/settings.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "base/error.hpp"
#include "base/units.hpp"
#include "settings/nic_filter.hpp"
#include "settings/setting_names.hpp"
#include "settings/storage_rows.hpp"

namespace xferbench {
namespace {

constexpr std::array kFaultNames = {"none",  "skip",    "skip-after-warmup", "self-copy",
                                    "short", "overrun", "underrun",          "bit-flip",
                                    "swap",  "shift",   "short-read",        "drop-pong"};
constexpr unsigned kKernelShape = kSlowsKernels | kInLimitFiles;
constexpr unsigned kDisplayOnly = kPerRank | kCommandOnly | kNoBearing;

// Runs `then` after the value is stored. It may tidy the field, or throw InputError.
Setting followed_by(Setting setting, std::function<void()> then) {
  setting.parse = [first = std::move(setting.parse), second = std::move(then)](std::string_view text) {
    first(text);
    second();
  };
  return setting;
}

Setting sorted_set_setting(SettingName name, std::vector<int>& field, const Bounds& bounds,
                           std::string help) {
  return followed_by(list_setting(std::move(name), field, bounds, std::move(help)), [&field] {
    std::sort(field.begin(), field.end());
    field.erase(std::unique(field.begin(), field.end()), field.end());
  });
}

Setting fill_pattern_setting(std::vector<std::uint8_t>& pattern) {
  const auto parse = [&pattern](std::string_view text) {
    if (text.find_first_not_of("0123456789abcdefABCDEF") != std::string_view::npos) {
      throw InputError("not hex digits");
    }
    if (text.size() % 2 != 0) throw InputError("an odd number of digits");
    pattern.clear();
    for (size_t i = 0; i < text.size(); i += 2) {
      pattern.push_back(static_cast<std::uint8_t>(std::stoi(std::string(text.substr(i, 2)), nullptr, 16)));
    }
  };
  return {.name = "FILL_PATTERN",
          .help = "Repeating source bytes, most significant first",
          .accepted = "pairs of hex digits, without 0x",
          .parse = parse,
          .text = [&pattern] { return std::optional(fmt::format("{:02X}", fmt::join(pattern, ""))); }};
}

Setting fill_compress_setting(std::vector<int>& shares) {
  Setting setting = list_setting("FILL_COMPRESS", shares, between(0, 100),
                                 "Percent of 64-byte source lines that are random, 1B0, 2B0, 4B0 and 32B0");
  setting.accepted = "up to 5 percentages that total 100";
  return followed_by(std::move(setting), [&shares] {
    const int total = std::accumulate(shares.begin(), shares.end(), 0);
    if (shares.size() > 5) throw InputError("too many values");
    if (!shares.empty() && total != 100) throw InputError(fmt::format("the values total {}", total));
  });
}

Setting nic_filter_setting(std::string& filter) {
  Setting setting =
      text_setting({"TB_NIC_FILTER", kPerRank}, filter, "Use only the NICs whose whole name matches");
  setting.accepted = "an ECMAScript regular expression";
  return followed_by(std::move(setting), [&filter] { compile_nic_filter(filter); });
}

SettingTable run_rows(RunSettings& run) {
  return {
      integer_setting({"NUM_ITERATIONS", kInLimitFiles}, run.iterations, {},
                      "Timed iterations of a test; negative: seconds; 0: until interrupted"),
      integer_setting({"NUM_SUBITERATIONS", kInLimitFiles | kReusesBuffers}, run.subiterations, at_least(1),
                      "Repeats inside one iteration"),
      integer_setting({"NUM_WARMUPS", kInLimitFiles}, run.warmups, at_least(0),
                      "Untimed iterations before each test"),
      choice_setting({"XFERBENCH_CACHE", kReusesBuffers}, run.cache, {"cold", "warm"},
                     "cold: keep small working sets out of the cache; warm: reuse the buffers"),
      number_setting("XFERBENCH_TIMEOUT", run.timeout_s, 0.001, 1e6, "Seconds that any one wait may take"),
      choice_setting("XFERBENCH_INJECT", run.inject, {kFaultNames.begin(), kFaultNames.end()},
                     "A fault to plant in the work, to see it caught"),
      switch_setting({"USE_HIP_EVENTS", kInLimitFiles}, run.use_events,
                     "Time GPU executors by events; 0: by the host clock"),
      switch_setting({"USE_START_GATE", kInLimitFiles}, run.start_gate,
                     "Arm GPU work and release it together; 0 for profilers that run one kernel at a time"),
      switch_setting({"USE_INTERACTIVE", kCommandOnly | kInLimitFiles}, run.interactive,
                     "List the buffers and wait for Enter around each test"),
      integer_setting("SAMPLING_FACTOR", run.sampling_factor, between(1, 1024),
                      "Sizes per doubling in a size-0 sweep"),
      integer_setting("SWEEP_MIN_POW2", run.sweep_min_pow2, between(0, 62),
                      "First exponent of a size-0 sweep"),
      integer_setting("SWEEP_MAX_POW2", run.sweep_max_pow2, between(0, 62),
                      "Last exponent of a size-0 sweep"),
      integer_setting({"MIN_VAR_SUBEXEC", kTuned}, run.min_var_subexec, at_least(1),
                      "Fewest sub-executors tried for a count of 0"),
      integer_setting({"MAX_VAR_SUBEXEC", kTuned}, run.max_var_subexec, at_least(0),
                      "Most sub-executors tried for a count of 0; 0: an equal share of the compute units"),
  };
}

SettingTable display_rows(DisplaySettings& display) {
  return {
      switch_setting({"HIDE_ENV", kDisplayOnly}, display.hide_env, "Leave out the settings"),
      switch_setting({"OUTPUT_TO_CSV", kDisplayOnly}, display.output_to_csv,
                     "Print the tables with commas between cells"),
      switch_setting({"SHOW_BORDERS", kDisplayOnly}, display.show_borders,
                     "Draw the rules and bars of tables"),
      switch_setting({"SHOW_ITERATIONS", kCommandOnly}, display.show_iterations,
                     "Show each iteration and the standard deviation"),
      sorted_set_setting({"SHOW_PERCENTILES", kCommandOnly}, display.percentiles, between(1, 99),
                         "Percentiles of the iteration time, and of ping-pong laps, to show"),
      switch_setting({"TB_VERBOSE", kPerRank}, display.verbose,
                     "Describe allocation, validation and the time of each step on standard error"),
  };
}

SettingTable data_rows(DataSettings& data) {
  return {
      integer_setting("ALWAYS_VALIDATE", data.always_validate, {},
                      "Positive: check every timed iteration; 0: only the last; negative: none"),
      switch_setting("VALIDATE_DIRECT", data.validate_direct,
                     "The host reads GPU destinations in place (AMD, large BAR)"),
      switch_setting("VALIDATE_ON_DEVICE", data.validate_on_device,
                     "Check GPU memory on the GPU; auto: unless VALIDATE_DIRECT is on")
          .when_unset("auto"),
      switch_setting("VALIDATE_SOURCE", data.validate_source,
                     "Check sources once filled and when a test ends"),
      size_setting({"BLOCK_BYTES", kTuned | kSlowsKernels}, data.block_bytes, between(4, kGiB, 4),
                   "Unit in which a transfer is shared among sub-executors"),
      size_setting({"BYTE_OFFSET", kSlowsKernels}, data.byte_offset, between(0, kGiB, 4),
                   "Where data starts in each buffer"),
      fill_pattern_setting(data.fill_pattern),
      fill_compress_setting(data.fill_compress),
      integer_setting("TB_DUMP_LINES", data.dump_lines, at_least(0), "Lines of FILL_COMPRESS data to print"),
      seed_setting({"XFERBENCH_SEED", kRandom | kNoBearing}, data.seed, "Seed of the data patterns"),
  };
}

SettingTable gfx_rows(GfxSettings& gfx) {
  return {
      switch_setting({"USE_SINGLE_STREAM", kInLimitFiles}, gfx.single_stream,
                     "The transfers of a G or T executor share one launch; 0: a stream each"),
      integer_setting({"GFX_BLOCK_SIZE", kTuned | kKernelShape}, gfx.block_size, between(64, 1024, 64),
                      "Threads in a block"),
      integer_setting({"GFX_BLOCK_ORDER", kKernelShape}, gfx.block_order, between(0, 2),
                      "Blocks of a shared launch: 0 transfer by transfer, 1 round-robin, 2 random"),
      integer_setting({"GFX_KERNEL", kTuned | kKernelShape}, gfx.kernel, between(-1, 1),
                      "0: the summing kernel; 1: the copy kernel; -1: the copy kernel where it fits"),
      integer_setting({"GFX_SE_TYPE", kKernelShape}, gfx.sub_executor_type, between(0, 1),
                      "A sub-executor is a block (0) or a warp (1)"),
      switch_setting({"GFX_SINGLE_TEAM", kTuned | kKernelShape}, gfx.single_team,
                     "Sub-executors stride over the whole buffer; 0: each has its own slice"),
      integer_setting({"GFX_TEMPORAL", kTuned | kKernelShape}, gfx.temporal, between(0, 3),
                      "Non-temporal accesses: 0 none, 1 loads, 2 stores, 3 both"),
      // Without kSlowsKernels: it costs at most half, and presets set it.
      integer_setting({"GFX_UNROLL", kTuned | kInLimitFiles}, gfx.unroll,
                      one_of({1, 2, 3, 4, 5, 6, 7, 8, 16, 32}), "Words that a thread moves in one pass"),
      integer_setting({"GFX_WAVE_ORDER", kTuned | kKernelShape}, gfx.wave_order, between(0, 5),
                      "Order of unroll step, wave and block: 0 UWC, 1 UCW, 2 WUC, 3 WCU, 4 CUW, 5 CWU"),
      integer_setting({"GFX_WORD_SIZE", kTuned | kKernelShape}, gfx.word_size, one_of({1, 2, 4}),
                      "Floats in one load or store"),
      sorted_set_setting({"CU_MASK", kSlowsKernels}, gfx.cu_mask, between(0, 1023),
                         "Compute units to use, on every XCC")
          .when_unset("all"),
      list_setting({"XCC_PREF_TABLE", kSlowsKernels}, gfx.xcc_pref_table, at_least(-1),
                   "XCC for each executing GPU (row) and destination GPU (column), row by row (AMD)"),
  };
}

SettingTable copy_engine_rows(DmaSettings& dma, BulkCopySettings& bulk) {
  return {
      switch_setting({"USE_HSA_DMA", kInLimitFiles}, dma.use_hsa,
                     "D copies through HSA instead of HIP (AMD)"),
      integer_setting({"GPU_MAX_HW_QUEUES", kCommonName | kNoFlag | kPerRank}, dma.max_hw_queues, at_least(0),
                      "The HIP runtime's queue limit; read to warn of more streams than queues"),
      switch_setting({"HSA_ENABLE_SDMA", kCommonName | kNoFlag | kPerRank}, dma.enable_sdma,
                     "ROCm's switch; read to warn that D would run as kernels"),
      integer_setting({"TDM_BLOCK_SIZE", kTuned | kSlowsKernels}, bulk.block_size, between(32, 1024, 32),
                      "Threads in a T block"),
      size_setting({"TDM_LDS_BYTES", kTuned | kSlowsKernels}, bulk.staging_bytes, at_least(0),
                   "Shared memory of a T block; 0: the device's limit"),
      integer_setting({"TDM_BLOCK_ORDER", kSlowsKernels}, bulk.block_order, between(0, 2),
                      "As GFX_BLOCK_ORDER, for T"),
  };
}

SettingTable pingpong_rows(PingPongSettings& pingpong) {
  return {
      size_setting("PNP_FLAG_BUFFER", pingpong.flag_buffer_bytes, between(1, kGiB),
                   "Bytes in each flag buffer"),
      size_setting("PNP_STRIDE", pingpong.stride_bytes, between(0, kGiB),
                   "Bytes that the flag moves each lap"),
      size_setting("PNP_SPIN_LIMIT", pingpong.spin_limit, at_least(0),
                   "Polls before a wait gives up; 0: only the timeout ends it"),
  };
}

SettingTable nic_rows(NicSettings& nic) {
  return {
      integer_setting({"IB_GID_INDEX", kPerRank}, nic.gid_index, at_least(-1),
                      "RoCE GID index; -1: choose one"),
      integer_setting({"IB_PKEY_INDEX", kPerRank}, nic.pkey_index, between(-1, 65535),
                      "InfiniBand P_Key index; -1: choose a partition with a full member"),
      integer_setting({"IB_PORT_NUMBER", kPerRank}, nic.port, between(1, 255), "Port used on every NIC"),
      integer_setting("IP_ADDRESS_FAMILY", nic.address_family, one_of({4, 6}),
                      "Address family of the RoCE GID")
          .when_unset("best"),
      integer_setting("ROCE_VERSION", nic.roce_version, one_of({1, 2}), "RoCE version of the GID")
          .when_unset("best"),
      integer_setting("NIC_ACK_TIMEOUT", nic.ack_timeout, between(1, 31),
                      "A NIC resends after 4.096 us x 2^n; auto: all tries fit in the timeout")
          .when_unset("auto"),
      size_setting("NIC_CHUNK_BYTES", nic.chunk_bytes, at_least(4, 4),
                   "Largest work request; auto: what both ports take, up to 1G")
          .when_unset("auto"),
      integer_setting("NIC_CQ_POLL_BATCH", nic.poll_batch, between(1, 65536),
                      "Completions taken in one poll"),
      switch_setting("NIC_RELAX_ORDER", nic.relaxed_ordering, "Register memory with relaxed ordering"),
      integer_setting("NIC_RETRY_COUNT", nic.retry_count, between(0, 7), "Resends before a NIC gives up"),
      integer_setting("NIC_SERVICE_LEVEL", nic.service_level, between(0, 15), "Service level"),
      integer_setting("NIC_TRAFFIC_CLASS", nic.traffic_class, between(0, 255), "RoCE traffic class"),
      nic_filter_setting(nic.filter),
  };
}

SettingTable system_rows(SystemSettings& system) {
  return {
      text_setting({"TB_DUMP_CFG_FILE", kDisplayOnly | kOutputFile}, system.dump_config_file,
                   "Write every test, expanded, to this config file"),
      switch_setting("TB_SHOW_ALL_NUMA", system.show_all_numa, "Number NUMA nodes without cores too"),
      switch_setting("TB_FORCE_SINGLE_POD", system.force_single_pod, "Treat all ranks as one pod"),
      integer_setting({"TB_WALLCLOCK_RATE", kPerRank}, system.wallclock_khz, at_least(1),
                      "GPU clock in kHz, where the runtime reports none (AMD)"),
      text_setting({"XFERBENCH_COLLECTIVE_LIBRARY", kPerRank | kCommandOnly | kNoBearing},
                   system.collective_library, "File or folder of NCCL or RCCL, or `none`")
          .when_unset("searched for"),
  };
}

const SettingTable& default_rows() {
  static Settings untouched;
  static const SettingTable rows = general_settings(untouched);
  return rows;
}

}  // namespace

std::vector<SettingGroup> general_setting_groups(Settings& settings) {
  using Hardware = SettingGroup::Hardware;
  std::vector<SettingGroup> groups = {
      {"Run control", run_rows(settings.run)},
      {"Display", display_rows(settings.display)},
      {"Data and validation", data_rows(settings.data)},
      {"GPU kernels", gfx_rows(settings.gfx), Hardware::Gpu},
      {"GPU copy engines", copy_engine_rows(settings.dma, settings.bulk), Hardware::Gpu},
      {"Ping-pong", pingpong_rows(settings.pingpong)},
      {"NICs", nic_rows(settings.nic), Hardware::Nic},
      {"Storage", storage_rows(settings.storage), Hardware::Drive},
      {"System", system_rows(settings.system)}};
  for (SettingGroup& group : groups) {
    for (Setting& setting : group.settings) setting.given_names = &settings.given;
  }
  return groups;
}

SettingTable general_settings(Settings& settings) {
  SettingTable table;
  for (SettingGroup& group : general_setting_groups(settings))
    std::ranges::move(group.settings, std::back_inserter(table));
  return table;
}

bool setting_has_any(std::string_view name, unsigned properties) {
  const Setting* setting = find_setting(default_rows(), name);
  return setting != nullptr && setting->has_any(properties);
}

SettingValues changed_settings(const Settings& settings) {
  static const std::vector<std::optional<std::string>> defaults = [] {
    std::vector<std::optional<std::string>> texts;
    for (const Setting& setting : default_rows()) texts.push_back(setting.text());
    return texts;
  }();
  // Every test asks, and making the rows takes longer than a small test does.
  thread_local Settings copy;
  thread_local const SettingTable rows = general_settings(copy);
  copy = settings;
  SettingValues values;
  for (size_t i = 0; i < rows.size(); ++i) {
    std::optional<std::string> text = rows[i].text();
    if (text && text != defaults.at(i)) values.emplace_back(rows[i].name, std::move(*text));
  }
  return values;
}

std::string_view name_of(Fault fault) { return kFaultNames.at(static_cast<size_t>(fault)); }

}  // namespace xferbench
