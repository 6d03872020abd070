#include "render/html/drawn_links.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <tuple>

#include "model/location.hpp"
#include "render/fleet/fleet.hpp"
#include "render/html/markup.hpp"
#include "render/run_text.hpp"
#include "topology/availability.hpp"

namespace xferbench {
namespace {

// A result file may name a device that its topology lacks.
std::optional<DrawnDevice> drawn_device(int rank, DeviceKind kind, int index, const Cluster& cluster) {
  const bool exists =
      std::cmp_less(rank, cluster.size()) && std::cmp_less(index, tier_size(cluster[rank], kind));
  return exists ? std::optional(DrawnDevice{rank, kind, index}) : std::nullopt;
}

std::optional<DrawnDevice> drawn_device(const Memory& memory, const Cluster& cluster) {
  const MemoryTraits& traits = traits_of(memory.kind);
  const auto named = drawn_device(memory.rank, traits.indexed_by, memory.index, cluster);
  if (!named || traits.lies_on == traits.indexed_by) return named;
  return DrawnDevice{memory.rank, traits.lies_on, node_of(cluster[memory.rank], memory)};
}

std::optional<DrawnDevice> drawn_device(const Executor& executor, const Cluster& cluster) {
  if (!runs_on_nic(executor.kind))
    return drawn_device(executor.rank, traits_of(executor.kind).indexed_by, executor.index, cluster);
  const std::optional<int> nic = nic_of_executor(executor, cluster);
  return nic ? std::optional(DrawnDevice{executor.rank, DeviceKind::Nic, *nic}) : std::nullopt;
}

// The most relevant entry stands for its link. No good figure may hide a failure or a low one.
std::pair<int, double> relevance_of(const TestEntry& link, bool is_blamed) {
  const Verdict& verdict = link.verdict();
  // A test that failed through another of its transfers says least about this one.
  if (!verdict.figure) return {is_blamed ? 4 : -1, 0};
  const double height = verdict.share ? *verdict.share : *verdict.figure - 1e12;
  if (verdict.rating == Rating::Low) return {3, -height};
  // A sweep's small sizes, and figures not to be trusted, say less than any other.
  return {verdict.rating == Rating::Untrusted ? 0 : verdict.rating == Rating::Unsaturated ? 1 : 2, height};
}

// Failed links are the worst, then low ones. Those without a peak come after all others.
std::tuple<bool, bool, double, double> standing_of(const TestEntry& link) {
  const Verdict& verdict = link.verdict();
  return {verdict.figure.has_value(), verdict.rating != Rating::Low, verdict.share.value_or(2),
          verdict.figure.value_or(0)};
}

}  // namespace

size_t tier_size(const Machine& machine, DeviceKind tier) { return device_count(tier, machine); }

BestLinks best_links(const Run& run) {
  BestLinks best;
  std::map<DevicePair, std::pair<int, double>> relevances;
  std::vector<bool> blamed;
  const auto offer = [&](const DevicePair& ends, const TestEntry& link) {
    const auto relevance = relevance_of(link, blamed[link.number]);
    const auto [held, is_new] = relevances.try_emplace(ends, relevance);
    if (!is_new && relevance <= held->second) return;
    held->second = relevance;
    best[ends] = link;
  };
  for (const JudgedTest& test : run.tests) {
    const bool failed = !test.passed() && !run.passed;  // a passing run provoked its failures
    blamed = blamed_entries(test);
    const bool blames_none = std::ranges::count(blamed, true) == 0;
    for (const auto& [number, transfer] : entries_of<Transfer>(test.test)) {
      const TestEntry link{&test, number};
      const Route& route = transfer.route;
      if (!link.verdict().figure && !(failed && (blames_none || blamed[number]))) continue;
      if (route.sources.size() > 1 || route.destinations.size() > 1) continue;
      const auto executor = drawn_device(route.executor, run.cluster);
      const auto from = route.sources.empty() ? executor : drawn_device(route.sources[0], run.cluster);
      const auto to =
          route.destinations.empty() ? executor : drawn_device(route.destinations[0], run.cluster);
      if (!executor || !from || !to) continue;
      if (executor->tier == DeviceKind::Nic) {
        const bool sends = from->rank == executor->rank;
        offer(sends ? DevicePair(*from, *executor) : DevicePair(*executor, *to), link);
        if (from->rank != to->rank)
          offer(sends ? DevicePair(*executor, *to) : DevicePair(*from, *executor), link);
      } else if (executor == from || executor == to) {  // or it crosses more than one link
        offer({*from, *to}, link);
      }
    }
  }
  return best;
}

DrawnLines worst_lines(const DrawnLines& links) {
  BestLinks worst;
  for (const auto& [ends, link] : links) {
    TestEntry& held = worst[std::minmax(ends.first, ends.second)];
    if (!held || standing_of(link) < standing_of(held)) held = link;
  }
  DrawnLines lines(worst.begin(), worst.end());
  std::ranges::sort(lines, std::greater(),
                    [](const auto& line) { return std::pair(standing_of(line.second), line.first); });
  return lines;
}

const char* sign_of_link(const TestEntry& link) {
  return !link.verdict().figure ? "✕" : link.verdict().rating == Rating::Low ? "▼" : "";
}

const char* colour_of_link(const TestEntry& link) {
  if (*sign_of_link(link) != '\0') return "var(--bad)";
  if (link.verdict().rating == Rating::Untrusted) return "var(--warn)";
  return link.verdict().rating == Rating::Normal ? "var(--good)" : "var(--soft)";
}

const char* dashes_of_link(const TestEntry& link) {
  if (link.verdict().rating == Rating::Untrusted) return R"( stroke-dasharray="10 6")";
  return link.verdict().rating == Rating::Unsaturated ? R"( stroke-dasharray="3 5")" : "";
}

std::string caption_of_link(const TestEntry& link) {
  if (!link.verdict().figure) return "failed";
  return figure_text(link) +
         (link.verdict().share ? fmt::format(", {:.0f}% of peak", *link.verdict().share * 100) : "") +
         (link.verdict().rating == Rating::Low ? ", low" : "");
}

std::string tip_of_link(const TestEntry& link) {
  return fmt::format("<title>{}: {}</title>", escaped(link.name()), caption_of_link(link));
}

std::string svg_link(const std::string& path, const TestEntry& link, bool thin, double x, double y) {
  const std::string_view sign = sign_of_link(link);
  const double width = !sign.empty() ? 3.5 : thin ? 1 : 2;
  return fmt::format(R"(<path class="link" d="{}" stroke="{}" stroke-width="{}"{}>{}</path>{})", path,
                     colour_of_link(link), width, dashes_of_link(link), tip_of_link(link),
                     sign.empty() ? "" : svg_label(x, y + 5, "middle", sign, "sign"));
}

std::string svg_spoilt_link(const std::string& path, const TestEntry& link, double x, double y) {
  return fmt::format(R"svg(<path class="link" d="{}" stroke="var(--warn)">{}</path>{})svg", path,
                     tip_of_link(link), svg_label(x, y + 5, "middle", "○", "sign spoilt"));
}

std::string legend_of_links() {
  return R"html(<p class="legend"><span><b class="bad">✕</b> failed</span><span><b class="bad">▼</b> low</span>
<span><b class="warn">○</b> spoilt by a fault elsewhere</span>
<span><i style="background:var(--good)"></i>normal</span><span><i style="background:var(--soft)"></i>peak unknown</span>
<span><b>···</b> the test could not fill the link</span><span><b class="warn">– –</b> not to be trusted</span>
<span><i style="background:var(--line)"></i>not measured</span><br>
A line shows its worse direction, and a box its own memory: a failure, else the lowest figure that is rated low, else the best.</p>)html";
}

}  // namespace xferbench
