#include "plan/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "language/syntax.hpp"
#include "plan/check.hpp"
#include "plan/counts.hpp"

namespace xferbench {
namespace {

TestSpec test_of_line(std::string_view line, std::uint64_t size, const Cluster& cluster) {
  TestSpec test = expand(line, cluster);
  for (Entry& entry : test.entries) {
    if (auto* transfer = std::get_if<Transfer>(&entry); transfer != nullptr && transfer->bytes == 0)
      transfer->bytes = size;
  }
  complete_counts(test, cluster);
  return test;
}

// Returns the warnings.
std::vector<std::string> check_line(std::string_view line, const TestSpec& test, const Settings& settings,
                                    const Cluster& cluster) {
  try {
    return check_test(test, settings, cluster);
  } catch (const IllegalEntry& error) {
    throw LineError(offset_of_entry(line, error.number(), cluster), error.what());
  } catch (const InputError& error) {
    throw LineError(offset_of_entry(line, 0, cluster), error.what());
  }
}

// Those of `sizes` that a line runs with.
std::span<const std::uint64_t> sizes_of_line(std::string_view line, std::span<const std::uint64_t> sizes) {
  if (sizes.size() == 1) return sizes;
  bool lacks_size = false;
  for_each_entry(line, [&](const EntrySyntax& entry) { lacks_size |= !entry.pong && entry.bytes == 0; });
  return lacks_size ? sizes : sizes.first(1);
}

// How many transfers or ping-pongs a written entry stands for.
size_t count_expanded(const EntrySyntax& entry, const Cluster& cluster, size_t room) {
  size_t count = count_routes(entry.route, cluster, room);
  if (entry.pong && count > 0) count *= count_routes(*entry.pong, cluster, room / count);
  if (count == 0) {
    throw LineError(entry.offset,
                    "a * in this entry matches no device; `xferbench topology` shows what was found");
  }
  return count;
}

}  // namespace

Plan::Plan(Config config, std::uint64_t size, const Settings& settings, const Cluster& cluster)
    : config_(std::move(config)),
      sizes_(size == 0 ? sweep_sizes(settings.run) : std::vector{size}),
      settings_(settings),
      cluster_(cluster) {
  if (size % 4 != 0) throw InputError(fmt::format("the size must be a multiple of 4 bytes, not {}", size));
  check_settings(settings, cluster);
  if (!config_.has_tests()) {
    throw InputError(
        fmt::format("{} holds no transfer, so there is nothing to run; a test looks like 1 4 (C0->C0->C0)",
                    config_.name()));
  }
  config_.for_each([](const std::string&) {},
                   [&](std::string_view line, size_t line_number) {
                     // Only memory depends on the size, and the largest needs most.
                     const TestSpec test = test_of_line(line, sizes_.back(), cluster);
                     has_warnings_.resize(line_number + 1);
                     has_warnings_[line_number] = !check_line(line, test, settings, cluster).empty();
                     test_count_ += sizes_of_line(line, sizes_).size();
                   });
}

void Plan::for_each(const Config::EchoVisitor& on_echo,
                    const std::function<void(const PlannedTest&)>& on_test) const {
  config_.for_each(on_echo, [&](std::string_view line, size_t line_number) {
    for (const std::uint64_t size : sizes_of_line(line, sizes_)) {
      PlannedTest planned{.test = test_of_line(line, size, cluster_), .line_number = line_number};
      if (size != sizes_.back() || has_warnings_[line_number])
        planned.warnings = check_line(line, planned.test, settings_, cluster_);
      on_test(planned);
    }
  });
}

std::vector<std::uint64_t> sweep_sizes(const RunSettings& settings) {
  const auto [lowest, highest] = std::minmax(settings.sweep_min_pow2, settings.sweep_max_pow2);
  const auto factor = static_cast<std::uint64_t>(std::max(1, settings.sampling_factor));
  std::vector<std::uint64_t> sizes;
  for (int exponent = std::clamp(lowest, 0, 62); exponent <= std::clamp(highest, 0, 62); ++exponent) {
    const std::uint64_t power = std::uint64_t{1} << exponent;
    for (std::uint64_t step = 0; step < factor; ++step) {
      const std::uint64_t exact = power + power / factor * step + power % factor * step / factor;
      const std::uint64_t size = std::max<std::uint64_t>(4, exact / 4 * 4);
      if (sizes.empty() || size > sizes.back()) sizes.push_back(size);
    }
  }
  return sizes;
}

TestSpec expand(std::string_view line, const Cluster& cluster) {
  TestSpec test;
  const auto add = [&](const EntrySyntax& entry) {
    std::vector<Route> pongs;
    if (entry.pong) for_each_route(*entry.pong, cluster, [&](const Route& pong) { pongs.push_back(pong); });
    for_each_route(entry.route, cluster, [&](const Route& route) {
      if (!entry.pong) test.entries.emplace_back(Transfer{route, entry.bytes, entry.sub_executors});
      for (const Route& pong : pongs) test.entries.emplace_back(PingPong{route, pong, entry.laps});
    });
  };
  // A small test is built while it is counted. A large one is counted first, as it may be past the limit.
  constexpr size_t kMostOfSmallTest = 256;
  size_t count = 0;
  for_each_entry(line, [&](const EntrySyntax& entry) {
    count += count_expanded(entry, cluster, kMaxTransfersPerTest - count);
    if (count <= kMostOfSmallTest) add(entry);
  });
  if (count <= kMostOfSmallTest) return test;
  test.entries.clear();
  test.entries.reserve(count);
  for_each_entry(line, add);
  return test;
}

size_t offset_of_entry(std::string_view line, size_t number, const Cluster& cluster) {
  size_t offset = 0;
  size_t before = 0;
  for_each_entry(line, [&](const EntrySyntax& entry) {
    if (before > number) return;
    offset = entry.offset;
    before += count_expanded(entry, cluster, kMaxTransfersPerTest);
  });
  return offset;
}

}  // namespace xferbench
