#include "render/text/finding_report.hpp"

#include <fmt/ranges.h>

#include <array>
#include <map>
#include <string>
#include <tuple>
#include <vector>

namespace xferbench {
namespace {

// Names every subject that needs attention, and counts the many that do not.
std::string subjects_text(const std::vector<std::string>& subjects, Severity severity) {
  if (subjects.empty()) return "";
  if (subjects.size() > 2 && severity > Severity::Advice) {
    return fmt::format(" ({} and {} more)", subjects.front(), subjects.size() - 1);
  }
  return fmt::format(" ({})", fmt::join(subjects, ", "));
}

}  // namespace

Document finding_report(std::span<const Finding> findings, bool with_rank) {
  constexpr std::array kTones = {Tone::Bad, Tone::Warning, Tone::Muted, Tone::Good};
  constexpr size_t kIndent = 13;  // after the severity
  std::map<std::tuple<Severity, Topic, std::string, std::string>, std::vector<std::string>> groups;
  for (const Finding& finding : findings) {
    auto& subjects = groups[{finding.severity, finding.topic, finding.evidence, finding.cure}];
    std::string subject = finding.subject;
    if (with_rank && finding.of_one_host)
      subject = fmt::format("R{}{}{}", finding.rank, subject.empty() ? "" : " ", subject);
    if (!subject.empty()) subjects.push_back(subject);
  }
  Document document;
  for (const auto& [group, subjects] : groups) {
    const auto& [severity, topic, evidence, cure] = group;
    document.emplace_back(Text{fmt::format(" {:<11} {}{}: {}", name_of(severity), name_of(topic),
                                           subjects_text(subjects, severity), evidence),
                               kTones.at(static_cast<size_t>(severity)), Shown::Always, kIndent});
    if (!cure.empty())
      document.emplace_back(Text{.text = fmt::format(" {:<11} Cure: {}", "", cure), .indent = kIndent});
  }
  return document;
}

}  // namespace xferbench
