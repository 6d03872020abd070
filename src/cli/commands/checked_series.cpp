#include "cli/commands/checked_series.hpp"

#include <cstdint>
#include <utility>

#include "base/error.hpp"
#include "plan/counts.hpp"
#include "ranks/wire.hpp"

namespace xferbench {
namespace {

struct SeriesShare {
  std::uint64_t tests = 0;
  std::map<size_t, std::vector<std::string>> warnings;
  std::map<size_t, std::string> refusals;
};

void serialize(auto& archive, SeriesShare& share) { archive(share.tests, share.warnings, share.refusals); }

}  // namespace

CheckedSeries::CheckedSeries(TestSeries series, const PresetWorkload& workload, Session& session)
    : series_(std::move(series)), cluster_(session.cluster) {
  Communicator& ranks = *session.communicator;
  SeriesShare own;
  for (size_t position = ranks.rank(); position < series_.count && own.refusals.empty();
       position += ranks.size()) {
    try {
      PresetTest test = series_.make(position);
      if (test.spec.entries.empty()) continue;
      ++own.tests;
      if (auto warnings = workload.check(test); !warnings.empty())
        own.warnings[position] = std::move(warnings);
    } catch (const InputError& error) {
      own.refusals[position] = error.what();
    }
  }
  // Only rank 0 shows warnings, so the others get just the count and the first refusal.
  const auto total = unpack<SeriesShare>(ranks.decide(pack(own), [&](const Messages& shares) {
    SeriesShare sum;
    for (const std::string& bytes : shares) {
      auto share = unpack<SeriesShare>(bytes);
      sum.tests += share.tests;
      warnings_.merge(share.warnings);
      sum.refusals.merge(share.refusals);
    }
    if (!sum.refusals.empty()) sum.refusals = {*sum.refusals.begin()};
    return pack(sum);
  }));
  count_ = total.tests;
  if (!total.refusals.empty()) throw InputError(total.refusals.begin()->second);
}

void CheckedSeries::for_each(const Visit& visit) const {
  for (size_t position = 0; position < series_.count; ++position) {
    PresetTest test = series_.make(position);
    if (test.spec.entries.empty()) continue;
    complete_counts(test.spec, cluster_);
    visit(test, position, warnings_.contains(position) ? warnings_.at(position) : std::vector<std::string>());
  }
}

}  // namespace xferbench
