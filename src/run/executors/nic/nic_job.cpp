#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "model/slices.hpp"
#include "ranks/wire.hpp"
#include "run/executors/core_pool.hpp"
#include "run/executors/host_pingpong.hpp"
#include "run/executors/job_factories.hpp"
#include "run/executors/nic/nic_posting.hpp"
#include "topology/infiniband.hpp"
#include "topology/nic_route.hpp"

namespace xferbench {
namespace {

Executor row_of_nic(const NicEnd& end) { return executor_of(ExecutorKind::Nic, end.nic, end.rank); }

// Queue pairs beyond the number of blocks would carry nothing, and are left out.
std::vector<NicLaneShape> lanes_of(const Work& work, const NicRoute& nics, const JobContext& context) {
  const auto limit_of = [&](const NicEnd& end) {
    return context.cluster.at(end.rank).nics.at(end.nic).max_message_bytes;
  };
  const std::uint64_t request =
      request_bytes(context.settings.nic, limit_of(nics.posting), limit_of(nics.far));
  const std::uint64_t block_words = context.settings.data.block_bytes.value_or(kDefaultBlockBytes) / 4;
  // A read's completion reaches host memory after its data, so a read into host memory needs no flush.
  const bool flushed =
      nics.writes || is_gpu_memory(context.buffers.at(work.destinations.front().buffer).memory.kind);
  std::vector<NicLaneShape> lanes;
  for (int member = 0; member < work.sub_executors; ++member) {
    const WordRange range = slice_of(work.bytes / 4, block_words, work.sub_executors, member);
    if (range.size() == 0) break;
    lanes.push_back({4 * range.begin, 4 * range.size(), request, flushed});
  }
  return lanes;
}

// Two ranks number the routes between them alike. A route's posting end is 2n and its far end 2n + 1.
class NicJob final : public WorkerJob {
 public:
  NicJob(const Assignment& assignment, const JobContext& context)
      : WorkerJob("a NIC's work"), context_(context) {
    for (const PingPongHalf& half : assignment.of<PingPongHalf>(JobFamily::Nic)) add_half(half);
    for (const Work& work : assignment.of<Work>(JobFamily::Nic)) add_transfer(work);
    for (auto& [nic, poster] : posters_) {
      poster.worker = workers().add(cpus_to_post_from(nic),
                                    [&streams = poster.streams, &cancelled = workers().cancelled()] {
                                      run_streams(streams, cancelled);
                                    });
    }
  }

  ConnectionInfos connection_infos() override {
    ConnectionInfos infos;
    for (const auto& [rank, counterpart] : counterparts_) {
      std::map<size_t, std::string> addresses;
      for (const auto& [end, endpoint] : counterpart.endpoints) addresses[end] = endpoint.address();
      infos[rank] = pack(addresses);
    }
    return infos;
  }

  void connect(const ConnectionInfos& by_sender) override {
    using Addresses = std::map<size_t, std::string>;
    for (auto& [rank, counterpart] : counterparts_) {
      const Addresses addresses =
          by_sender.contains(rank) ? unpack<Addresses>(by_sender.at(rank)) : Addresses();
      for (auto& [end, endpoint] : counterpart.endpoints) {
        if (addresses.size() != counterpart.endpoints.size() || !addresses.contains(end ^ 1))
          throw RunError("the ranks disagree on the routes between their NICs");
        endpoint.connect(addresses.at(end ^ 1));
      }
    }
  }

  void collect(Outcomes& outcomes) override {
    for (const auto& [nic, poster] : posters_) {
      const Executor row = row_of_nic({context_.rank, nic});
      for (size_t i = 0; i < poster.streams.size(); ++i) {
        outcomes.items.push_back({poster.entries[i], row, poster.streams[i]->span().ms()});
      }
      outcomes.executors.push_back({row, workers().span(poster.worker).ms()});
    }
    for (const HostPingPong& pingpong : pingpongs_) outcomes.items.push_back(pingpong.outcome());
  }

 private:
  struct Poster {
    std::vector<NicStream*> streams;
    std::vector<size_t> entries;  // beside them
    size_t worker = 0;
  };

  // The routes between this rank and another, or within this one.
  struct Counterpart {
    size_t routes = 0;
    std::map<size_t, NicEndpoint> endpoints;  // this rank's, by end
  };

  [[nodiscard]] bool has_end_here(const NicRoute& nics) const {
    return nics.posting.rank == context_.rank || nics.far.rank == context_.rank;
  }

