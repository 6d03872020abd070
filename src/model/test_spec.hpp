#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "model/location.hpp"
#include "model/pattern.hpp"
#include "model/probe.hpp"

namespace xferbench {

inline constexpr size_t kMaxOperands = 8;  // sources, and destinations, of one transfer
inline constexpr size_t kMaxTransfersPerTest = size_t{1} << 20;
inline constexpr std::uint64_t kDefaultBytes = std::uint64_t{256} << 20;
inline constexpr std::uint64_t kGuardBytes = 4096;  // before and after every buffer

struct Route {
  std::vector<Memory> sources;  // empty: fill
  Executor executor;
  std::vector<Memory> destinations;  // empty: read only

  bool operator==(const Route&) const = default;
};

template <class Predicate>
bool any_memory(const Route& route, const Predicate& holds) {
  return std::ranges::any_of(route.sources, holds) || std::ranges::any_of(route.destinations, holds);
}

inline bool touches_storage(const Route& route) {
  return any_memory(route, [](const Memory& memory) { return is_storage(memory.kind); });
}

// The executor adds the sources as floats and stores the sum in every destination.
struct Transfer {
  Route route;
  std::uint64_t bytes = 0;
  int sub_executors = 0;  // 0: the best count. The engine finds it for G, T and storage
  // Presets set this to copy as a program does: in pieces of this size, timed by the host from its first
  // call to the last byte. Executor D makes a call for each piece, B one call for all, and G one launch.
  std::uint64_t piece_bytes = 0;

  bool operator==(const Transfer&) const = default;
};

// Several pieces lie at shuffled places in both buffers, each with a guarded gap after it.
inline bool is_scattered(const Transfer& transfer) {
  return transfer.piece_bytes != 0 && transfer.piece_bytes < transfer.bytes;
}
PieceGrid piece_grid_of(const Transfer& scattered);
std::uint64_t buffer_bytes_of(const Transfer& transfer);  // its size, and the gaps between its pieces
std::string pieces_text(const Transfer& transfer);        // " in pieces of 4K"; empty if it has no pieces

// Each half writes its own destination and polls its partner's.
struct PingPong {
  Route ping;
  Route pong;
  int laps = 1;

  bool operator==(const PingPong&) const = default;
};

using Entry = std::variant<Transfer, PingPong, Probe>;

struct TestSpec;

// What a rank must know of a test of which it holds only some entries. Such a test has only ping-pongs, or
// only transfers without storage.
struct TestShare {
  std::vector<size_t> numbers;  // of the entries that it holds, rising
  size_t whole_size = 0;
  int fair_count = 0;  // fair_count() of the whole test; 0 if all its transfers have a count
  std::function<TestSpec()> build_whole;  // slow, so it is only for finding the origin of wrong data
};

// Work that runs at once. Every mention of a memory is a buffer of its own. An entry's number is its
// position in the whole test, and probes come last.
struct TestSpec {
  std::vector<Entry> entries;
  std::shared_ptr<const TestShare> share;  // null if `entries` are the whole test

  [[nodiscard]] size_t whole_size() const { return share ? share->whole_size : entries.size(); }
  [[nodiscard]] size_t number_at(size_t position) const {
    return share ? share->numbers[position] : position;
  }
  [[nodiscard]] const Entry& numbered(size_t number) const;

  bool operator==(const TestSpec&) const = default;
};

// The entries of one kind in order, each as a pair of its number and a reference to it.
template <class Kind, class Test>
auto entries_of(Test& test) {
  using Reference = decltype(std::get<Kind>(test.entries[0]));
  std::vector<std::pair<size_t, Reference>> found;
  for (size_t position = 0; position < test.entries.size(); ++position) {
    if (auto* entry = std::get_if<Kind>(&test.entries[position]))
      found.emplace_back(test.number_at(position), *entry);
  }
  return found;
}

template <class Kind>
size_t count_of(const TestSpec& test) {
  return std::ranges::count_if(test.entries,
                               [](const Entry& entry) { return std::holds_alternative<Kind>(entry); });
}

// The entry of that number, which is of that kind.
template <class Kind>
const Kind& entry_at(const TestSpec& test, size_t number) {
  return std::get<Kind>(test.numbered(number));
}

// Null unless the test is a collective, which runs by itself.
const Collective* collective_in(const TestSpec& test);

// Of an entry that is a probe. Messages and tables number probes by themselves, from 0.
size_t probe_number(const TestSpec& test, size_t entry);

std::string to_text(const Route& route, bool with_rank);     // "G0->D0->C0"
std::string entry_text(const Entry& entry, bool with_rank);  // as messages show it

bool has_pieces(const TestSpec& test);  // which the language cannot spell

// The transfers and ping-pongs as one advanced-form line that parses back to them.
std::string to_line(const TestSpec& test, bool with_rank);

}  // namespace xferbench
