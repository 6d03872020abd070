#include "run/memory/buffer_owner.hpp"

#include <cstring>
#include <map>
#include <mutex>

#include "run/memory/buffer_set.hpp"
#include "run/memory/cpu_affinity.hpp"

namespace xferbench {
namespace {

BufferRef word_of(const PatternRegion& region, std::uint64_t word) {
  return {region.start.buffer, region.start.offset + static_cast<std::int64_t>(4 * word)};
}

// `found` holds the region's words from index `first` on.
void tally_words(const PatternRegion& region, std::uint64_t first, std::span<const std::uint32_t> found,
                 CheckTally& tally) {
  constexpr size_t kLineWords = 16;
  constexpr size_t kWordsAhead = 1024;
  for_pattern_pieces(region.pattern, first, first + found.size(), [&](std::uint64_t index, auto expected) {
    const std::uint32_t* actual = &found[index - first];
    // The CPU's own prefetcher rests while the pattern is computed.
    for (size_t i = index - first + kWordsAhead, end = std::min(i + expected.size(), found.size()); i < end;
         i += kLineWords)
      __builtin_prefetch(&found[i], 0, 2);
    if (std::memcmp(actual, expected.data(), expected.size_bytes()) == 0) {
      tally.matches += expected.size();
    } else {
      for (size_t i = 0; i < expected.size(); ++i) tally.matches += actual[i] == expected[i] ? 1 : 0;
    }
    if (region.wants_checksum) tally.checksum += checksum_of(expected);
  });
}

}  // namespace

std::unique_ptr<BufferOwner> make_owner(const BufferSet& buffers, const Site& site) {
  const std::map<DeviceKind, OwnerFactory*> factories = {{DeviceKind::Node, make_host_owner},
                                                         {DeviceKind::Gpu, make_gpu_owner},
                                                         {DeviceKind::Drive, make_storage_owner}};
  return factories.at(site.device)(buffers, site);
}

BufferOwner::Completion BufferOwner::fill(const Regions& regions) {
  return [this, &regions] {
    for (const PatternRegion* region : regions) fill_region(*region);
  };
}

BufferOwner::PendingTallies BufferOwner::check(const Regions& regions) {
  return [this, &regions] {
    std::vector<CheckTally> tallies(regions.size());
    for (size_t i = 0; i < regions.size(); ++i) tallies[i] = check_region(*regions[i]);
    return tallies;
  };
}

void BufferOwner::fill_region(const PatternRegion& region) {
  for_pattern_pieces(region.pattern, 0, region.words,
                     [&](std::uint64_t first, auto words) { write(word_of(region, first), words); });
}

CheckTally BufferOwner::check_region(const PatternRegion& region) {
  CheckTally tally;
  read_in_pieces(region, [&](std::uint64_t first, auto found) { tally_words(region, first, found, tally); });
  return tally;
}

CheckTally BufferOwner::check_in_place(const PatternRegion& region, int node) const {
  const std::uint32_t* words = buffers_.address(region.start);
  CheckTally total;
  std::mutex adding;
  for_chunks_on_node(buffers_.machine, node, 4 * region.words, [&](std::uint64_t begin, std::uint64_t end) {
    CheckTally share;
    tally_words(region, begin / 4, {words + begin / 4, words + end / 4}, share);
    const std::lock_guard lock(adding);
    total = {total.matches + share.matches, total.checksum + share.checksum};
  });
  return total;
}

void BufferOwner::read_in_pieces(const PatternRegion& region, const PieceReader& reader) {
  constexpr std::uint64_t kCopyWords = std::uint64_t{1} << 18;
  std::vector<std::uint32_t> piece;
  for (std::uint64_t first = 0; first < region.words; first += piece.size()) {
    piece.resize(std::min(kCopyWords, region.words - first));
    read(word_of(region, first), piece);
    reader(first, piece);
  }
}

}  // namespace xferbench
