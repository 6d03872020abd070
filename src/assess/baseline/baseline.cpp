#include "assess/baseline/baseline.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "assess/baseline/figure_groups.hpp"
#include "base/units.hpp"

namespace xferbench {
namespace {

constexpr double kLossToCatch = 0.05;
constexpr double kWidestTolerance = 0.9;
constexpr size_t kFewestGoodHosts = 3;

using BaselineHosts = std::vector<const BaselineHost*>;

std::string name_of_kind(const MachineKind& kind) {
  if (kind.gpus > 0) return fmt::format("{} x {}", kind.gpus, kind.gpu_model);
  return fmt::format("{} cores of {}", kind.cpu_cores.value_or(0),
                     kind.cpu_model.empty() ? "a CPU" : kind.cpu_model);
}

std::string method_text(const LinkMethod& method) {
  std::string text = format_size(method.bytes);
  if (method.sub_executors) text += fmt::format(" with {} sub-executors", *method.sub_executors);
  if (method.gpu_memory) text += fmt::format(" in memory {}", static_cast<char>(*method.gpu_memory));
  for (const auto& [name, value] : method.settings) text += fmt::format(" {}={}", name, value);
  return text;
}

// Four digits, so that the file is easy to read.
double rounded_gbps(double gbps) { return std::stod(fmt::format("{:.4g}", gbps)); }

// Makes the limits of one kind of machine.
class KindLimits {
 public:
  KindLimits(std::string name, BaselineHosts hosts, double least_tolerance, Baseline& baseline)
      : hosts_(std::move(hosts)),
        baseline_(baseline),
        limits_{.name = std::move(name), .tolerance = least_tolerance} {}

  HealthLimits make() {
    choose_methods();
    leave_out_odd_hosts();
    std::set<std::string> names;
    for (const auto& [type, method] : methods_) {
      std::vector<std::string> set_apart;
      std::vector<FigureGroup> groups = groups_of_alike_links(figures_of(type), set_apart);
      if (groups.empty()) continue;
      for (FigureGroup& group : groups) {
        for (const Outlier& outlier : take_outliers(group)) name_outlier(outlier);
        for (const HostFigure& figure : group) names.insert(figure.host->hostname);
      }
      if (!set_apart.empty()) {
        warn(fmt::format(
            "{}: on most hosts, {} differs from links like it. That counts as design, and not as a fault",
            title_of(type), fmt::join(set_apart, ", ")));
      }
      add_limit(type, joined_where_equal(std::move(groups)));
    }
    limits_.measured_hosts = names.size();
    if (!names.empty() && names.size() < kFewestGoodHosts) {
      warn(fmt::format("the limits rest on only {} host(s), which cannot show how sound machines differ",
                       names.size()));
    }
    return std::move(limits_);
  }

 private:
  void warn(const std::string& text) { baseline_.warnings.push_back(limits_.name + ": " + text); }

  // The size follows free memory and a time limit, so runs may differ in it. The commonest method stands, and
  // of two the larger size.
  void choose_methods() {
    std::map<LinkClass, std::map<LinkMethod, std::vector<size_t>>> users;  // places in hosts_
    for (size_t i = 0; i < hosts_.size(); ++i) {
      for (const SavedLink& link : hosts_[i]->links) {
        if (!link.gbps) continue;
        std::vector<size_t>& of_method = users[link.type][link.method];
        if (of_method.empty() || of_method.back() != i) of_method.push_back(i);
      }
    }
    std::map<size_t, std::vector<std::string>> departures;
    for (const auto& [type, methods] : users) {
      const auto rank = [](const auto& method) {
        return std::pair(method.second.size(), method.first.bytes);
      };
      const LinkMethod& chosen = methods_[type] = std::ranges::max_element(methods, {}, rank)->first;
      for (const auto& [method, hosts] : methods) {
        if (method == chosen) continue;
        for (const size_t host : hosts)
          departures[host].push_back(
              fmt::format("{} at {}, not {}", title_of(type), method_text(method), method_text(chosen)));
      }
    }
    for (const auto& [host, classes] : departures) {
      baseline_.left_out.push_back(
          fmt::format("{}: {} check(s) ran with another size or other settings than most, such as {}",
                      hosts_[host]->title, classes.size(), classes.front()));
    }
  }

  [[nodiscard]] std::vector<HostFigure> figures_of(LinkClass type) const {
    std::vector<HostFigure> figures;
    for (const BaselineHost* host : hosts_) {
      for (const SavedLink& link : host->links) {
        if (link.type == type && link.gbps && link.method == methods_.at(type))
          figures.push_back({host, &link});
      }
    }
    return figures;
  }

