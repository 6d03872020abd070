#include "presets/storage/storage_routes.hpp"

#include "topology/availability.hpp"

namespace xferbench {

Route gpu_storage_read(const Memory& storage, int gpu) {
  return {
      {storage}, executor_of(ExecutorKind::File, gpu, storage.rank), {{MemoryKind::Gpu, gpu, storage.rank}}};
}

Route host_storage_read(const Memory& storage, const Cluster& cluster) {
  const Machine& machine = cluster.at(storage.rank);
  Executor executor = executor_of(ExecutorKind::Cpu, node_of(machine, storage), storage.rank);
  Memory memory{MemoryKind::Unpinned, executor.index, storage.rank};
  for (int node = 0; node < std::ssize(machine.nodes); ++node) {
    if (why_unavailable(executor, cluster)) executor.index = node;
    if (why_unavailable(memory, cluster)) memory.index = node;
  }
  return {{storage}, executor, {memory}};
}

std::vector<Route> routes_to_try(const std::vector<Memory>& entries, const Cluster& cluster) {
  std::vector<Route> routes;
  const auto add = [&](const Route& read) { routes.insert(routes.end(), {read, write_for(read)}); };
  for (const Memory& entry : entries) add(host_storage_read(entry, cluster));
  for (int gpu = 0; !entries.empty() && gpu < std::ssize(cluster.at(entries[0].rank).gpus); ++gpu)
    add(gpu_storage_read(entries[gpu % entries.size()], gpu));
  return routes;
}

}  // namespace xferbench
