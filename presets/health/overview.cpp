#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "assess/links/asymmetries.hpp"
#include "assess/links/link_judge.hpp"
#include "presets/health/link_preset.hpp"
#include "presets/shapes/readings.hpp"
#include "render/text/finding_report.hpp"
#include "render/text/suspect_report.hpp"
#include "render/text/verdict_report.hpp"

namespace xferbench {
namespace {

constexpr std::array kOverviewClasses = {LinkClass::HostMemory,  LinkClass::MemoryCopy, LinkClass::MemoryRead,
                                         LinkClass::MemoryWrite, LinkClass::HostToGpu,  LinkClass::GpuToHost,
                                         LinkClass::GpuToGpu,    LinkClass::Nic};
constexpr size_t kMostLinksListed = 4;  // of one class; more would not fit on a screen

bool has_failed_test(const LinkHealth& health) {
  return health.state == LinkHealth::State::Broken ||
         (health.state == LinkHealth::State::Explained && health.figures.empty());
}

class Overview final : public LinkPreset {
 public:
  Experiment build(const PresetInput& input) override {
    Experiment experiment = begin(input);
    experiment.show_peaks = false;
    experiment.assess = [this](Assessment& run, const HostFindings&) {
      links_ = conclude_links(run, survey_.entries(), limits_, *cluster_);
      if (!run.passed) return;
      // A slow link does not fail an overview, and a run that passes has no suspects.
      slow_parts_ = std::exchange(run.suspects, {});
      for (Check& check : run.checks) {
        for (CheckedLink& link : check.links) link.suspect.reset();
      }
    };
    experiment.view = [this](Results results) { return view(results); };
    for (const LinkClass type : kOverviewClasses) {
      std::vector<SurveyLink> links = links_of(type, input.cluster);
      for (SurveyLink& link : links) {
        if (is_gpu_memory_link(type)) link.sub_executors = 0;
      }
      survey_.add(std::move(links), link_bytes(type, input), experiment.tests);
      const bool repeats_another =
          type == LinkClass::MemoryRead || type == LinkClass::MemoryWrite || type == LinkClass::GpuToHost;
      if (!repeats_another) survey_.add_pingpongs(type, input.cluster, experiment.tests);
    }
    follow_up_misses(experiment, input);
    return experiment;
  }

 private:
  using Positions = std::vector<size_t>;  // in the survey

  // A few links get a row each. Many get one for each kind, and if those are many too, one in all.
  [[nodiscard]] std::vector<Positions> rows_of(LinkClass type) const {
    Positions all;
    std::map<std::string, Positions> by_kind;
    for (size_t i = 0; i < survey_.entries().size(); ++i) {
      const SurveyLink& link = survey_.entries()[i].link;
      if (link.type != type || !link.unusable.empty() || !link.is_shown()) continue;
      all.push_back(i);
      by_kind[link.kind].push_back(i);
    }
    if (by_kind.size() > kMostLinksListed) return {all};
    std::vector<Positions> rows;
    if (all.size() <= kMostLinksListed) {
      for (const size_t i : all) rows.push_back({i});
    } else {
      for (const auto& [kind, positions] : by_kind) rows.push_back(positions);
    }
    return rows;
  }

  [[nodiscard]] Cell latency_cell(const Positions& positions, Results results) const {
    Tally laps;
    for (const size_t i : positions) {
      const SurveyEntry& entry = survey_.entries()[i];
      if (entry.pingpong_test)
        laps.add(reading_of(results, *entry.pingpong_test, round_trip_us, entry.pingpong));
    }
    const Reading slowest = laps.most();
    return slowest.value || slowest.failed ? cell_of(slowest, {}) : Cell();
  }

  [[nodiscard]] Document view(Results results) const {
    const auto standing = [&](size_t i) {
      const LinkFigure* figure = links_[i].figure();
      return std::tuple(!has_failed_test(links_[i]), figure == nullptr, figure != nullptr ? figure->gbps : 0);
    };
    std::vector<std::vector<Cell>> rows;
    for (const LinkClass type : kOverviewClasses) {
      for (const Positions& positions : rows_of(type)) {
        const size_t worst = *std::ranges::min_element(positions, {}, standing);
        const bool failed = has_failed_test(links_[worst]);
        const bool measured = !failed && links_[worst].figure() != nullptr;
        const LinkFigure figure = measured ? *links_[worst].figure() : LinkFigure();
        const std::string& name = survey_.entries()[worst].link.name;
        rows.push_back(
            {left_cell(std::string(title_of(type))),
             left_cell(positions.size() > 1 ? fmt::format("{} (slowest of {})", name, positions.size())
                                            : name),
             cell_of({measured ? std::optional(figure.gbps) : std::nullopt, failed}, {.decimals = 1}),
             measured ? peak_cell(figure.peak_gbps) : Cell(), share_cell(figure.verdict.share),
             latency_cell(positions, results), measured ? verdict_cell(figure.verdict) : Cell()});
      }
    }
    Document document = {
        headed_table({left_cell("Link"), left_cell(""), text_cell("GB/s"), text_cell("Peak"),
                      text_cell("Share"), text_cell("Round trip (us)"), left_cell("Verdict")},
                     std::move(rows), Shown::Always)};
    append(document, notes());
    return document;
  }

  [[nodiscard]] Document notes() const {
    const Machine& machine = cluster_->front();
    Document notes = {Text{}};
    const auto add = [&](std::string text) {
      notes.emplace_back(Text{std::move(text), Tone::Plain, Shown::TextOnly});
    };
    if (machine.gpus.empty()) add("No GPU was found; `xferbench topology` says why.");
    LinkReasons flaws;
    LinkReasons unusable;
    for (const SurveyEntry& entry : survey_.entries()) {
      const SurveyLink& link = entry.link;
      if (!link.is_shown()) continue;
      link.flaw.empty() ? unusable.emplace_back(&link, link.unusable) : flaws.emplace_back(&link, link.flaw);
    }
    for (const std::string& line : links_by_reason(flaws))
      notes.emplace_back(Text{"Faulty: " + line, Tone::Bad});
    for (const Suspect& part : slow_parts_)
      notes.emplace_back(Text{"Look at " + suspect_identity(part), Tone::Warning});
    append(notes, finding_report(unequal_gpus(*cluster_), cluster_->size() > 1));
    for (const std::string& line : links_by_reason(unusable)) add("Not measured: " + line);
    if (std::ranges::any_of(machine.nics, &Nic::active) && cluster_->size() == 1) {
      add("The NICs' ports and cables are measured only between ranks: run this under mpirun on two hosts.");
    }
    add("`xferbench healthcheck` judges every link, and `xferbench doctor` looks for causes.");
    return notes;
  }

  std::vector<LinkHealth> links_;
  std::vector<Suspect> slow_parts_;
};

}  // namespace

PresetInfo overview_preset() {
  return {.name = "overview",
          .description = "Every link's bandwidth, latency and verdict on a screen",
          .echo_title = "Overview",
          .needs = {.ranks = RankNeed::Any},
          .default_bytes = 0,
          .echo_general = false,
          .make = make_preset<Overview>};
}

}  // namespace xferbench
