#include "model/probe.hpp"

#include <fmt/format.h>

#include <array>

#include "base/units.hpp"

namespace xferbench {

std::string_view name_of(AtomicType type) {
  constexpr std::array<std::string_view, 5> kNames = {"int32", "int64", "fp32", "fp16", "bf16"};
  return kNames.at(static_cast<size_t>(type));
}

std::string_view kind_of(const Probe& probe) {
  if (const auto* collective = std::get_if<Collective>(&probe)) return name_of(collective->kind);
  constexpr std::array<std::string_view, std::variant_size_v<Probe>> kKinds = {
      "atomics", "pointer_chase", "empty_launches", "clock_skew", "pinning"};
  return kKinds.at(probe.index());
}

std::vector<Executor> executors_of(const Probe& probe) {
  if (const auto* collective = std::get_if<Collective>(&probe)) return collective->executors;
  if (const auto* adds = std::get_if<AtomicAdds>(&probe)) return adds->executors;
  if (const auto* chase = std::get_if<PointerChase>(&probe)) return {chase->executor};
  if (const auto* launches = std::get_if<EmptyLaunches>(&probe)) return {launches->executor};
  if (const auto* pinning = std::get_if<Pinning>(&probe)) return {pinning->executor};
  return {std::get<ClockSkew>(probe).executor};
}

std::optional<ProbeBuffer> buffer_of(const Probe& probe) {
  if (const auto* adds = std::get_if<AtomicAdds>(&probe)) return ProbeBuffer{adds->memory, adds->bytes};
  if (const auto* chase = std::get_if<PointerChase>(&probe)) return ProbeBuffer{chase->memory, chase->bytes};
  if (const auto* pinning = std::get_if<Pinning>(&probe)) return ProbeBuffer{pinning->memory, pinning->bytes};
  return std::nullopt;
}

std::string to_text(const Probe& probe, bool with_rank) {
  if (const auto* collective = std::get_if<Collective>(&probe)) return to_text(*collective);
  std::string executors;
  for (const Executor& executor : executors_of(probe)) executors += to_text(executor, with_rank);
  if (const auto* adds = std::get_if<AtomicAdds>(&probe)) {
    return fmt::format("{} atomic adds by {} into {} of {}", name_of(adds->type), executors,
                       format_size(adds->bytes), to_text(adds->memory, with_rank));
  }
  if (const auto* chase = std::get_if<PointerChase>(&probe)) {
    return fmt::format("pointer chase by {} through {} of {}", executors, format_size(chase->bytes),
                       to_text(chase->memory, with_rank));
  }
  if (const auto* launches = std::get_if<EmptyLaunches>(&probe)) {
    return fmt::format("{} empty launches of {} x {} threads on {}", launches->batch, launches->blocks,
                       launches->block_size, executors);
  }
  if (const auto* pinning = std::get_if<Pinning>(&probe)) {
    return fmt::format("pinning {} of {} for {}", format_size(pinning->bytes),
                       to_text(pinning->memory, with_rank), executors);
  }
  return fmt::format("clock reading by {} blocks on {}", std::get<ClockSkew>(probe).blocks, executors);
}

}  // namespace xferbench
