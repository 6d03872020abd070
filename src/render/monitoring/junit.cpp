#include "render/monitoring/junit.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "render/html/markup.hpp"
#include "render/monitoring/part_checks.hpp"
#include "render/monitoring/verdict_line.hpp"
#include "render/run_text.hpp"

namespace xferbench {
namespace {

// GitLab reads no file of 30 MB, so beyond this only the cases that fail keep their details.
constexpr size_t kMostDetailBytes = 8'000'000;
constexpr size_t kMostCaseNameBytes = 300;

enum class CaseResult : std::uint8_t { Failure, Error, Skipped, Passed };

struct JunitCase {
  std::string group;
  std::string name;
  CaseResult result = CaseResult::Passed;
  std::string message;
  std::vector<std::string> details;
};

struct CaseCounts {
  std::array<size_t, 4> by_result{};
  size_t all = 0;
  double seconds = 0;

  void add(CaseResult result) {
    ++by_result.at(static_cast<size_t>(result));
    ++all;
  }
  [[nodiscard]] std::string attributes() const {
    return fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}")", all,
                       by_result[0], by_result[1], by_result[2], seconds);
  }
};

std::string xml_text(std::string_view text) { return escaped(valid_text(text), 64'000); }
std::string xml_attribute(std::string_view text) { return escaped(on_one_line(text)); }

JunitCase verdict_case(const Run& run) {
  const CaseResult result = run.outcome() == RunOutcome::Passed   ? CaseResult::Passed
                            : run.outcome() == RunOutcome::Failed ? CaseResult::Failure
                            : run.outcome() == RunOutcome::DryRun ? CaseResult::Skipped
                                                                  : CaseResult::Error;
  const std::string line = verdict_line(run, tally_of(run));
  return {"Verdict",
          fmt::format("Verdict of {} on {}", run_name(run), host_of_rank(run, 0)),
          result,
          line,
          {line}};
}

JunitCase part_case(PartCheck check) {
  constexpr std::array kResults = {CaseResult::Failure, CaseResult::Passed, CaseResult::Skipped};
  return {check.check,
          fmt::format("{}: {}{}{}", check.check, check.part, check.host.empty() ? "" : " on ", check.host),
          kResults.at(static_cast<size_t>(check.state)), std::move(check.reason), std::move(check.details)};
}

JunitCase test_case(const JudgedTest& test, const Run& run) {
  const bool is_one_entry = test.label.empty() && test.test.entries.size() == 1;
  const std::string label = is_one_entry ? TestEntry{&test, 0}.name() : test.label;
  JunitCase entry{"Tests", fmt::format("Test {}{}{} on {}", test.number, label.empty() ? "" : ": ", label,
                                       host_of_rank(run, 0))};
  for (const Failure& failure : test.failures) entry.details.push_back(failure.message);
  for (const TestEntry& link : speed_entries(test)) {
    if (link.verdict().figure)
      entry.details.push_back(
          fmt::format("{}: {} {}", link.name(), figure_text(link), describe(link.verdict())));
  }
  if (!run.measured) {
    entry.result = CaseResult::Skipped;
    entry.message = "a dry run measures nothing";
  } else if (test.skipped()) {
    entry.result = CaseResult::Skipped;
    entry.message = test.skip_reason;
  } else if (!test.passed() && !run.passed) {  // a passing run provoked its failures
    entry.result = CaseResult::Failure;
    entry.message = test.failures.front().message.substr(0, test.failures.front().message.find('\n'));
  }
  return entry;
}

class JunitWriter {
 public:
  void add(const Run& run) {
    std::vector<JunitCase> cases = {verdict_case(run)};
    for (PartCheck& check : part_checks(run)) cases.push_back(part_case(std::move(check)));
    if (run.checks.empty()) {
      for (const JudgedTest& test : run.tests) cases.push_back(test_case(test, run));
    }
    CaseCounts counts{.seconds = run.duration_s.value_or(0)};
    total_.seconds += counts.seconds;
    std::string body;
    for (const JunitCase& entry : cases) {
      counts.add(entry.result);
      total_.add(entry.result);
      body += case_element(entry, run);
    }
    const std::string host = host_of_rank(run, 0);
    // The common schema has a time without a zone.
    const std::string started = run.started.substr(0, run.started.find('Z'));
    suites_ += fmt::format(" <testsuite name=\"{}\" hostname=\"{}\"{} {}>\n{} </testsuite>\n",
                           unique_name(fmt::format("{} on {}", run_name(run), host)), xml_attribute(host),
                           started.empty() ? "" : fmt::format(" timestamp=\"{}\"", xml_attribute(started)),
                           counts.attributes(), body);
  }

  [[nodiscard]] std::string text() const {
    return fmt::format("{} {}>\n{}</testsuites>\n", kJunitStart, total_.attributes(), suites_);
  }

 private:
  // GitLab keeps only the first case of a name.
  std::string unique_name(const std::string& wanted) {
    const std::string first = shortened(on_one_line(wanted), kMostCaseNameBytes);
    std::string name = first;
    for (size_t& uses = uses_[first]; !names_.insert(name).second;)
      name = fmt::format("{} ({})", first, ++uses + 1);
    return xml_attribute(name);
  }

  std::string case_element(const JunitCase& entry, const Run& run) {
    constexpr std::array<std::string_view, 3> kElements = {"failure", "error", "skipped"};
    const bool fails = entry.result <= CaseResult::Error;
    const std::string details = fails || detail_bytes_ < kMostDetailBytes
                                    ? xml_text(fmt::to_string(fmt::join(entry.details, "\n")))
                                    : "";
    detail_bytes_ += details.size();
    std::string content;
    if (entry.result != CaseResult::Passed) {
      content =
          fmt::format(R"(<{0} message="{1}">{2}</{0}>)", kElements.at(static_cast<size_t>(entry.result)),
                      xml_attribute(entry.message), fails ? details : "");
    }
    if (!fails && !details.empty()) content += fmt::format("<system-out>{}</system-out>", details);
    return fmt::format("  <testcase classname=\"{}\" name=\"{}\" time=\"0\">{}</testcase>\n",
                       xml_attribute(run_name(run) + "." + entry.group), unique_name(entry.name), content);
  }

  std::string suites_;
  CaseCounts total_;
  std::set<std::string> names_;
  std::map<std::string, size_t> uses_;  // how often a name was wanted again
  size_t detail_bytes_ = 0;
};

}  // namespace

std::string junit_xml(std::span<const Run> runs) {
  JunitWriter writer;
  for (const Run& run : runs) writer.add(run);
  return writer.text();
}

}  // namespace xferbench