  void add_transfer(const Work& work) {
    const BufferRef& source = work.sources.at(0);
    const BufferRef& destination = work.destinations.at(0);
    const Route route{{memory_at(source)}, work.executor, {memory_at(destination)}};
    const NicRoute nics = nic_route(route, context_.cluster);
    if (!has_end_here(nics)) return;

    const std::vector<NicLaneShape> lanes = lanes_of(work, nics, context_);
    const unsigned ordering = context_.settings.nic.relaxed_ordering ? IBV_ACCESS_RELAXED_ORDERING : 0;
    const unsigned writable = IBV_ACCESS_LOCAL_WRITE;
    EndpointShape posting =
        nics.writes ? shape_on(source, ordering) : shape_on(destination, ordering | writable);
    EndpointShape far = nics.writes ? shape_on(destination, ordering | writable | IBV_ACCESS_REMOTE_WRITE)
                                    : shape_on(source, ordering);
    far.access |= IBV_ACCESS_REMOTE_READ;
    posting.queue_pairs = far.queue_pairs = lanes.size();
    for (const NicLaneShape& lane : lanes) {
      posting.depth = std::clamp<std::uint64_t>(lane.requests(), posting.depth, UINT32_MAX);
    }
    NicEndpoint* endpoint = open_route(route, nics, posting, far);
    if (endpoint == nullptr) return;
    Poster& poster = posters_[nics.posting.nic];
    poster.streams.push_back(&streams_.emplace_back(*endpoint, lanes, nics.writes, context_.settings));
    poster.entries.push_back(work.entry);
  }

  // Flags are never registered with relaxed ordering, since their order is the protocol.
  void add_half(const PingPongHalf& half) {
    Route route{{}, half.executor, {memory_at(half.own_flags)}};
    if (half.source) route.sources.push_back(memory_at(*half.source));
    const NicRoute nics = nic_route(route, context_.cluster);
    if (!has_end_here(nics)) return;
    NicEndpoint* endpoint =
        open_route(route, nics, {.depth = NicFlagWriter::kQueueDepth, .inline_bytes = 4},
                   shape_on(half.own_flags, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE));
    if (endpoint == nullptr) return;
    HostPingPong& pingpong =
        pingpongs_.emplace_back(half, row_of_nic(nics.posting), context_, workers().cancelled());
    NicFlagWriter& writer = flag_writers_.emplace_back(*endpoint, workers().cancelled());
    workers().add(take_cpu_near(nics.posting.nic), [&pingpong, &writer] {
      pingpong.run([&](std::uint64_t word, std::uint32_t flag) { writer.send(word, flag); },
                   [&] { writer.check_route(); });
      writer.finish();
    });
  }

  // Makes those of the two ends that are on this rank, and returns the posting one if it is.
  NicEndpoint* open_route(const Route& route, const NicRoute& nics, const EndpointShape& posting,
                          const EndpointShape& far) {
    Counterpart& counterpart =
        counterparts_[nics.far.rank == context_.rank ? nics.posting.rank : nics.far.rank];
    const size_t number = counterpart.routes++;
    const auto open_end = [&](size_t end, const NicEnd& own, const NicEnd& other,
                              EndpointShape shape) -> NicEndpoint* {
      if (own.rank != context_.rank) return nullptr;
      shape.partition_index = partition_index(nic_at(own), nic_at(other)).value_or(0);
      const NicPort& port = ports_.try_emplace(own.nic, nic_at(own), context_.settings).first->second;
      return &counterpart.endpoints.try_emplace(end, port, shape, route_name(route, nics)).first->second;
    };
    open_end(2 * number + 1, nics.far, nics.posting, far);
    return open_end(2 * number, nics.posting, nics.far, posting);
  }

  [[nodiscard]] std::string route_name(const Route& route, const NicRoute& nics) const {
    const bool with_rank = context_.cluster.size() > 1;
    const auto nic_name = [&](const NicEnd& end) {
      return nic_at(end).name + (with_rank ? " of " + context_.cluster[end.rank].hostname : "");
    };
    return fmt::format("{}, {} {} {}", to_text(route, with_rank), nic_name(nics.posting),
                       nics.writes ? "writing to" : "reading from", nic_name(nics.far));
  }

  [[nodiscard]] EndpointShape shape_on(const BufferRef& place, unsigned access) const {
    return {&context_.buffers.at(place.buffer), place.offset, access};
  }
  [[nodiscard]] const Memory& memory_at(const BufferRef& place) const {
    return context_.buffers.at(place.buffer).memory;
  }
  [[nodiscard]] const Nic& nic_at(const NicEnd& end) const {
    return context_.cluster.at(end.rank).nics.at(end.nic);
  }
  // A software NIC works on the CPU that posted, so there the polling thread must be free to move away.
  std::vector<int> cpus_to_post_from(int nic) {
    const Machine& machine = context_.machine();
    if (!machine.nics.at(nic).place.path.empty()) return {take_cpu_near(nic)};
    std::vector<int> cpus;
    for (const NumaNode& node : machine.nodes) cpus.insert(cpus.end(), node.cpus.begin(), node.cpus.end());
    return cpus;
  }
  int take_cpu_near(int nic) {
    return context_.cores.take_exclusive(context_.machine().nics.at(nic).place.node);
  }

  JobContext context_;
  std::map<int, NicPort> ports_;             // by NIC
  std::map<int, Counterpart> counterparts_;  // by rank
  std::deque<NicStream> streams_;
  std::map<int, Poster> posters_;  // by NIC
  std::deque<HostPingPong> pingpongs_;
  std::deque<NicFlagWriter> flag_writers_;
};

}  // namespace

std::unique_ptr<Job> make_nic_job(const Assignment& assignment, const JobContext& context) {
  if (assignment.of<Work>(JobFamily::Nic).empty() && assignment.of<PingPongHalf>(JobFamily::Nic).empty())
    return nullptr;
  return std::make_unique<NicJob>(assignment, context);
}

}  // namespace xferbench
