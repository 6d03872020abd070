#include "render/run_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/shell_text.hpp"
#include "base/units.hpp"
#include "settings/setting_table.hpp"
#include "topology/versions.hpp"

namespace xferbench {
namespace {

std::string pcie_path_text(const PciPlace& place) {
  std::vector<std::string> hops;
  for (const PciHop& hop : place.path) {
    if (hop.generation > 0) hops.push_back(fmt::format("Gen{} x{}", hop.generation, hop.width));
  }
  hops.erase(std::unique(hops.begin(), hops.end()), hops.end());
  return fmt::format("NUMA {}{}{}", place.node, hops.empty() ? "" : ", ", fmt::join(hops, " > "));
}

void add_machine_facts(NamedValues& facts, const Machine& machine, const std::string& prefix) {
  for (size_t i = 0; i < machine.nodes.size(); ++i) {
    const NumaNode& node = machine.nodes[i];
    facts[fmt::format("{}NUMA {:02}", prefix, i)] = fmt::format(
        "{}, {} CPUs, {} GiB", node.cpu_model, node.cpus.size(), (node.total_bytes + kGiB / 2) / kGiB);
  }
  for (size_t i = 0; i < machine.gpus.size(); ++i) {
    const Gpu& gpu = machine.gpus[i];
    facts[fmt::format("{}GPU {:02}", prefix, i)] = fmt::format(
        "{}, {} CUs, {}, {} peer(s), {}{}", gpu.name, gpu.compute_units, approximate_size(gpu.total_bytes),
        std::ranges::count(gpu.links, true, &GpuLink::peer_access) - 1, pcie_path_text(gpu.place),
        gpu.large_bar ? ", large BAR" : "");
  }
  for (size_t i = 0; i < machine.nics.size(); ++i) {
    const Nic& nic = machine.nics[i];
    facts[fmt::format("{}NIC {:02}", prefix, i)] =
        fmt::format("{}, {}, {}", nic.name, nic.active ? fmt::format("{:g} Gbit", nic.rate_gbps * 8) : "down",
                    pcie_path_text(nic.place));
  }
}

}  // namespace

bool is_unvalidated(const TestEntry& link) {
  return link.test->validation == Validation::Off && link.test->passed() && link.as<PingPong>() == nullptr;
}

std::string figure_text(const TestEntry& link) {
  return fmt::format("{:.{}f} {}{}", *link.verdict().figure, *link.verdict().figure < 10 ? 3 : 2, link.unit(),
                     is_unvalidated(link) ? " UNVALIDATED" : "");
}

std::string amount_text(const TestEntry& link) {
  if (const auto* pingpong = link.as<PingPong>()) return fmt::format("{} laps", pingpong->laps);
  return link.bytes() > 0 ? format_size(link.bytes()) : "";
}

std::string command_text(const Run& run) {
  std::string text = "xferbench";
  for (size_t i = 1; i < run.command.size(); ++i) text.append(" ").append(quoted_for_shell(run.command[i]));
  return text;
}

std::string outcome_text(const Run& run) {
  if (run.interrupted) return "interrupted";
  if (run.cut_short) return "cut short";
  if (run.could_not_test) return "could not test";
  if (!run.passed) return "failed";
  return run.measured ? "passed" : "dry run";
}

std::string partial_note(const Run& run) {
  const char* cause = run.cut_short     ? "was killed, ran out of disk or is still going"
                      : run.interrupted ? "was interrupted"
                                        : "broke off";
  if (run.timeline)
    return fmt::format("The results are partial: the run {}, after {}.", cause,
                       elapsed_text(run.timeline->elapsed_s));
  return fmt::format("The results are partial: the run {}, and {} test(s) had finished.", cause,
                     run.tests.size());
}

std::string untested_text(const Run& run) {
  constexpr size_t kMostReasons = 4;
  if (!run.error.empty()) return run.error;
  if (run.untested.empty()) return "the run did not reach its end";
  const auto first = std::span(run.untested).first(std::min(run.untested.size(), kMostReasons));
  return fmt::format("{}{}", fmt::join(first, "; "), first.size() < run.untested.size() ? "; and more" : "");
}

Document untested_report(const Run& run) {
  if (run.untested.empty()) return {};
  Document document = {Text{}, Text{"Not tested:", Tone::Warning}};
  for (const std::string& reason : run.untested) document.emplace_back(Text{" " + reason, Tone::Warning});
  return document;
}

Document run_summary(const Run& run) {
  Document document = {Text{fmt::format("{}: {}{}", command_text(run), outcome_text(run),
                                        run.note.empty() ? "" : " [" + run.note + "]")}};
  if (run.is_partial()) document.emplace_back(Text{partial_note(run), Tone::Warning});
  if (!run.error.empty()) document.emplace_back(Text{run.error, Tone::Bad});
  if (!run.view_text.empty()) document.emplace_back(Text{run.view_text});
  Table table = word_table({{"Test", "Link", "Size", "Figure", "Of peak", "Verdict"}});
  for (const TestEntry& link : links_of_run(run)) {
    Row& row =
        add_words(table, {std::to_string(link.test->number), link.name(), amount_text(link), "",
                          link.verdict().share ? fmt::format("{:.0f}%", *link.verdict().share * 100) : "",
                          describe(link.verdict())});
    row.cells[3] = link.verdict().figure ? text_cell(figure_text(link))
                   : link.test->passed() ? missing_cell()
                                         : failed_cell();
  }
  if (table.rows.size() > 1) document.emplace_back(std::move(table));
  for (const JudgedTest& test : run.tests) {
    if (run.passed || test.failures.empty()) continue;  // a passing run provoked its failures
    document.emplace_back(
        Text{fmt::format("Test {} failed: {}", test.number, test.failures[0].message), Tone::Bad});
  }
  return document;
}

NamedValues settings_that_were_set(const Run& run) {
  NamedValues values;
  for (const auto& [name, value] : run.settings)
    values[name] = value;  // a preset's own comes later, and wins
  std::erase_if(values, [](const auto& value) { return value.second.empty(); });
  return values;
}

NamedValues machine_facts(const Machine& machine) {
  NamedValues facts;
  add_machine_facts(facts, machine, "");
  return facts;
}

NamedValues version_facts(std::span<const Run> runs) {
  std::map<std::string, std::set<std::string>> versions;
  for (const Run& run : runs) {
    for (const auto& [name, version] : run.versions) versions[name].insert(version);
    for (const Machine& machine : run.cluster) {
      for (const PartVersion& one : versions_of(machine, 0)) versions[one.what].insert(one.version);
    }
  }
  NamedValues facts;
  for (const auto& [what, all] : versions) facts["Version of " + what] = fmt::to_string(fmt::join(all, ", "));
  return facts;
}

std::set<std::string> notes_of_runs(std::span<const Run> runs) {
  std::set<std::string> notes;
  for (const Run& run : runs) notes.insert(run.note);
  notes.erase("");
  return notes;
}

NamedValues hardware_facts(const Run& run) {
  NamedValues facts = version_facts({&run, 1});
  if (!run.note.empty()) facts["Platform"] = run.note;
  for (size_t rank = 0; rank < run.cluster.size(); ++rank) {
    add_machine_facts(facts, run.cluster[rank],
                      run.cluster.size() > 1 ? fmt::format("Rank {:03} ", rank) : "");
  }
  return facts;
}

NamedValues conditions_of(const Run& run) {
  NamedValues conditions = settings_that_were_set(run);
  std::erase_if(conditions, [](const auto& value) { return setting_has_any(value.first, kNoBearing); });
  conditions.merge(hardware_facts(run));
  return conditions;
}

std::vector<TestEntry> links_of_run(const Run& run) {
  std::vector<TestEntry> links;
  for (const JudgedTest& test : run.tests) {
    for (const TestEntry& link : speed_entries(test)) links.push_back(link);
  }
  return links;
}

}  // namespace xferbench
