#include "run/layout.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <span>

#include "model/entry_locations.hpp"
#include "model/pattern_host.hpp"
#include "plan/check.hpp"
#include "plan/reach.hpp"
#include "run/collective_layout.hpp"
#include "run/memory/host_cache.hpp"
#include "topology/storage/drive_facts.hpp"

namespace xferbench {
namespace {

constexpr size_t kKeysPerEntry = size_t{1} << 20;  // more than any entry has buffers

// Managed pages move to whoever touches them. If anyone but their executor poisoned and checked them,
// each iteration would time their way back. A copy engine leaves them where they are.
size_t add_buffer_for(Layout& layout, const Executor& executor, const Memory& memory, std::uint64_t bytes,
                      Expectation expectation) {
  const size_t buffer = layout.add_buffer(memory, bytes, std::move(expectation));
  if (draws_pages_away(executor, memory))
    layout.buffers[buffer].home = Site{traits_of(executor.kind).runs_on, executor.index};
  return buffer;
}

// The pieces are copied in a shuffled order too, so that neither buffer is walked from front to back.
std::vector<PieceSlots> piece_slots(const Pattern& result) {
  if (result.kind != PatternKind::Scattered) return {PieceSlots()};
  const PieceGrid& grid = result.grid;
  std::vector<PieceSlots> pieces(grid.pieces);
  for (std::uint32_t i = 0; i < grid.pieces; ++i) {
    const std::uint32_t slot = shuffled(i, grid.pieces, ~result.key);
    pieces[i] = {source_slot(result, slot), slot};
  }
  return pieces;
}

// Some hosts slow a GPU's first write to a line that a CPU has written, so that GPU writes the poison again.
// A copy engine feels this far more than a kernel, which is slowed only while a cache holds the line.
bool repeats_poison(const Executor& executor, const Memory& destination, CacheMode cache) {
  const MemoryTraits& traits = traits_of(destination.kind);
  const bool may_be_cached = cache == CacheMode::Warm || !kStreamingPassesCaches;
  return runs_on_gpu(executor.kind) && traits.lies_on == DeviceKind::Node && traits.pinned &&
         (may_be_cached || !runs_as_kernel(executor.kind));
}

// `index` counts transfers only, so other entries in a test do not change a transfer's data.
void lay_out_transfer(Layout& layout, const Transfer& transfer, size_t entry, size_t index, CacheMode cache,
                      const Cluster& cluster) {
  const bool with_rank = cluster.size() > 1;
  const Route& route = transfer.route;
  const Pattern result = layout.patterns.result(transfer, index);
  const auto name = [&](const char* what, size_t position, const Memory& memory) {
    return fmt::format("{} {} ({})", what, position, to_text(memory, with_rank));
  };
  Work work{.entry = entry,
            .executor = route.executor,
            .bytes = transfer.bytes,
            .sub_executors = transfer.sub_executors,
            .with_storage = touches_storage(route)};
  if (route.sources.empty()) work.fill_first = word_at(result, 0);
  if (transfer.piece_bytes != 0) {
    work.bytes = transfer.piece_bytes;
    work.pieces = piece_slots(result);
    work.slot_words = result.grid.slot_words;
    work.slots = static_cast<std::uint32_t>(work.pieces.size());
  }
  const std::uint64_t bytes = buffer_bytes_of(transfer);
  const size_t first_buffer = layout.buffers.size();
  for (const Memory& memory : route.sources) {
    const size_t position = work.sources.size();
    const bool is_users_data = is_storage(memory.kind) && drive_of(memory, cluster).is_users();
    const Expectation expectation{is_users_data ? Role::UsersData : Role::Source,
                                  layout.patterns.source(transfer, index, position),
                                  name("source", position, memory), entry, route.destinations.empty()};
    work.sources.push_back({add_buffer_for(layout, route.executor, memory, bytes, expectation)});
  }
  for (const Memory& memory : route.destinations) {
    const Expectation expectation{Role::Destination, result,
                                  name("destination", work.destinations.size(), memory), entry};
    work.destinations.push_back({add_buffer_for(layout, route.executor, memory, bytes, expectation)});
    if (repeats_poison(route.executor, memory, cache))
      layout.buffers.back().gpu_writer = route.executor.index;
  }
  for (BufferRequest& buffer : std::span(layout.buffers).subspan(first_buffer))
    buffer.any_pinning = transfer.piece_bytes == 0;
  layout.assignment.items.emplace_back(std::move(work));
}

// A lap takes microseconds, so a stall shows long before the timeout; but a busy host may leave a
// thread waiting for a good while.
double lap_timeout_s(double timeout_s) { return std::min(timeout_s, std::max(0.25, timeout_s / 12)); }

PingPongHalf lay_out_half(Layout& layout, const Route& route, const std::string& name,
                          const Settings& settings) {
  const PingPongSettings& flags = settings.pingpong;
  PingPongHalf half{.executor = route.executor,
                    .cursor = {flags.flag_buffer_bytes, flags.stride_bytes % flags.flag_buffer_bytes},
                    .lap_timeout_s = lap_timeout_s(settings.run.timeout_s)};
  half.own_flags = {layout.add_buffer(route.destinations.at(0), 4 * flag_buffer_words(flags),
                                      {Role::Flags, layout.patterns.constant(0), name + " flags"})};
  if (!route.sources.empty()) {
    const Pattern pattern = layout.patterns.random(layout.next_key);
    half.source =
        BufferRef{layout.add_buffer(route.sources.front(), 4, {Role::Source, pattern, name + " source"})};
    half.source_word = word_at(pattern, 0);
  }
  return half;
}

void lay_out_pingpong(Layout& layout, const PingPong& pingpong, size_t entry, const std::string& label,
                      const Settings& settings) {
  constexpr int kMostRecordedLaps = 100'000;
  PingPongHalf ping = lay_out_half(layout, pingpong.ping, label + ", ping's", settings);
  PingPongHalf pong = lay_out_half(layout, pingpong.pong, label + ", pong's", settings);
  ping.entry = pong.entry = entry;
  ping.laps = pong.laps = pingpong.laps;
  ping.partner_flags = pong.own_flags;
  pong.partner_flags = ping.own_flags;
  ping.pings = true;
  if (!settings.display.percentiles.empty()) ping.recorded_laps = std::min(pingpong.laps, kMostRecordedLaps);
  layout.assignment.items.emplace_back(ping);
  layout.assignment.items.emplace_back(pong);
}

void lay_out_probe(Layout& layout, const TestSpec& test, size_t entry, std::uint64_t seed) {
  const auto& probe = entry_at<Probe>(test, entry);
  ProbeWork work{entry, probe, term_key(seed, static_cast<int>(probe_number(test, entry)))};
  // A probe of pinning allocates its memory anew in each iteration.
  if (const auto buffer = buffer_of(probe); buffer && !std::holds_alternative<Pinning>(probe)) {
    work.buffer = add_buffer_for(layout, executors_of(probe).front(), buffer->memory, buffer->bytes,
                                 {Role::Scratch, {}, entry_name(test, entry) + "'s buffer"});
  }
  layout.assignment.items.emplace_back(std::move(work));
}

}  // namespace

size_t Layout::add_buffer(const Memory& memory, std::uint64_t bytes, Expectation expectation) {
  buffers.push_back({.memory = memory, .bytes = bytes, .is_users_data = expectation.role == Role::UsersData});
  expectation.key = next_key++;
  expectations.push_back(std::move(expectation));
  return buffers.size() - 1;
}

Layout lay_out(const TestSpec& test, const Settings& settings, const Cluster& cluster, int rank) {
  Layout layout{PatternSet(settings.data)};
  layout.assignment.is_whole_test = test.entries.size() == test.whole_size();
  const FaultTarget faulty = fault_target(test, settings, cluster);
  // Whether the entry is laid out. If so, its buffers' keys begin.
  const auto takes = [&](size_t entry) {
    bool wanted = settings.run.inject != Fault::None && (entry == faulty.entry || entry == faulty.partner);
    for_each_location(test.numbered(entry), [&](const auto& used) { wanted = wanted || used.rank == rank; });
    layout.assignment.is_whole_test = layout.assignment.is_whole_test && wanted;
    layout.next_key = entry * kKeysPerEntry;
    return wanted;
  };
  const auto transfers = entries_of<Transfer>(test);
  for (size_t index = 0; index < transfers.size(); ++index) {
    const auto& [entry, transfer] = transfers[index];
    if (takes(entry))
      lay_out_transfer(layout, transfer, entry, test.share ? entry : index, settings.run.cache, cluster);
  }
  for (const auto& [entry, pingpong] : entries_of<PingPong>(test)) {
    if (takes(entry)) lay_out_pingpong(layout, pingpong, entry, entry_label(test, entry, cluster), settings);
  }
  for (const auto& [entry, probe] : entries_of<Probe>(test)) {
    if (!takes(entry)) continue;
    const auto* collective = std::get_if<Collective>(&probe);
    collective != nullptr ? lay_out_collective(layout, *collective, entry, rank)
                          : lay_out_probe(layout, test, entry, settings.data.seed);
  }
  layout.next_key = test.whole_size() * kKeysPerEntry;
  share_across_ranks(layout, layout.assignment, cluster);
  return layout;
}

std::vector<DataOrigin> data_left_out(const Layout& layout, const TestSpec& test, const Cluster& cluster) {
  if (test.share) return data_left_out(layout, test.share->build_whole(), cluster);
  std::set<size_t> laid_out;
  for (const Work& work : layout.assignment.all<Work>()) laid_out.insert(work.entry);
  std::vector<DataOrigin> origins;
  const auto transfers = entries_of<Transfer>(test);
  for (size_t index = 0; index < transfers.size(); ++index) {
    const auto& [entry, transfer] = transfers[index];
    if (laid_out.contains(entry)) continue;
    const std::string label = entry_label(test, entry, cluster);
    const size_t sources = transfer.route.sources.size();
    for (size_t source = 0; source < sources; ++source) {
      origins.push_back({fmt::format("{}, source {}", label, source),
                         layout.patterns.source(transfer, index, source), buffer_bytes_of(transfer) / 4});
    }
    if (sources != 1)
      origins.push_back(
          {label + ", its result", layout.patterns.result(transfer, index), transfer.bytes / 4});
  }
  return origins;
}

void share_across_ranks(Layout& layout, const Assignment& assignment, const Cluster& cluster) {
  const auto touch = [&](const Executor& executor, const BufferRef& ref) {
    BufferRequest& buffer = layout.buffers.at(ref.buffer);
    if (!runs_on_gpu(executor.kind) || executor.rank == buffer.memory.rank) return;
    layout.importers[ref.buffer].insert(executor.rank);
    buffer.sharing = std::max(
        buffer.sharing, same_host(cluster, executor.rank, buffer.memory.rank) ? Sharing::Host : Sharing::Pod);
  };
  for (const Work& work : assignment.all<Work>()) {
    for (const BufferRef& ref : work.sources) touch(work.executor, ref);
    for (const BufferRef& ref : work.destinations) touch(work.executor, ref);
  }
  for (const PingPongHalf& half : assignment.all<PingPongHalf>()) {
    touch(half.executor, half.own_flags);
    touch(half.executor, half.partner_flags);
    if (half.source) touch(half.executor, *half.source);
  }
}

std::string entry_name(const TestSpec& test, size_t entry) {
  const Entry& named = test.numbered(entry);
  if (std::holds_alternative<Probe>(named)) return fmt::format("Probe {}", probe_number(test, entry));
  return fmt::format("{} {}", std::holds_alternative<Transfer>(named) ? "Transfer" : "PingPong", entry);
}

std::string entry_label(const TestSpec& test, size_t entry, const Cluster& cluster) {
  const Entry& named = test.numbered(entry);
  const std::string text = entry_text(named, cluster.size() > 1);
  return std::holds_alternative<Probe>(named) ? text : fmt::format("{} ({})", entry_name(test, entry), text);
}

std::string list_buffers(const TestSpec& test, const Layout& layout, const BufferSet& buffers) {
  std::vector<std::string> lines;
  for (size_t i = 0; i < buffers.size(); ++i) {
    if (!buffers.is_local(i)) continue;
    const Expectation& expectation = layout.expectations[i];
    const std::string owner = expectation.transfer ? entry_name(test, *expectation.transfer) + ", " : "";
    lines.push_back(fmt::format("{}{}: {} bytes", owner, expectation.name, buffers.at(i).bytes));
    if (buffers.at(i).base != nullptr) lines.back() += fmt::format(" at {}", fmt::ptr(buffers.at(i).data()));
  }
  return fmt::format("{}", fmt::join(lines, "\n"));
}

std::string dump_compressible_lines(const Layout& layout, int lines) {
  constexpr std::array<const char*, kLineKinds> kNames = {"Random", "1B0", "2B0", "4B0", "32B0"};
  const auto kind_of_pattern = [](const Expectation& expectation) { return expectation.pattern.kind; };
  const auto source = std::ranges::find(layout.expectations, PatternKind::Compressible, kind_of_pattern);
  if (source == layout.expectations.end()) return {};
  const Pattern& pattern = source->pattern;
  const std::uint64_t total = layout.buffers.at(source - layout.expectations.begin()).bytes / 64;
  std::array<std::uint64_t, kLineKinds> counts{};
  for (std::uint64_t line = 0; line < total; ++line) ++counts.at(line_kind(pattern, pattern.term, line));
  std::string text = fmt::format("Lines of {}:", source->name);
  for (size_t kind = 0; kind < kLineKinds; ++kind)
    text += fmt::format(" {} {}", kNames.at(kind), counts.at(kind));
  for (std::uint64_t line = 0; line < std::min<std::uint64_t>(lines, total); ++line) {
    std::array<std::uint32_t, 16> words{};
    generate_words(pattern, 16 * line, words);
    text += fmt::format("\n{:>6} {:08X}", kNames.at(line_kind(pattern, pattern.term, line)),
                        fmt::join(words, " "));
  }
  return text;
}

}  // namespace xferbench
