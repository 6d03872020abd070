#include "run/validation/expectations.hpp"

#include <cstring>
#include <numeric>
#include <utility>

namespace xferbench {
namespace {

enum KeyPurpose : std::uint8_t { kTransferKey, kBufferKey, kGuardKey, kCollectiveKey };

std::uint64_t mix_key(std::uint64_t state, std::uint64_t value) {
  state = (state ^ value) * 0xD6E8FEB86659FD93ULL + 0x9E3779B97F4A7C15ULL;
  state = (state ^ (state >> 32)) * 0xD6E8FEB86659FD93ULL;
  return state ^ (state >> 32);
}

// The pattern is typed most significant byte first, so memory holds it backwards.
std::vector<std::uint32_t> cycle_words_of(const std::vector<std::uint8_t>& typed) {
  std::vector<std::uint8_t> bytes(std::lcm(typed.size(), sizeof(std::uint32_t)));
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = typed[typed.size() - 1 - i % typed.size()];
  std::vector<std::uint32_t> words(bytes.size() / sizeof(std::uint32_t));
  if (!words.empty()) std::memcpy(words.data(), bytes.data(), bytes.size());
  return words;
}

}  // namespace

PatternSet::PatternSet(const DataSettings& settings)
    : settings_(settings), cycle_(cycle_words_of(settings.fill_pattern)) {}

std::uint64_t PatternSet::key(std::uint64_t purpose, std::uint64_t index, std::uint64_t detail) const {
  return mix_key(mix_key(mix_key(settings_.seed, purpose), index), detail);
}

std::optional<Pattern> PatternSet::chosen_by_user(std::uint64_t key, size_t first_term, size_t terms) const {
  Pattern pattern{
      .term = static_cast<std::uint8_t>(first_term), .terms = static_cast<std::uint8_t>(terms), .key = key};
  if (!settings_.fill_compress.empty()) {
    pattern.kind = PatternKind::Compressible;
    int total = 0;
    for (size_t kind = 0; kind < kLineKinds; ++kind) {
      if (kind < settings_.fill_compress.size()) total += settings_.fill_compress[kind];
      pattern.line_kind_ends[kind] = static_cast<std::uint8_t>(total);
    }
    return pattern;
  }
  if (cycle_.empty()) return std::nullopt;
  pattern.kind = PatternKind::Cycle;
  pattern.cycle = cycle_.data();
  pattern.cycle_words = static_cast<std::uint32_t>(cycle_.size());
  return pattern;
}

Pattern PatternSet::source(const Transfer& transfer, size_t index, size_t source) const {
  const Route& route = transfer.route;
  const std::uint64_t transfer_key = key(kTransferKey, index, route.executor.rank);
  if (const std::optional<Pattern> chosen = chosen_by_user(transfer_key, source, 1)) return *chosen;
  if (route.sources.size() > 1 && !route.destinations.empty()) {
    return {.kind = PatternKind::Addend, .term = static_cast<std::uint8_t>(source), .key = transfer_key};
  }
  return {.kind = PatternKind::Random, .key = mix_key(transfer_key, source)};
}

Pattern PatternSet::result(const Transfer& transfer, size_t index) const {
  const size_t sources = transfer.route.sources.size();
  const std::uint64_t transfer_key = key(kTransferKey, index, transfer.route.executor.rank);
  if (sources == 0) return {.kind = PatternKind::Ramp, .key = transfer_key};
  if (is_scattered(transfer)) {
    return {.kind = PatternKind::Scattered,
            .key = source(transfer, index, 0).key,
            .grid = piece_grid_of(transfer)};
  }
  if (sources == 1) return source(transfer, index, 0);
  return chosen_by_user(transfer_key, 0, sources)
      .value_or(Pattern{
          .kind = PatternKind::Sum, .term = static_cast<std::uint8_t>(sources - 1), .key = transfer_key});
}

Pattern PatternSet::collective(const Collective& collective, size_t member, bool output) const {
  return {.kind = PatternKind::Collective,
          .key = key(kCollectiveKey, collective.bytes, static_cast<std::uint64_t>(collective.kind)),
          .side = {collective.kind, output, collective.in_place, static_cast<std::uint32_t>(member),
                   static_cast<std::uint32_t>(collective.executors.size()), sizes_of(collective).share / 4}};
}

Pattern PatternSet::random(size_t buffer_key) const {
  return {.kind = PatternKind::Random, .key = key(kBufferKey, buffer_key, 0)};
}

Pattern PatternSet::guard(size_t buffer_key, bool before_data) const {
  return {.kind = PatternKind::Guard, .key = key(kGuardKey, buffer_key, before_data ? 0 : 1)};
}

Pattern PatternSet::constant(std::uint32_t word) {
  if (constants_.empty() || constants_.back() != word) constants_.push_back(word);
  return {.kind = PatternKind::Cycle, .cycle_words = 1, .cycle = &constants_.back()};
}

Pattern PatternSet::of_words(std::vector<std::uint32_t> words) {
  const std::vector<std::uint32_t>& kept = kept_words_.emplace_back(std::move(words));
  return {.kind = PatternKind::Cycle, .cycle_words = kept.size(), .cycle = kept.data()};
}

}  // namespace xferbench
