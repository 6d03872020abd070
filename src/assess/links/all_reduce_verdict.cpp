#include "assess/links/all_reduce_verdict.hpp"

#include <algorithm>
#include <string>

#include "base/text.hpp"

namespace xferbench {
namespace {

// The headline, and the line after it, which says who is missing or what the library reported.
std::string summary_of(const Failure& failure) {
  std::string text = failure.message;
  if (const size_t end = text.find('\n'); end != std::string::npos) text.replace(end, 1, ". ");
  return on_one_line(text.substr(0, std::min(text.find('\n'), text.find(". seed "))));
}

}  // namespace

AllReduceVerdict judge_all_reduce(const TestResult& test, const AllReduceTerms& terms) {
  using State = AllReduceVerdict::State;
  if (test.passed()) return {};
  const auto error = std::ranges::find(test.failures, FailureKind::Runtime, &Failure::kind);
  const bool has_error = error != test.failures.end();
  const Failure& cause = has_error ? *error : test.failures.front();
  const State state = has_error && !terms.library_was_chosen                         ? State::Unusable
                      : cause.kind == FailureKind::Stall && terms.wait_was_shortened ? State::OutOfTime
                                                                                     : State::Failed;
  return {state,
          Finding{state == State::Failed ? Severity::Problem : Severity::Advice, Topic::Collectives, "",
                  summary_of(cause),
                  "run `xferbench collectives` with NCCL_DEBUG=INFO and the NCCL_ variables of your jobs. "
                  "--collective-library none leaves this check out",
                  cause.rank.value_or(0)}};
}

}  // namespace xferbench
