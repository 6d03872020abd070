#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/units.hpp"
#include "model/probe_patterns.hpp"
#include "plan/reach.hpp"
#include "plan/rules/rules.hpp"

namespace xferbench {
namespace {

void check_probe_details(const AtomicAdds& adds, const RuleContext& context) {
  const std::uint32_t width = element_bytes(adds.type);
  refuse_if(adds.bytes == 0 || adds.bytes % width != 0 || context.settings.data.byte_offset % width != 0,
            "the size must be a positive multiple of {} bytes, and BYTE_OFFSET a multiple", width);
  const std::uint64_t most_rounds = most_exact_adds(adds.type) / adds.executors.size();
  refuse_if(adds.rounds < 1 || static_cast<std::uint64_t>(adds.rounds) > most_rounds,
            "the totals are exact for 1 to {} rounds, not {}", most_rounds, adds.rounds);
  refuse_if(why_not_atomic(adds, context.cluster));
}

void check_probe_details(const PointerChase& chase, const RuleContext& /*context*/) {
  refuse_if(chase.bytes == 0 || chase.bytes % kChaseLineBytes != 0 || chase.bytes > kMostChaseBytes,
            "a working set is a positive multiple of {} bytes, up to {}", kChaseLineBytes,
            format_size(kMostChaseBytes));
  refuse_if(chase.loads == 0, "a chase has at least 1 load");
}

void check_probe_details(const EmptyLaunches& launches, const RuleContext& context) {
  refuse_if(
      launches.batch < 0 || launches.blocks < 1 || launches.block_size < 1 || launches.block_size > 1024,
      "a launch has at least 1 block, of 1 to 1024 threads");
  refuse_if(launches.events_on_launch && context.cluster.at(launches.executor.rank).vendor != GpuVendor::Amd,
            "USE_EXT_LAUNCH works on AMD GPUs only; unset it");
}

void check_probe_details(const ClockSkew& skew, const RuleContext& context) {
  const Machine& machine = context.cluster.at(skew.executor.rank);
  const Gpu& gpu = machine.gpus.at(skew.executor.index);
  const std::int64_t resident = gpu.compute_units * kResidentBlocksPerUnit;
  refuse_if(skew.blocks < 1 || skew.timestamps < 0 || (skew.use_barrier && skew.blocks > resident),
            "1 to {} blocks can wait at the barrier together; use fewer, or USE_BARRIER=0", resident);
  if (skew.excluded_xccs == 0) return;
  refuse_if(machine.vendor != GpuVendor::Amd, "XCC_MASK works on AMD GPUs only; unset it");
  const std::uint64_t all = (std::uint64_t{1} << std::clamp(gpu.xccs, 1, 32)) - 1;
  refuse_if(skew.excluded_xccs >= all,
            "XCC_MASK must leave one of the GPU's XCCs, and name no other: below {}", all);
}

void check_probe_details(const Collective& collective, const RuleContext& context) {
  const std::vector<Executor>& members = collective.executors;
  refuse_if(members.size() < 2 || members.size() > kMostCollectiveMembers,
            "a collective has 2 to {} GPUs, not {}", kMostCollectiveMembers, members.size());
  refuse_if(std::set(members.begin(), members.end()).size() < members.size(),
            "a GPU can take part only once");
  const std::uint64_t unit = sizeof(float) * (has_shares(collective.kind) ? members.size() : 1);
  refuse_if(collective.bytes == 0 || collective.bytes % unit != 0 || collective.calls < 1,
            "the size must be a positive multiple of {} bytes", unit);
  refuse_if(collective.in_place && collective.kind == CollectiveKind::AllToAll,
            "the library has no all-to-all in place");
  for (const Executor& member : members) {
    refuse_if(!context.cluster.at(member.rank).collective_library.present(),
              "rank {} has no collective library", member.rank);
  }
  const DataSettings& data = context.settings.data;
  if (!data.fill_pattern.empty() || !data.fill_compress.empty())
    context.warnings.add(
        "FILL_PATTERN and FILL_COMPRESS do not apply to collectives, whose sums must be exact");
}

void check_probe_details(const Pinning& pinning, const RuleContext& /*context*/) {
  const MemoryKind kind = pinning.memory.kind;
  refuse_if(!runs_on_gpu(pinning.executor.kind) || indexed_by_gpu(kind) || !traits_of(kind).pinned,
            "a GPU pins the memory of a NUMA node, of a kind that is pinned");
  refuse_if(pinning.bytes == 0 || pinning.bytes % 4 != 0, "the size must be a positive multiple of 4 bytes");
}

}  // namespace

void check_probe(const Probe& probe, const RuleContext& context) {
  const std::vector<Executor> executors = executors_of(probe);
  const std::optional<ProbeBuffer> buffer = buffer_of(probe);
  refuse_if(executors.empty(), "it has no executor");
  if (buffer) refuse_if(why_unavailable(buffer->memory, context.cluster));
  for (const Executor& executor : executors) {
    refuse_if(why_unavailable(executor, context.cluster));
    if (executor.sub_index || !traits_of(executor.kind).runs_probes ||
        (!buffer && !runs_on_gpu(executor.kind)))
      throw InputError(fmt::format("executor {} cannot run it", to_text(executor, context.with_rank())));
    refuse_cu_mask(executor, context);
    if (!buffer) continue;
    refuse_if(executor.rank != buffer->memory.rank, "its memory must be on its executor's rank");
    refuse_if(why_unreachable(executor, buffer->memory, context.cluster));
  }
  std::visit([&](const auto& details) { check_probe_details(details, context); }, probe);
}

}  // namespace xferbench
