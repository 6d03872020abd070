#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "model/pattern.hpp"
#include "model/test_spec.hpp"
#include "settings/settings.hpp"

namespace xferbench {

enum class Role : std::uint8_t {
  Source,       // filled once, and must not change
  Destination,  // poisoned before an iteration, and must hold the pattern after it
  Flags,        // zeroed before every iteration; the ping-pong's halves check them
  Scratch,      // filled and checked by a probe
  UsersData,    // a source that is never written. What a first read finds there is what is expected
};

// What one buffer of a test should hold. Every rank with a share in its entry knows this.
struct Expectation {
  Role role = Role::Scratch;
  Pattern pattern;
  std::string name;                // "destination 0 (G1)"
  std::optional<size_t> transfer;  // the entry's number, if it is a transfer's buffer
  bool checksummed = false;        // a source of a transfer that only reads
  size_t key = 0;                  // tells it from the test's other buffers, alike on every rank
  std::optional<Pattern> input;    // of a destination that is also the input: it is given this, and no poison
};

// Chooses the patterns of a test. They point into this object, so it must outlive them.
class PatternSet {
 public:
  explicit PatternSet(const DataSettings& settings);

  // `index` counts the test's transfers only.
  [[nodiscard]] Pattern source(const Transfer& transfer, size_t index, size_t source) const;
  [[nodiscard]] Pattern result(const Transfer& transfer, size_t index) const;
  [[nodiscard]] Pattern collective(const Collective& collective, size_t member, bool output) const;
  // For a buffer that belongs to no transfer.
  [[nodiscard]] Pattern random(size_t buffer_key) const;
  [[nodiscard]] Pattern guard(size_t buffer_key, bool before_data) const;
  Pattern constant(std::uint32_t word);
  Pattern of_words(std::vector<std::uint32_t> words);

 private:
  [[nodiscard]] std::uint64_t key(std::uint64_t purpose, std::uint64_t index, std::uint64_t detail) const;
  [[nodiscard]] std::optional<Pattern> chosen_by_user(std::uint64_t key, size_t first_term,
                                                      size_t terms) const;

  DataSettings settings_;
  std::vector<std::uint32_t> cycle_;
  std::deque<std::uint32_t> constants_;
  std::deque<std::vector<std::uint32_t>> kept_words_;
};

}  // namespace xferbench
