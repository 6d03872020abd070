#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "assess/host/diagnosis.hpp"
#include "assess/links/asymmetries.hpp"
#include "assess/links/busy_gpus.hpp"
#include "assess/links/link_judge.hpp"
#include "base/error.hpp"
#include "base/units.hpp"
#include "presets/health/all_reduce_check.hpp"
#include "presets/health/health_view.hpp"
#include "presets/health/link_preset.hpp"
#include "presets/health/time_fitting.hpp"
#include "topology/absent_machine.hpp"

namespace xferbench {
namespace {

void measure_as_limit_asks(SurveyLink& link, const HealthLimit& limit) {
  link.sub_executors = limit.sub_executors.value_or(link.sub_executors);
  // A NIC without a partner, and a pair that the good machines lack too, are no faults.
  if (limit.min_ranks > 1 || limit.may_lack.contains(name_without_ranks(link.name)))
    link.by_design = !link.unusable.empty();
  for (Route& route : link.routes) {
    for (std::vector<Memory>* memories : {&route.sources, &route.destinations}) {
      for (Memory& memory : *memories) {
        if (is_gpu_memory(memory.kind)) memory.kind = limit.gpu_memory.value_or(memory.kind);
      }
    }
  }
}

// A limit for NICs is one between hosts, which a loopback cannot meet or miss.
bool has_link_for_limit(LinkClass type, const Cluster& cluster) {
  bool found = false;
  for_each_link(type, cluster, [&](const SurveyLink& link) {
    found = found || (!link.by_design && (!link.loopback || !link.flaw.empty()));
  });
  return found;
}

// A baseline is close to what sound links give, so at a smaller size they would fail, and a larger one could
// hide a loss.
void refuse_other_size(const HealthLimits& limits, std::uint64_t bytes) {
  for (const auto& [type, limit] : limits.by_class) {
    if (limits.measured_hosts == 0 || limit.bytes.value_or(bytes) == bytes) continue;
    throw InputError(
        fmt::format("the limits for {} hold only at their own sizes, such as {} for {}. Leave the size out",
                    limits.name, format_size(*limit.bytes), limit_key(type)));
  }
}

// The shipped limits for host links are those of a whole server. Sound virtual machines get less.
bool is_part_of_a_server(const Machine& machine) { return machine.gpus.size() < 8 && !is_absent(machine); }

std::string why_nothing_to_judge(const PresetInput& input) {
  const Machine& machine = input.cluster.front();
  if (machine.gpus.empty())
    return why_no_gpu(machine) + ", and host memory has no peak or sibling to be held against. Give --limits";
  if (input.size)
    return "the size is too small to fill a link, and no link has a sibling. Leave the size out";
  return "no link has a sibling, or a known peak that it could reach. Give --limits";
}

class Healthcheck final : public LinkPreset {
 public:
  SettingTable settings() override {
    return {text_setting({"XFERBENCH_LIMITS", kInputFile}, limits_file_, "File of limits, or `none`")
                .when_unset("the shipped ones, where they fit"),
            number_setting({"XFERBENCH_TIME_LIMIT", kNoBearing}, time_limit_s_, 0.1, 1e6,
                           "Seconds within which the process gives its verdict and ends"),
            busy_gpus_setting(),
            switch_setting({"VERBOSE", kCommonName}, verbose_, "Show every link's figure and criterion")};
  }

  [[nodiscard]] RunTerms terms() const override {
    return {.spares_busy_gpus = LinkPreset::terms().spares_busy_gpus, .time_limit_s = time_limit_s_};
  }

  Experiment build(const PresetInput& input) override {
    Experiment experiment = begin(input);
    insist_on_validation(input.settings, experiment);
    choose_limits(input, experiment);
    experiment.intro.insert(
        experiment.intro.begin(),
        {Text{fmt::format("{} has {}.", input.cluster.size() > 1 ? "Rank 0" : "This machine",
                          gpu_inventory(input.cluster.front()))},
         Text{criteria_line()}});
    if (!input.gets_results) survey_.keep_only_samples();
    for (const LinkClass type : kHealthClasses) add_check(type, input, experiment);
    // A time limit has already shortened a timeout that was not given.
    const double users_timeout_s = input.settings.given.contains("XFERBENCH_TIMEOUT")
                                       ? input.settings.run.timeout_s
                                       : RunSettings().timeout_s;
    if (input.seconds_left) fit_to_time(experiment, survey_.entries(), input, limits_, *time_limit_s_);
    const auto test_at = [&](size_t test) -> const TestSpec& { return experiment.tests.at(test).spec; };
    if (unequal_gpus(input.cluster).empty() && std::ranges::none_of(input.cluster, is_absent) &&
        !has_busy_gpu(input.cluster) && !can_judge_any(survey_.entries(), test_at, limits_, input.cluster))
      throw InputError("healthcheck can judge nothing here: " + why_nothing_to_judge(input));
    if (input.cluster.front().gpus.empty()) experiment.warnings.push_back(why_no_gpu(input.cluster.front()));
    experiment.inspects_hosts = true;
    experiment.ends_with_verdict = true;
    follow_up_misses(experiment, input);
    all_reduce_.append_to(experiment, input, users_timeout_s);
    experiment.assess = [this](Assessment& run, const HostFindings& of_hosts) {
      conclusion_ = conclude_health(run, survey_.entries(), limits_, of_hosts, *cluster_);
      all_reduce_.conclude(run);
      if (run.passed && !unmatched_limits_.empty()) throw InputError(unmatched_limits_);
    };
    experiment.view = [this](Results) { return health_view(conclusion_, all_reduce_, *cluster_, verbose_); };
    return experiment;
  }