  // A host that stands out on most of its links would also widen the spread of those where it does not.
  void leave_out_odd_hosts() {
    std::map<const BaselineHost*, size_t> figures;
    std::map<const BaselineHost*, FigureGroup> odd_figures;
    std::map<const BaselineHost*, double> summed_shares;
    for (const auto& [type, method] : methods_) {
      std::vector<std::string> set_apart;
      for (FigureGroup& group : groups_of_alike_links(figures_of(type), set_apart)) {
        for (const HostFigure& figure : group) ++figures[figure.host];
        for (const auto& [figure, usual_gbps] : take_outliers(group)) {
          odd_figures[figure.host].push_back(figure);
          summed_shares[figure.host] += figure.gbps() / usual_gbps;
        }
      }
    }
    const auto is_odd = [&](const BaselineHost* host) {
      return 2 * odd_figures[host].size() > figures[host];
    };
    if (std::ranges::all_of(hosts_, is_odd)) return;
    for (const BaselineHost* host : hosts_) {
      if (!is_odd(host)) continue;
      const double share = summed_shares[host] / static_cast<double>(odd_figures[host].size());
      baseline_.left_out.push_back(fmt::format("{}: {} of its {} links are outliers, at {:+.1f}% on average",
                                               host->title, odd_figures[host].size(), figures[host],
                                               (share - 1) * 100));
      if (share > 1) warn(host->title + " is faster than the others, so they may share a fault");
    }
    std::erase_if(hosts_, is_odd);
  }

  void name_outlier(const Outlier& outlier) {
    const auto& [figure, usual_gbps] = outlier;
    baseline_.left_out.push_back(
        fmt::format("{}: {}, {} is an outlier at {:.2f} GB/s, {:+.1f}% from the others", figure.host->title,
                    title_of(figure.link->type), figure.link->name, figure.gbps(),
                    (figure.gbps() / usual_gbps - 1) * 100));
  }

  [[nodiscard]] LimitFigure figure_for(const FigureGroup& group) const {
    const double spread = std::min(kWidestTolerance, std::ceil(spread_seen_in(group) * 1000) / 1000);
    return {.gbps = rounded_gbps(centre_of(group)),
            .tolerance = spread > limits_.tolerance ? std::optional(spread) : std::nullopt,
            .spread = spread};
  }

  void add_limit(LinkClass type, const std::vector<FigureGroup>& groups) {
    const LinkMethod& method = methods_.at(type);
    HealthLimit& limit = limits_.by_class[type];
    static_cast<LimitFigure&>(limit) = figure_for(groups.front());
    limit.bytes = method.bytes;
    limit.sub_executors = method.sub_executors;
    limit.gpu_memory = method.gpu_memory;
    limit.settings = method.settings;
    limit.min_ranks = is_nic_link(type) ? 2 : 1;
    double widest = *limit.spread;
    for (const FigureGroup& group : std::span(groups).subspan(1)) {
      LinkGroupLimit& faster = limit.groups.emplace_back(LinkGroupLimit{figure_for(group)});
      for (const HostFigure& figure : group) faster.links.insert(figure.link->name);
      widest = std::max(widest, *faster.spread);
    }
    for (const BaselineHost* host : hosts_) {
      for (const SavedLink& link : host->links) {
        if (link.type == type && !link.gbps) limit.may_lack.insert(link.name);
      }
    }
    if (widest >= kLossToCatch && widest > limits_.tolerance) {
      warn(fmt::format("{}: the figures spread over {:.1f}%, so a smaller loss in this check alone may pass",
                       title_of(type), widest * 100));
    }
  }

  BaselineHosts hosts_;
  Baseline& baseline_;
  HealthLimits limits_;
  std::map<LinkClass, LinkMethod> methods_;
};

}  // namespace

Baseline make_baseline(std::span<const BaselineHost> hosts, double least_tolerance) {
  std::map<MachineKind, BaselineHosts> by_kind;
  for (const BaselineHost& host : hosts) by_kind[host.kind].push_back(&host);
  Baseline baseline;
  for (const auto& [kind, of_kind] : by_kind) {
    bool cpu_tells_apart = false;
    bool nic_tells_apart = false;
    for (const auto& [other, unused] : by_kind) {
      if (name_of_kind(other) != name_of_kind(kind)) continue;
      cpu_tells_apart = cpu_tells_apart || other.cpu_model != kind.cpu_model;
      nic_tells_apart =
          nic_tells_apart || (other.cpu_model == kind.cpu_model && other.nic_gbit != kind.nic_gbit);
    }
    const std::string name = name_of_kind(kind) + (cpu_tells_apart ? " on " + kind.cpu_model : "") +
                             (nic_tells_apart ? fmt::format(" with {} Gbit", kind.nic_gbit.value_or(0)) : "");
    KindBaseline made{kind, KindLimits(name, of_kind, least_tolerance, baseline).make()};
    if (!nic_tells_apart && made.limits.find(LinkClass::Nic) == nullptr) made.match.nic_gbit.reset();
    if (!made.limits.by_class.empty()) baseline.kinds.push_back(std::move(made));
  }
  return baseline;
}

}  // namespace xferbench
