#include "assess/burnin/link_speeds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "assess/links/link_criteria.hpp"
#include "base/units.hpp"

namespace xferbench {
namespace {

constexpr double kRoomForDips = 0.04;      // beyond what siblings may differ
constexpr double kDipOnSharedLink = 0.75;  // links do not always split a channel in the same way
constexpr double kDipOnCpus = 0.5;         // other programs take their share of cores and memory
constexpr double kRecoveryMargin = 0.02;
constexpr double kNewDoubt = 0.96;

// Software RDMA and host memory are as fast as the CPUs are idle.
bool is_paced_by_cpus(const SurveyLink& link) {
  return link.type == LinkClass::HostMemory ||
         (is_nic_link(link.type) && link.sibling_share == kLooseSiblingShare);
}

double dip_share_of(const SurveyLink& link, const Verdict& verdict) {
  if (is_paced_by_cpus(link)) return is_nic_link(link.type) ? 0 : kDipOnCpus;
  const double share = link.sibling_share - kRoomForDips;
  const bool shared = verdict.expected.sharers > 1 && !is_gpu_memory_link(link.type);
  return shared || verdict.too_short ? std::min(share, kDipOnSharedLink) : share;
}

// The steady figure is that of the median iteration, so late ones do not count. On CPUs it is the fastest.
std::vector<LinkHealth> figures_in(const JudgedTest& test, const BurninStep& step,
                                   std::span<const LinkRecord> records) {
  std::vector<LinkHealth> links;
  size_t entry = 0;
  for (const size_t number : step.links) {
    const SurveyLink& link = *records[number].link;
    LinkFigure figure{.peak_gbps = 0.0, .verdict = test.verdicts.at(entry)};
    for (const size_t end = entry + link.routes.size(); entry < end; ++entry) {
      const std::vector<double>& samples = test.entries.at(entry).samples_ms;
      const double ms = is_paced_by_cpus(link) ? std::ranges::min(samples) : median(samples);
      figure.steady_gbps += gbps(entry_at<Transfer>(test.test, entry).bytes, ms);
      const std::optional<double> peak = test.verdicts[entry].expected.peak_gbps;
      figure.peak_gbps = peak && figure.peak_gbps ? std::optional(*peak + *figure.peak_gbps) : std::nullopt;
    }
    figure.gbps = figure.steady_gbps;
    links.push_back({.link = &link, .figures = {figure}});
  }
  return links;
}

bool is_on_timeline(PartKind kind, const LinkRecord& record) {
  const LinkClass type = record.link->type;
  if (is_gpu_memory_link(type)) return kind == PartKind::GpuMemory;
  if (is_nic_link(type)) return kind == PartKind::Nic;
  if (type == LinkClass::HostMemory) return kind == PartKind::NumaNode;
  return kind == PartKind::HostLink || kind == PartKind::FabricPort || kind == PartKind::DirectLink;
}

void add_traffic(std::map<Part, PartTraffic>& traffic, const LinkRecord& record, double gbps, double usual) {
  const Route& route = record.link->routes.front();
  const auto times = static_cast<double>(
      is_gpu_memory_link(record.link->type) ? route.sources.size() + route.destinations.size() : 1);
  std::set<Part> parts;
  for (const std::vector<PartUse>* uses : {&record.uses.tested, &record.uses.crossed}) {
    for (const PartUse& use : *uses) parts.insert(use.part);
  }
  for (const Part& part : parts) {
    if (!is_on_timeline(part.kind, record)) continue;
    traffic[part].gbps += gbps * times;
    traffic[part].usual_gbps += usual * times;
  }
}

// A trouble that broke transfers stays until it has been blamed, and a figure does not end it.
bool has_broken_lately(const LinkRecord& record) {
  return record.trouble && record.trouble->breaks_transfers();
}

void note_slow(LinkRecord& record, const StepTime& time, double share, std::string what) {
  if (has_broken_lately(record)) return;
  LinkTrouble& trouble =
      record.note_trouble(BurninEventKind::Slowdown, time.middle_s(), time.middle_s(), time.loads);
  if (what.empty()) return;
  trouble.share = share;
  trouble.what = std::move(what);
}

void note_not_slow(LinkRecord& record, const StepTime& time) {
  if (record.dips || record.slow_alone || has_broken_lately(record)) return;
  record.trouble.reset();
  if (!record.doubted) record.note_sound(time.middle_s());
}

// A link that is measured alone needs a sibling to be held against.
void doubt_with_sibling(std::span<LinkRecord> records, const BurninStep& step,
                        std::span<const LinkHealth> links, size_t doubted) {
  records[step.links[doubted]].doubted = true;
  const SurveyLink& link = *links[doubted].link;
  if (!links[doubted].trails_siblings) return;
  size_t fastest = doubted;
  for (size_t i = 0; i < links.size(); ++i) {
    if (links[i].link->type == link.type && links[i].best_gbps() > links[fastest].best_gbps() &&
        links[i].link->kind == link.kind)
      fastest = i;
  }
  LinkRecord& sibling = records[step.links[fastest]];
  sibling.doubted = sibling.doubted || !sibling.alone;
}

}  // namespace

std::map<Part, PartTraffic> judge_load(std::span<LinkRecord> records, const BurninPlan& plan,
                                       const BurninStep& step, const JudgedTest& test, const StepTime& time) {
  std::vector<LinkHealth> links = figures_in(test, step, records);
  set_criteria(links, plan.limits);
  const bool is_whole = step.links.size() == plan.patterns.at(step.pattern).links.size();
  std::map<Part, PartTraffic> traffic;
  for (size_t i = 0; i < links.size(); ++i) {
    LinkRecord& record = records[step.links[i]];
    PatternRecord& pattern = record.patterns[step.pattern];
    const double gbps = links[i].best_gbps();
    const std::optional<double> usual = pattern.history.usual();
    add_traffic(traffic, record, gbps, usual.value_or(gbps));

    const double of_criterion = std::min(1.0, gbps / links[i].criterion_gbps);
    const bool is_news = of_criterion < (pattern.doubted_share < 1 ? pattern.doubted_share * kNewDoubt : 1);
    if (is_news || of_criterion == 1) pattern.doubted_share = of_criterion;
    if (is_news && !is_paced_by_cpus(*record.link)) doubt_with_sibling(records, step, links, i);

    const double least =
        dip_share_of(*record.link, links[i].figures.front().verdict) + (record.dips ? kRecoveryMargin : 0);
    if (usual) record.dips = gbps < least * *usual;
    if (usual && record.dips) {
      note_slow(record, time, gbps / *usual, fmt::format("lost {:.0f}%", 100 * (1 - gbps / *usual)));
    } else {
      // Without some of its links, a pattern gives other figures.
      if (is_whole && !record.dips && !record.slow_alone) pattern.history.add(gbps);
      note_not_slow(record, time);
    }
  }
  return traffic;
}

void judge_alone(std::span<LinkRecord> records, const BurninPlan& plan, const BurninStep& step,
                 const JudgedTest& test, const StepTime& time) {
  const std::vector<LinkHealth> measured = figures_in(test, step, records);
  for (size_t i = 0; i < measured.size(); ++i) {
    records[step.links[i]].alone = measured[i].figures.front();
    records[step.links[i]].alone_at = time.to_s;
  }
  std::vector<size_t> numbers;
  std::vector<LinkHealth> links;
  for (size_t number = 0; number < records.size(); ++number) {
    if (!records[number].alone || records[number].link->type != measured.front().link->type) continue;
    numbers.push_back(number);
    links.push_back({.link = records[number].link, .figures = {*records[number].alone}});
  }
  set_criteria(links, plan.limits);
  for (size_t i = 0; i < links.size(); ++i) {
    const LinkHealth& health = links[i];
    LinkRecord& record = records[numbers[i]];
    // A link has many chances to miss, so one that only just misses is let off.
    const double room = is_paced_by_cpus(*record.link) ? dip_share_of(*record.link, {}) / kLooseSiblingShare
                                                       : 1 - kRecoveryMargin;
    const bool misses = health.best_gbps() < health.criterion_gbps * room;
    if (!std::ranges::binary_search(step.links, numbers[i])) {
      record.doubted = record.doubted || (misses && !record.slow_alone);
      continue;
    }
    record.doubted = false;
    record.slow_alone = misses;
    if (!misses) {
      note_not_slow(record, time);
    } else if (record.dips) {
      note_slow(record, time, 1, "");
    } else {
      note_slow(record, time, health.best_gbps() / health.criterion_gbps,
                fmt::format("gave {:.1f} GB/s, where it needs {:.1f} ({})", health.best_gbps(),
                            health.criterion_gbps, health.basis));
    }
  }
}

void find_declines(std::span<LinkRecord> records, size_t least_figures, const StepTime& time) {
  for (LinkRecord& record : records) {
    if (record.trouble || record.declined || is_paced_by_cpus(*record.link)) continue;
    std::vector<double> shares;
    for (const auto& [number, pattern] : record.patterns) {
      if (const auto share = pattern.history.latest_over_first(least_figures)) shares.push_back(*share);
    }
    if (shares.empty() || std::ranges::max(shares) >= record.link->sibling_share) continue;
    record.declined = true;
    LinkTrouble& trouble = record.note_trouble(BurninEventKind::Decline, time.to_s, time.to_s, time.loads);
    trouble.share = mean(shares);
    trouble.what = fmt::format("had declined by {:.0f}% since the start", 100 * (1 - trouble.share));
  }
}

}  // namespace xferbench
