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

// An error of a GPU comes first, since the library's would only follow from it, and a hang from either.
const Failure& cause_of(const TestResult& test) {
  return *std::ranges::min_element(test.failures, {}, [](const Failure& failure) {
    return failure.kind != FailureKind::Runtime ? 2 : failure.library == LibraryFault::Error ? 1 : 0;
  });
}

}  // namespace

AllReduceVerdict judge_all_reduce(const TestResult& test, const AllReduceTerms& terms) {
  using State = AllReduceVerdict::State;
  if (test.passed()) return {};
  const Failure& cause = cause_of(test);
  // A sound library can take a minute to load its kernels.
  const bool may_be_slow = cause.library == LibraryFault::SlowStart ||
                           (cause.kind == FailureKind::Stall && terms.wait_was_shortened);
  const State state = cause.library == LibraryFault::Error && !terms.library_was_chosen ? State::Unusable
                      : may_be_slow                                                     ? State::OutOfTime
                                                                                        : State::Failed;
  const bool names_rank = cause.rank && std::ranges::all_of(test.failures, [&](const Failure& other) {
                            return other.kind != cause.kind || other.rank == cause.rank;
                          });
  return {state,
          Finding{state == State::Failed ? Severity::Problem : Severity::Advice, Topic::Collectives,
                  names_rank ? "" : "all GPUs", summary_of(cause),
                  "run `xferbench collectives` with NCCL_DEBUG=INFO and the NCCL_ variables of your jobs. "
                  "--collective-library none leaves this check out",
                  cause.rank.value_or(0), names_rank}};
}

}  // namespace xferbench