 private:
  [[nodiscard]] bool looks_for_lost_gpus() const override { return true; }

  void use_shipped_limits(const PresetInput& input, std::vector<std::string>& warnings) {
    const std::filesystem::path file = input.configs_folder / "health-limits.json";
    for (std::string& line : near_fits(file, input.cluster)) warnings.push_back(std::move(line));
    limits_ = load_health_limits(file, input.cluster);
    if (!limits_) return;
    limits_->shipped = true;
    if (std::ranges::any_of(input.cluster, is_part_of_a_server))
      std::erase_if(limits_->by_class, [](const auto& limit) { return is_host_link(limit.first); });
    if (!input.size) return;
    warnings.push_back(
        fmt::format("the limits for {} hold at their own sizes, so with a size given they are not applied",
                    limits_->name));
    limits_.reset();
  }

  void choose_limits(const PresetInput& input, Experiment& experiment) {
    // The shipped limits are all AMD's, and nothing else should need the file.
    if (!limits_file_ && std::ranges::count(input.cluster, GpuVendor::Amd, &Machine::vendor) > 0)
      use_shipped_limits(input, experiment.warnings);
    if (!limits_) return;
    limits_->floors_only = false;
    if (input.size) refuse_other_size(*limits_, *input.size);
    experiment.file_input = to_text(*limits_);
    for (const auto& [name, value] : departures_from(*limits_, input.settings)) {
      experiment.warnings.push_back(
          fmt::format("the limits for {} rest on another {} than {}, so a sound link may miss them",
                      limits_->name, name, value));
    }
  }

  [[nodiscard]] std::string criteria_line() const {
    return limits_
               ? fmt::format(
                     "Each link is held against its siblings, what sound ones give, and the limits for {}.",
                     limits_->name)
               : "Each link is held against its siblings, and against what sound ones give.";
  }

  void add_check_without_limit(LinkClass type, const PresetInput& input, Experiment& experiment) {
    const size_t earlier_tests = experiment.tests.size();
    const auto usual_links = [&](const LinkVisit& visit) {
      for_each_link(type, input.cluster, [&](SurveyLink&& link) {
        if (!is_usual(link)) return;
        if (input.gets_results) add_parts(link, input.cluster);
        visit(std::move(link));
      });
    };
    survey_.add(usual_links, link_bytes(type, input), experiment.tests);
    const bool loops_back = is_nic_link(type) && input.cluster.size() == 1;  // no limit is for that
    if (limits_ && limits_->measured_hosts > 0 && !loops_back && experiment.tests.size() > earlier_tests) {
      experiment.warnings.push_back(
          fmt::format("the limits for {} have no figure for {}, so those links are held only "
                      "against their siblings and their peak",
                      limits_->name, limit_key(type)));
    }
  }

  void add_check(LinkClass type, const PresetInput& input, Experiment& experiment) {
    const HealthLimit* limit = limits_ ? limits_->find(type) : nullptr;
    if (limit == nullptr) return add_check_without_limit(type, input, experiment);
    if (!has_link_for_limit(type, input.cluster)) {
      if (!limits_file_) return;  // the shipped limits also serve a single GPU, which has no pair
      // Without peer access there are no reads, and the check of writes has failed those pairs already.
      if (type == LinkClass::PeerRead && limits_->find(LinkClass::GpuToGpu) != nullptr) return;
      throw InputError(
          fmt::format("the limits for {} include {}, and no such link can be measured here. Look for absent "
                      "devices or peer access with `xferbench doctor`, or give other --limits",
                      limits_->name, limit_key(type)));
    }
    const auto links = [&](const LinkVisit& visit) {
      for_each_link(type, input.cluster, [&](SurveyLink&& link) {
        if (input.gets_results) add_parts(link, input.cluster);
        measure_as_limit_asks(link, *limit);
        if (link.flaw.empty() && !link.unusable.empty() && !link.by_design && !link.left_out)
          link.flaw = fmt::format("{}, so it cannot reach the limit for {}", link.unusable, limits_->name);
        visit(std::move(link));
      });
    };
    const size_t first = experiment.tests.size();
    survey_.add(links, input.size.value_or(limit->bytes.value_or(link_bytes(type, input))), experiment.tests);
    for (size_t i = first; i < experiment.tests.size(); ++i) {
      experiment.tests[i].adjust = [limit](Settings& settings) { apply_limit_settings(*limit, settings); };
    }
  }

  std::optional<double> time_limit_s_;
  bool verbose_ = false;
  HealthConclusion conclusion_;
  AllReduceCheck all_reduce_;
};

}  // namespace

PresetInfo healthcheck_preset() {
  return {.name = "healthcheck",
          .description = "Judge every link by its siblings, its peak and limits",
          .echo_title = "Healthcheck",
          .needs = {.ranks = RankNeed::Any},
          .default_bytes = 0,
          .echo_general = false,
          .uses_collectives = true,
          .outlives_lost_ranks = true,
          .make = make_preset<Healthcheck>};
}

}  // namespace xferbench
