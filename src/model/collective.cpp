#include "model/collective.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/units.hpp"

namespace xferbench {

CollectiveSizes sizes_of(const Collective& collective) {
  // This lasts long enough for the host to queue the first timed call behind it.
  constexpr std::uint64_t kLongestLeadIn = 16 * kMiB;
  const auto [kind, bytes] = std::pair(collective.kind, collective.bytes);
  const std::uint64_t share = has_shares(kind) ? bytes / collective.executors.size() : bytes;
  return {.share = share,
          .input = kind == CollectiveKind::AllGather ? share : bytes,
          .output = kind == CollectiveKind::ReduceScatter ? share : bytes,
          .lead_in = std::min(bytes, kLongestLeadIn)};
}

bool has_shares(CollectiveKind kind) {
  return kind != CollectiveKind::AllReduce && kind != CollectiveKind::Broadcast;
}

bool adds(CollectiveKind kind) {
  return kind == CollectiveKind::AllReduce || kind == CollectiveKind::ReduceScatter;
}

double bus_factor(CollectiveKind kind, size_t members) {
  if (kind == CollectiveKind::Broadcast) return 1;
  const double others = static_cast<double>(members - 1) / static_cast<double>(members);
  return kind == CollectiveKind::AllReduce ? 2 * others : others;
}

std::string to_text(const Collective& collective) {
  return fmt::format("{} of {} over {} GPUs{}", name_of(collective.kind), format_size(collective.bytes),
                     collective.executors.size(), collective.in_place ? ", in place" : "");
}

Collective collective_of(CollectiveKind kind, std::vector<Executor> members, std::uint64_t bytes) {
  // nccl-tests times 20 calls in a row. Large calls gain nothing from that, and each needs memory of its own.
  constexpr std::uint64_t kMostCalls = 20;
  constexpr std::uint64_t kBytesOfAllCalls = 256 * kMiB;
  constexpr std::uint64_t kShareAlignment = 16;
  bytes -= bytes % (has_shares(kind) ? kShareAlignment * members.size() : sizeof(float));
  const std::uint64_t calls = kBytesOfAllCalls / std::max<std::uint64_t>(bytes, 1);
  return {kind, std::move(members), bytes, static_cast<int>(std::clamp<std::uint64_t>(calls, 1, kMostCalls))};
}

}  // namespace xferbench
