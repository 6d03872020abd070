#include "run/fault_injection.hpp"

#include <algorithm>
#include <utility>

#include "model/pattern_host.hpp"
#include "plan/check.hpp"
#include "run/collective_layout.hpp"

namespace xferbench {
namespace {

// The same work on other bytes of the same buffers.
Work piece_of(Work work, std::int64_t offset, std::uint64_t bytes) {
  for (BufferRef& ref : work.sources) ref.offset += offset;
  for (BufferRef& ref : work.destinations) ref.offset += offset;
  work.fill_first = ramp_word(work.fill_first, offset / 4);
  work.bytes = bytes;
  return work;
}

// One word of the work, fed from a new buffer that holds `word`.
Work one_word_piece(Layout& layout, const Work& work, std::int64_t offset, std::uint32_t word) {
  const Memory memory =
      layout.buffers.at((work.sources.empty() ? work.destinations : work.sources).front().buffer).memory;
  const BufferRef spare{
      layout.add_buffer(memory, 4, {Role::Source, layout.patterns.constant(word), "a spare word"})};
  Work piece = piece_of(work, offset, 4);
  piece.sub_executors = 1;
  if (!piece.destinations.empty()) piece.sources.resize(1);
  piece.sources.front() = spare;
  return piece;
}

std::vector<Work> with_flipped_bit(Layout& layout, const Work& work, std::uint64_t seed) {
  const std::uint64_t words = work.bytes / 4;
  const std::uint64_t word = (std::uint64_t{scramble(seed, 0)} << 32 | scramble(seed, 1)) % words;
  const BufferRef& watched = (work.destinations.empty() ? work.sources : work.destinations).front();
  const std::uint32_t flipped =
      word_at(layout.expectations.at(watched.buffer).pattern, watched.offset / 4 + word) ^
      (1U << scramble(seed, 2) % 32);
  const auto offset = static_cast<std::int64_t>(4 * word);
  return {piece_of(work, 0, offset), one_word_piece(layout, work, offset, flipped),
          piece_of(work, offset + 4, work.bytes - offset - 4)};
}

std::vector<Work> faulty_pieces(Layout& layout, Work work, const Settings& settings) {
  switch (settings.run.inject) {
    case Fault::SelfCopy:
      work.sources = {work.destinations.front()};
      return {work};
    case Fault::Short:
    case Fault::ShortRead:
      return {piece_of(work, 0, work.bytes - 4)};
    case Fault::Overrun:
      return {work, one_word_piece(layout, work, static_cast<std::int64_t>(work.bytes), 0)};
    case Fault::Underrun:
      return {work, one_word_piece(layout, work, -4, 0)};
    case Fault::BitFlip:
      return with_flipped_bit(layout, work, settings.data.seed);
    case Fault::Shift:
      for (BufferRef& ref : work.sources) ref.offset += kGuardBytes;
      return {work};
    default:
      return {};  // the two skips
  }
}

// Of work that has a list of pieces, only the first is damaged. An overrun then lands in the gap after it.
std::vector<Work> faulty_work(Layout& layout, Work work, const Settings& settings) {
  if (work.pieces.size() < 2) return faulty_pieces(layout, work, settings);
  Work first = work;
  const std::int64_t slot_bytes = std::int64_t{4} * work.slot_words;
  first.pieces = {PieceSlots()};
  first.sources.front().offset = work.pieces.front().source * slot_bytes;
  first.destinations.front().offset = work.pieces.front().destination * slot_bytes;
  std::vector<Work> faulty = faulty_pieces(layout, first, settings);
  work.pieces.erase(work.pieces.begin());
  faulty.push_back(std::move(work));
  return faulty;
}

}  // namespace

Assignment with_injected_fault(Layout& layout, const TestSpec& test, const Settings& settings,
                               const Cluster& cluster) {
  const FaultTarget target = fault_target(test, settings, cluster);
  Assignment faulty = layout.assignment;
  std::vector<WorkItem>& items = faulty.items;
  const auto work_of = [&](size_t entry) {
    return std::ranges::find(items, entry, [](const WorkItem& item) {
      return std::visit([](const auto& work) { return work.entry; }, item);
    });
  };
  const auto place = work_of(target.entry);
  if (auto* collective = std::get_if<CollectiveWork>(&*place)) {
    plant_in_collective(layout, *collective, settings);
  } else if (settings.run.inject == Fault::DropPong) {
    --std::get<PingPongHalf>(place[1]).laps;  // pong follows ping
  } else if (settings.run.inject == Fault::Swap) {
    std::swap(std::get<Work>(*place).sources, std::get<Work>(*work_of(target.partner)).sources);
  } else {
    std::vector<Work> pieces = faulty_work(layout, std::get<Work>(*place), settings);
    std::erase_if(pieces, [](const Work& piece) { return piece.bytes == 0; });
    items.insert(items.erase(place), pieces.begin(), pieces.end());
  }
  share_across_ranks(layout, faulty, cluster);
  return faulty;
}

bool is_faulty_iteration(const RunSettings& run, std::int64_t iteration) {
  switch (run.inject) {
    case Fault::None:
      return false;
    case Fault::SkipAfterWarmup:
      return iteration >= 0;
    case Fault::BitFlip:
      return iteration == (run.iterations > 0 ? (run.iterations - 1) / 2 : 0);
    default:
      return true;
  }
}

}  // namespace xferbench
