#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "render/fleet/fleet_text.hpp"
#include "render/html/drawn_links.hpp"
#include "render/html/html_page.hpp"
#include "render/run_text.hpp"

namespace xferbench {
namespace {

struct RatingLook {
  Rating rating;
  const char* caption;
  const char* style_class;
};

// The most urgent first.
constexpr std::array kRatingLooks = {RatingLook{Rating::Low, "low for its link", "bad"},
                                     RatingLook{Rating::Untrusted, "not to be trusted", "warn"},
                                     RatingLook{Rating::Normal, "normal", "good"},
                                     RatingLook{Rating::Unsaturated, "not filling the link", "soft"},
                                     RatingLook{Rating::Unknown, "without a known peak", "soft"}};

size_t urgency_of(const TestEntry& link) {
  return std::ranges::find(kRatingLooks, link.verdict().rating, &RatingLook::rating) - kRatingLooks.begin();
}

std::string share_bar(const TestEntry& link) {
  if (!link.verdict().share) return "";
  const double share = *link.verdict().share;
  return fmt::format(R"(<span class="bar"><i style="width:{:.0f}%;background:{}"></i></span>{:.0f}%)",
                     std::min(share, 1.0) * 100, colour_of_link(link), share * 100);
}

std::string link_row(const TestEntry& link) {
  const Verdict& verdict = link.verdict();
  const size_t urgency = urgency_of(link);
  const std::string figure = link.verdict().figure ? figure_text(link)
                             : link.test->passed() ? ""
                                                   : "<b class=\"bad\">FAIL</b>";
  const std::string peak =
      verdict.expected.peak_gbps ? fmt::format("{:.0f} GB/s: ", *verdict.expected.peak_gbps) : "";
  return fmt::format(
      R"(<tr><td class="soft" title="{}">{}</td><td><code>{}</code></td><td class="number">{}</td>)"
      R"(<td class="number"><b>{}</b></td><td class="share">{}</td><td>{}</td><td class="{}">{}</td></tr>)"
      "\n",
      escaped(link.test->label), link.test->number, escaped(link.name()), amount_text(link), figure,
      share_bar(link), verdict.figure ? peak + escaped(describe_limit(verdict.expected)) : "",
      urgency < kRatingLooks.size() ? kRatingLooks.at(urgency).style_class : "soft",
      escaped(describe(verdict)));
}

std::string link_list(const std::vector<TestEntry>& links, size_t most_bytes) {
  if (links.empty()) return "";
  const BoundedList list =
      bounded_list(links.size(), most_bytes, [&](size_t i) { return link_row(links[i]); });
  return R"(<div class="wide"><table class="list"><tr><th>Test</th><th>Link</th><th class="number">Size</th>)"
         R"(<th class="number">Figure</th><th>Share of peak</th><th>Limit</th><th>Verdict</th></tr>)" +
         list.html + "</table></div>" + left_out_note(list.left_out, "link");
}

// Every low link stays, but a hundred healthy ones of one kind say no more than two.
void keep_few_of_each_kind(std::vector<TestEntry>& links) {
  std::map<std::tuple<std::optional<Rating>, std::string_view, double>, int> seen;
  std::erase_if(links, [&](const TestEntry& link) {
    return link.verdict().rating != Rating::Low &&
           ++seen[{link.verdict().rating, link.unit(), link.verdict().expected.peak_gbps.value_or(0)}] > 2;
  });
}

std::string tiles(const Run& run, const std::vector<TestEntry>& links) {
  const auto passed = static_cast<size_t>(
      std::ranges::count(run.tests, true, [](const JudgedTest& test) { return test.passed(); }));
  const auto skipped = static_cast<size_t>(std::ranges::count_if(run.tests, &JudgedTest::skipped));
  std::string html =
      html_tile(run.tests.size() - passed, run.passed ? "planted faults caught" : "test(s) failed",
                run.passed ? "good" : "bad") +
      html_tile(passed - skipped, run.measured ? "test(s) passed" : "test(s) planned", "") +
      html_tile(skipped, "test(s) skipped", "soft");
  for (const RatingLook& look : kRatingLooks) {
    const auto count =
        std::ranges::count(links, look.rating, [](const TestEntry& link) { return link.verdict().rating; });
    html += html_tile(count, look.caption, look.style_class);
  }
  return "<div class=\"tiles\">" + html + "</div>\n";
}

std::string notice(const char* style_class, const std::string& headline, const std::string& detail) {
  return fmt::format("<div class=\"notice {}\"><b>{}</b>{}</div>\n", style_class, escaped(headline),
                     detail.empty() ? "" : "<pre>" + escaped(detail) + "</pre>");
}

struct FindingGroup {
  std::string subjects;  // the first few
  size_t count = 0;
};

// Findings with the same words share a notice. Only the first `most_open` notices are not folded away.
std::string finding_notices(const Fleet& fleet, Severity severity, bool covered, size_t most_open,
                            std::string_view noun) {
  constexpr size_t kMostSubjects = 8;
  std::map<std::pair<std::string, std::string>, FindingGroup> groups;  // by evidence and cure
  for (const Run& run : fleet.runs) {
    for (const Finding& finding : run.findings) {
      if (finding.severity != severity || is_covered_by_suspects(finding, run) != covered) continue;
      FindingGroup& group = groups[{finding.evidence, finding.cure}];
      if (++group.count > kMostSubjects) continue;
      const std::string host = fleet.hosts.size() > 1 && (finding.of_one_host || run.cluster.size() == 1)
                                   ? identity_of({.rank = finding.rank}, run.cluster).host
                                   : "";
      group.subjects += (group.subjects.empty() ? "" : ", ") + host +
                        (host.empty() || finding.subject.empty() ? "" : " ") + finding.subject;
    }
  }
  const std::vector<std::pair<std::pair<std::string, std::string>, FindingGroup>> listed(groups.begin(),
                                                                                         groups.end());
  const auto notice_at = [&](size_t i) {
    const auto& [words, group] = listed[i];
    const std::string more =
        group.count > kMostSubjects ? fmt::format(" and {} more", group.count - kMostSubjects) : "";
    return notice(severity == Severity::Problem ? "bad" : "warn",
                  group.subjects + more + (group.subjects.empty() ? "" : ": ") + words.first, words.second);
  };
  const size_t open = std::min(listed.size(), most_open);
  const BoundedList rest =
      bounded_list(listed.size() - open, 100'000, [&](size_t i) { return notice_at(open + i); });
  return bounded_list(open, SIZE_MAX, notice_at).html +
         html_details(counted(listed.size() - open, noun),
                      rest.html + left_out_note(rest.left_out, "finding"));
}

std::string notices(const Run& run, const std::vector<TestEntry>& links) {
  constexpr size_t kMostOfAKind = 10;
  std::string html;
  if (run.is_partial()) html += notice("warn", partial_note(run), "");
  if (!run.untested.empty())
    html += notice("warn", "Not tested", fmt::to_string(fmt::join(run.untested, "\n")));
  if (!run.error.empty()) html += notice("bad", "The run broke off", run.error);
  if (std::ranges::any_of(links, [](const TestEntry& link) { return is_unvalidated(link); })) {
    html += notice("warn", "UNVALIDATED: the data behind these figures was not checked.", "");
  }
  size_t failures = 0;
  std::string failed;
  std::set<std::string> warnings;
  for (const JudgedTest& test : run.tests) {
    if (!test.passed() && !run.passed && ++failures <= kMostOfAKind) {
      failed += notice(
          "bad", fmt::format("Test {} failed{}{}", test.number, test.label.empty() ? "" : ": ", test.label),
          test.failures[0].message);
    }
    for (const std::string& warning : test.warnings) {
      if (warnings.size() < kMostOfAKind) warnings.insert(warning);
    }
  }
  if (failures > kMostOfAKind) failed += left_out_note(failures - kMostOfAKind, "failed test");
  html += run.suspects.empty() ? failed : html_details(counted(failures, "failed test"), failed);
  // A preset can fail a run whose tests all passed. Without a finding, only its view says why.
  if (!run.passed && html.empty() && run.suspects.empty() &&
      std::ranges::count(run.findings, Severity::Problem, &Finding::severity) == 0)
    html += notice("bad", "The run failed", run.view_text);
  std::string warned;
  for (const std::string& warning : warnings) warned += warning + "\n";
  return warned.empty() ? html : html + notice("warn", "Warnings", warned);
}

}  // namespace

std::string html_findings(const Fleet& fleet) {
  constexpr size_t kMostOpen = 10;
  return finding_notices(fleet, Severity::Problem, false, kMostOpen, "more problem") +
         finding_notices(fleet, Severity::Problem, true, 0, "supporting finding") +
         finding_notices(fleet, Severity::Advice, false, kMostOpen, "more hint");
}

std::string html_verdicts(const Fleet& fleet) {
  const Run& run = fleet.runs.front();
  constexpr size_t kMostShown = 16;
  std::vector<TestEntry> links = links_of_run(run);
  const std::string summary = tiles(run, links) + notices(run, links) + html_findings(fleet);
  std::erase_if(links, [](const TestEntry& link) { return !link.verdict().figure; });
  std::ranges::sort(links, {}, [](const TestEntry& link) {
    return std::tuple(urgency_of(link), link.verdict().share.value_or(0), link.test->number,
                      link.test->test.entries[link.number].index(), link.number);
  });
  if (links.size() > kMostShown) keep_few_of_each_kind(links);
  const bool is_complete = links.size() == links_of_run(run).size() && links.size() <= kMostShown;
  links.resize(std::min(links.size(), kMostShown));
  return summary + link_list(links, SIZE_MAX) +
         (is_complete
              ? ""
              : R"(<p class="legend">The least good of each kind. The rest are under All figures.</p>)");
}

std::string html_all_links(const Run& run) {
  // The grids of many hosts need the room.
  return link_list(links_of_run(run), run.cluster.size() > 16 ? 200'000 : 1'600'000);
}

}  // namespace xferbench
