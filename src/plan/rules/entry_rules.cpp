#include <fmt/format.h>

#include <cstdint>
#include <string_view>

#include "plan/gpu_prefetch.hpp"
#include "plan/reach.hpp"
#include "plan/rules/rules.hpp"
#include "plan/storage_use.hpp"
#include "topology/infiniband.hpp"
#include "topology/nic_role.hpp"
#include "topology/nic_route.hpp"

namespace xferbench {
namespace {

void check_route_exists(const Route& route, const Cluster& cluster) {
  refuse_if(route.sources.size() > kMaxOperands || route.destinations.size() > kMaxOperands,
            "a transfer has at most {0} sources and {0} destinations", kMaxOperands);
  for (const Memory& memory : route.sources) refuse_if(why_unavailable(memory, cluster));
  refuse_if(why_unavailable(route.executor, cluster));
  for (const Memory& memory : route.destinations) refuse_if(why_unavailable(memory, cluster));
}

void check_route_is_in_reach(const Route& route, const Cluster& cluster) {
  for (const Memory& memory : route.sources) refuse_if(why_unreachable(route.executor, memory, cluster));
  for (const Memory& memory : route.destinations) refuse_if(why_unreachable(route.executor, memory, cluster));
}

const Nic& usable_nic(const NicEnd& end, const RuleContext& context) {
  const Nic& nic = context.cluster.at(end.rank).nics.at(end.nic);
  const auto name = [&] {
    return fmt::format("NIC {} ({}){}", end.nic, nic.name,
                       context.with_rank() ? fmt::format(" of rank {}", end.rank) : "");
  };
  const NicSettings& settings = context.settings.nic;
  const Machine& machine = context.cluster.at(end.rank);
  if (kind_of_nic(machine, end.nic) == NicKind::WithoutRc)
    throw InputError(fmt::format("{} {}", name(), why_nic_carries_no_traffic(machine, end.nic).value_or("")));
  if (!nic.active) {
    throw InputError(
        fmt::format("port {} of {} is down; bring the link up, or pick another NIC or IB_PORT_NUMBER",
                    settings.port, name()));
  }
  if (nic.link_layer == LinkLayer::Ethernet && !nic.gid_index) {
    throw InputError(
        fmt::format("{} has no GID that fits IB_GID_INDEX, ROCE_VERSION and IP_ADDRESS_FAMILY; unset them or "
                    "give it an address",
                    name()));
  }
  if (settings.chunk_bytes && nic.max_message_bytes != 0 && *settings.chunk_bytes > nic.max_message_bytes) {
    throw InputError(
        fmt::format("NIC_CHUNK_BYTES={} is above the {} bytes that {} takes (max_msg_sz); lower or unset it",
                    *settings.chunk_bytes, nic.max_message_bytes, name()));
  }
  return nic;
}

void check_nic_route(const Route& route, const RuleContext& context) {
  const NicRoute nics = nic_route(route, context.cluster);
  const Nic& posting = usable_nic(nics.posting, context);
  const Nic& far = usable_nic(nics.far, context);
  refuse_if(posting.link_layer != far.link_layer,
            "the link layers of {} and {} differ (InfiniBand and Ethernet); pick two NICs of one fabric",
            posting.name, far.name);
  refuse_if(!partition_index(posting, far),
            "{} and {} share no InfiniBand partition in which one is a full member; check IB_PKEY_INDEX and "
            "the subnet manager's partitions",
            posting.name, far.name);
  refuse_if(any_memory(route, [](const Memory& memory) { return traits_of(memory.kind).migrates; }),
            "managed memory (M) can move, so a NIC cannot register it; use G");
}

void check_transfer_shape(const Route& route) {
  refuse_if(route.sources.empty() && route.destinations.empty(),
            "there is nothing to move; give it a source or a destination");
  const ExecutorTraits& traits = traits_of(route.executor.kind);
  if (traits.operands == Operands::Any) return;
  const bool broadcasts = traits.operands == Operands::OneToMany;
  refuse_if(route.sources.size() != 1 || route.destinations.empty() ||
                (!broadcasts && route.destinations.size() > 1),
            "executor {} copies one source to {}; use G or C to sum, fill or read", traits.letter,
            broadcasts ? "one or more destinations" : "one destination");
}

void check_dma_engine(const Route& route, const Cluster& cluster) {
  const Executor& executor = route.executor;
  const std::vector<GpuLink>& links = cluster.at(executor.rank).gpus.at(executor.index).links;
  const auto check = [&](const Memory& memory) {
    if (!is_gpu_memory(memory.kind) || memory.rank != executor.rank || memory.index == executor.index) return;
    const std::uint32_t engines = links.at(memory.index).dma_engines;
    const bool serves =
        engines == 0 || (*executor.sub_index < 32 && (engines >> *executor.sub_index & 1U) != 0);
    refuse_if(!serves, "DMA engine {} of GPU {} does not serve GPU {}; those that do have the mask {:#x}",
              *executor.sub_index, executor.index, memory.index, engines);
  };
  check(route.sources.front());
  for (const Memory& memory : route.destinations) check(memory);
}

void check_hsa_copy(const Route& route) {
  refuse_if(any_memory(route, [](const Memory& memory) { return !traits_of(memory.kind).pinned; }),
            "a copy through HSA (USE_HSA_DMA, or D with an engine) cannot reach H or M memory; use C or G");
}

// The runtime picks the DMA engine by the two memories, and not by the GPU whose stream has the copy.
void warn_of_other_copier(const Route& route, const RuleContext& context) {
  const Memory& source = route.sources.front();
  const Memory& gpu_end = is_gpu_memory(source.kind) ? source : route.destinations.front();
  if (!is_gpu_memory(gpu_end.kind)) {
    context.warnings.add(fmt::format("{}: neither end is GPU memory, so the runtime may copy with a CPU",
                                     to_text(route, context.with_rank())));
  } else if (context.shows_figures && gpu_end.rank == route.executor.rank &&
             gpu_end.index != route.executor.index) {
    context.warnings.add(fmt::format("{}: the runtime may use an engine of GPU {}, not of GPU {}",
                                     to_text(route, context.with_rank()), gpu_end.index,
                                     route.executor.index));
  }
}

void warn_of_migration(const Route& route, const RuleContext& context) {
  if (any_memory(route, [&](const Memory& memory) { return draws_pages_away(route.executor, memory); })) {
    context.warnings.add(
        fmt::format("{}: managed pages may move to the executor, and then no link is measured",
                    to_text(route, context.with_rank())));
  }
}

void check_amounts(const Transfer& transfer, const RuleContext& context) {
  refuse_if(transfer.bytes == 0 || transfer.bytes % 4 != 0,
            "the size must be a positive multiple of 4 bytes, not {}", transfer.bytes);
  const ExecutorTraits& traits = traits_of(transfer.route.executor.kind);
  const bool with_storage = touches_storage(transfer.route);
  const int least = runs_as_kernel(traits.kind) || with_storage ? 0 : 1;
  refuse_if(transfer.sub_executors < least || transfer.sub_executors > traits.most_count,
            "executor {} takes 1 to {} sub-executors, not {}", traits.letter, traits.most_count,
            transfer.sub_executors);
  const std::uint64_t block_bytes = with_storage
                                        ? context.settings.storage.request_bytes
                                        : context.settings.data.block_bytes.value_or(kDefaultBlockBytes);
  const std::uint64_t blocks = (transfer.bytes - 1) / block_bytes + 1;
  if (traits.count_has_effect && blocks < static_cast<std::uint64_t>(transfer.sub_executors)) {
    context.warnings.add(fmt::format("{}: {} bytes give work to only {} of {} sub-executors ({} is {})",
                                     to_text(transfer.route, context.with_rank()), transfer.bytes, blocks,
                                     transfer.sub_executors,
                                     with_storage ? "STORAGE_REQUEST_BYTES" : "BLOCK_BYTES", block_bytes));
  }
}

// The NIC of a ping-pong half only writes. A CPU thread on its rank reads the source and polls the flag.
void check_nic_half(const Route& half, const Memory& polled, const RuleContext& context) {
  const Executor thread = executor_of(ExecutorKind::Cpu, 0, half.executor.rank);
  const auto check_readable = [&](const Memory& memory, std::string_view role) {
    if (!why_unreachable(thread, memory, context.cluster)) return;
    throw InputError(fmt::format(
        "a CPU on the NIC's rank reads {} of a NIC half, and cannot read {}; use host memory there", role,
        to_text(memory, context.with_rank())));
  };
  check_readable(polled, "the partner's destination");
  for (const Memory& memory : half.sources) check_readable(memory, "the source");
  check_nic_route(half, context);
}

void check_half_shape(const Route& half) {
  refuse_if(touches_storage(half), "a ping-pong needs memory, and cannot use storage");
  refuse_if(half.sources.size() > 1 || half.destinations.size() != 1,
            "a ping-pong half has one destination and at most one source");
  const ExecutorTraits& traits = traits_of(half.executor.kind);
  refuse_if(!traits.plays_pingpong, "executor {} cannot wait for a flag; a ping-pong half is G, C, I or N",
            traits.letter);
  refuse_if(half.executor.sub_index && traits.sub_index != SubIndex::FarDevice,
            "a G or C ping-pong half takes no sub-index; remove it");
}

void check_half_reach(const Route& half, const Route& partner, const RuleContext& context) {
  const Memory& polled = partner.destinations.front();
  if (runs_on_nic(half.executor.kind)) return check_nic_half(half, polled, context);
  check_route_is_in_reach(half, context.cluster);
  if (const auto why = why_unreachable(half.executor, polled, context.cluster)) {
    throw InputError(fmt::format("{} must poll {}, its partner's destination, but {}",
                                 to_text(half.executor, context.with_rank()),
                                 to_text(polled, context.with_rank()), *why));
  }
  for (const Memory& flags : {half.destinations.front(), polled}) {
    if (const auto why = why_not_coherent(half.executor, flags, context.cluster))
      context.warnings.add("a ping-pong may stall on sound hardware: " + *why);
  }
}

}  // namespace

void check_transfer(const Transfer& transfer, const RuleContext& context) {
  const Route& route = transfer.route;
  const ExecutorKind kind = route.executor.kind;
  check_route_exists(route, context.cluster);
  is_storage_route(route) ? refuse_if(why_not_a_storage_route(route)) : check_transfer_shape(route);
  check_amounts(transfer, context);
  if (is_storage_route(route)) return;
  if (runs_on_nic(kind)) return check_nic_route(route, context);

  prefetch_on_next_rank(context.cluster, route.executor.rank, route.executor.index, &Gpu::links);
  check_route_is_in_reach(route, context.cluster);
  if (transfer.piece_bytes != 0) return check_pieces(transfer, context);
  check_transfer_settings(route, context);
  warn_of_migration(route, context);
  const SubIndex sub_index = traits_of(kind).sub_index;
  if (sub_index == SubIndex::DmaEngine && (route.executor.sub_index || context.settings.dma.use_hsa)) {
    check_hsa_copy(route);
    if (route.executor.sub_index) check_dma_engine(route, context.cluster);
  } else if (runs_as_dma(kind)) {
    warn_of_other_copier(route, context);
  } else if (sub_index == SubIndex::Ignored && route.executor.sub_index) {
    context.warnings.add(fmt::format("a sub-index means nothing to executor {}", letter_of(kind)));
  }
}

void check_pingpong(const PingPong& pingpong, const RuleContext& context) {
  refuse_if(pingpong.laps < 1, "a ping-pong has at least 1 lap");
  for (const Route* half : {&pingpong.ping, &pingpong.pong}) {
    check_half_shape(*half);
    check_route_exists(*half, context.cluster);
    refuse_cu_mask(half->executor, context);
  }
  check_half_reach(pingpong.ping, pingpong.pong, context);
  check_half_reach(pingpong.pong, pingpong.ping, context);
}

}  // namespace xferbench
