#include "presets/copies/copy_ways.hpp"

#include <fmt/format.h>

namespace xferbench {

std::vector<std::string> names_of(std::span<const CopyWay> ways) {
  std::vector<std::string> names;
  names.reserve(ways.size());
  for (const CopyWay& way : ways) names.emplace_back(way.name);
  return names;
}

std::vector<std::pair<std::string, Transfer>> copies_in_pieces(const Cluster& cluster, int rank,
                                                               std::uint64_t bytes) {
  constexpr std::uint64_t kPieces = 5;
  if (cluster[rank].gpus.empty()) return {};
  const Memory gpu{MemoryKind::Gpu, 0, rank};
  std::vector<std::pair<std::string, Transfer>> copies;
  const auto add = [&](const CopyWay& way, std::uint64_t pieces) {
    const Executor executor = executor_of(way.executor, 0, rank);
    const Memory host{way.host_memory, node_of(cluster[rank], gpu), rank};
    const std::uint64_t piece = 4 * (bytes / 4 / pieces + 1);
    copies.emplace_back(fmt::format("{} {}", to_text(executor, cluster.size() > 1), way.name),
                        Transfer{{{host}, executor, {gpu}}, piece * pieces, 1, piece});
  };
  for (const CopyWay& way : kScatterWays) add(way, kPieces);
  for (const CopyWay& way : kHostMemoryWays) add(way, 1);
  return copies;
}

}  // namespace xferbench
