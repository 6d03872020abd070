#include "run/collective_layout.hpp"

#include <fmt/format.h>

#include <utility>

#include "model/pattern_host.hpp"

namespace xferbench {
namespace {

CollectiveBuffers lay_out_member(Layout& layout, const Collective& collective, size_t member) {
  const Executor& gpu = collective.executors[member];
  const Memory memory{MemoryKind::Gpu, gpu.index, gpu.rank};
  const CollectiveSizes sizes = sizes_of(collective);
  const auto name = [&](const char* what) {
    return fmt::format("{}, {} of GPU {}", to_text(collective), what, gpu.index);
  };
  const Pattern before = layout.patterns.collective(collective, member, false);
  const Pattern after = layout.patterns.collective(collective, member, true);
  CollectiveBuffers buffers{
      .lead_in = {layout.add_buffer(memory, sizes.lead_in, {Role::Scratch, {}, name("lead-in")})}};
  if (!collective.in_place) {
    buffers.input = {
        layout.add_buffer(memory, sizes.input * collective.calls, {Role::Source, before, name("input")})};
    buffers.output = {layout.add_buffer(memory, sizes.output * collective.calls,
                                        {Role::Destination, after, name("output")})};
    return buffers;
  }
  // The smaller of input and output is the member's own share of the larger.
  const size_t both = layout.add_buffer(
      memory, collective.bytes * collective.calls,
      {.role = Role::Destination, .pattern = after, .name = name("buffer"), .input = before});
  const auto own_share = static_cast<std::int64_t>(member * sizes.share);
  buffers.input = {both, sizes.input < collective.bytes ? own_share : 0};
  buffers.output = {both, sizes.output < collective.bytes ? own_share : 0};
  return buffers;
}

// The library has no way to get one word wrong, so a copy follows it on the first member's stream.
void add_wrong_word(Layout& layout, CollectiveWork& work, Fault fault, std::uint64_t seed) {
  if (!work.buffers.contains(0)) return;
  const size_t output = work.buffers.at(0).output.buffer;
  const BufferRequest request = layout.buffers.at(output);
  const std::uint64_t word = scramble(seed, 0) % (request.bytes / 4);
  const std::uint32_t flipped =
      word_at(layout.expectations.at(output).pattern, word) ^ (1U << scramble(seed, 1) % 32);
  const bool flips = fault == Fault::BitFlip;
  const size_t spare = layout.add_buffer(
      request.memory, 4, {Role::Source, layout.patterns.constant(flips ? flipped : 0), "a spare word"});
  const auto offset = static_cast<std::int64_t>(flips ? 4 * word : request.bytes);
  work.late_word = {{spare}, {output, fault == Fault::Underrun ? -4 : offset}};
}

}  // namespace

void lay_out_collective(Layout& layout, const Collective& collective, size_t entry, int rank) {
  CollectiveWork work{entry, collective};
  for (size_t member = 0; member < collective.executors.size(); ++member) {
    if (collective.executors[member].rank == rank)
      work.buffers[member] = lay_out_member(layout, collective, member);
  }
  const CollectiveSizes sizes = sizes_of(collective);
  const auto input_step = static_cast<std::int64_t>(collective.in_place ? collective.bytes : sizes.input);
  const auto output_step = static_cast<std::int64_t>(collective.in_place ? collective.bytes : sizes.output);
  for (int call = 0; call < collective.calls; ++call)
    work.calls.push_back({call * input_step, call * output_step, sizes.share / 4});
  layout.assignment.items.emplace_back(std::move(work));
}

void plant_in_collective(Layout& layout, CollectiveWork& work, const Settings& settings) {
  switch (const Fault fault = settings.run.inject) {
    case Fault::Short:
      --work.calls.back().count;
      return;
    case Fault::Shift:
      for (CollectiveCall& call : work.calls) call.input_offset += kGuardBytes;
      return;
    case Fault::Overrun:
    case Fault::Underrun:
    case Fault::BitFlip:
      return add_wrong_word(layout, work, fault, settings.data.seed);
    case Fault::DropPong:
      work.absent_member = work.collective.executors.size() - 1;
      return;
    default:
      work.calls.clear();  // the two skips
  }
}

}  // namespace xferbench
