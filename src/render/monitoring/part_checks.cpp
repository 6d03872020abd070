#include "render/monitoring/part_checks.hpp"

#include <fmt/format.h>

#include <map>
#include <set>
#include <utility>

#include "assess/counters/counter_findings.hpp"
#include "render/fleet/fleet.hpp"
#include "render/monitoring/verdict_line.hpp"
#include "render/text/suspect_report.hpp"

namespace xferbench {
namespace {

std::string checked_link_text(const CheckedLink& link) {
  std::string text = fmt::format("{}: {}", link.name, name_of(link.state));
  if (link.gbps) text += fmt::format(", {:.2f} GB/s", *link.gbps);
  if (link.criterion_gbps) text += fmt::format(", needs {:.2f} GB/s", *link.criterion_gbps);
  return text;
}

class PartCheckList {
 public:
  explicit PartCheckList(const Run& run) : run_(run), failed_(run.outcome() == RunOutcome::Failed) {
    for (const Check& check : run.checks) {
      for (const CheckedLink& link : check.links) add_link(check.name, link);
    }
    for (const CounterChange& change : run.counters) add_counter(change);
    for (const Finding& finding : run.findings) add_finding(finding);
    if (run.timeline && run.has_verdict()) {
      for (const auto& [part, samples] : run.timeline->samples)
        add("Burn-in", part, PartState::Passed, "", "");
    }
    for (const Suspect& suspect : run.suspects) {
      if (!blamed_.contains(suspect.part)) blame(run.timeline ? "Burn-in" : "Other faults", suspect, "");
    }
  }

  std::vector<PartCheck> take() { return std::move(checks_); }

 private:
  void add(const std::string& check, const std::string& part, PartState state, const std::string& reason,
           std::string detail) {
    if (state == PartState::Failed && !failed_) state = PartState::Unjudged;
    const auto [place, is_new] = places_.try_emplace({check, part}, checks_.size());
    if (is_new) checks_.push_back({check, part, host_of(part), state, reason});
    PartCheck& entry = checks_[place->second];
    if (state < entry.state) {
      entry.state = state;
      entry.reason = reason;
    }
    if (!detail.empty()) entry.details.push_back(std::move(detail));
  }

  [[nodiscard]] std::string host_of(const std::string& name) const {
    const std::optional<Part> part = enclosing_part(name);
    return part && part->kind != PartKind::Rail && part->kind != PartKind::Uplink
               ? host_of_rank(run_, part->rank)
               : "";
  }

  void blame(const std::string& check, const Suspect& suspect, const std::string& detail) {
    if (!failed_) return;
    blamed_.insert(suspect.part);
    add(check, suspect.part, PartState::Failed, suspect_line(suspect), detail);
    for (const std::string& part : suspect.alternatives)
      add(check, part, PartState::Failed, suspect_line(suspect), detail);
  }

  void add_link(const std::string& check, const CheckedLink& link) {
    const std::string text = checked_link_text(link);
    const bool fails = link.state == CheckState::Slow || link.state == CheckState::Broken;
    const bool is_blamed = fails && link.suspect && failed_;
    if (is_blamed) blame(check, run_.suspects.at(*link.suspect), text);
    const PartState state = link.state == CheckState::Pass ? PartState::Passed
                            : fails && !is_blamed          ? PartState::Failed
                                                           : PartState::Unjudged;
    const std::string reason = link.suspect && failed_
                                   ? "its links cross the suspect " + run_.suspects.at(*link.suspect).part
                                   : text;
    const bool is_own = is_blamed && run_.suspects[*link.suspect].part == part_of_link(link);
    if (!is_own) add(check, part_of_link(link), state, reason, text);
  }

  void add_counter(const CounterChange& change) {
    const PartState state = change.verdict == CounterVerdict::Fails     ? PartState::Failed
                            : change.verdict == CounterVerdict::Unknown ? PartState::Unjudged
                                                                        : PartState::Passed;
    if (state == PartState::Failed) blamed_.insert(name_of(change.part));
    add("Error counters", name_of(change.part), state, change.evidence, change.evidence);
  }

  // Findings about links and counters repeat what the checks above hold.
  void add_finding(const Finding& finding) {
    if (finding.topic == Topic::Bandwidth && !run_.checks.empty()) return;
    if (is_about_counters(finding.topic) && !run_.counters.empty()) return;
    if (!finding.of_one_host && run_.cluster.size() > 1) return;
    const bool is_all_reduce =
        finding.topic == Topic::Collectives;  // it has a finding only if it did not pass
    const PartState state = finding.severity == Severity::Problem                       ? PartState::Failed
                            : finding.severity == Severity::NotChecked || is_all_reduce ? PartState::Unjudged
                                                                                        : PartState::Passed;
    add(std::string(name_of(finding.topic)), subject_of(finding), state, finding.evidence,
        fmt::format("{}: {}{}{}", name_of(finding.severity), finding.evidence,
                    finding.cure.empty() ? "" : ". Cure: ", finding.cure));
  }

  [[nodiscard]] std::string subject_of(const Finding& finding) const {
    if (finding.rank >= 0 && std::cmp_less(finding.rank, run_.cluster.size())) {
      const Machine& machine = run_.cluster[finding.rank];
      for (int gpu = 0; gpu < std::ssize(machine.gpus); ++gpu) {
        if (finding.subject == gpu_subject(gpu)) return name_of(Part{PartKind::Gpu, finding.rank, gpu});
      }
      for (int nic = 0; nic < std::ssize(machine.nics); ++nic) {
        if (finding.subject == nic_subject(nic)) return name_of(Part{PartKind::Nic, finding.rank, nic});
      }
    }
    return name_of(Part{PartKind::Host, finding.rank});
  }

  const Run& run_;
  bool failed_;
  std::vector<PartCheck> checks_;
  std::map<std::pair<std::string, std::string>, size_t> places_;  // in checks_, by check and part
  std::set<std::string> blamed_;                                  // parts that fail some check
};

}  // namespace

std::vector<PartCheck> part_checks(const Run& run) { return PartCheckList(run).take(); }

std::string part_of_link(const CheckedLink& link) {
  return link.part.empty() ? name_of(Part{PartKind::Host, link.rank}) : link.part;
}

}  // namespace xferbench
