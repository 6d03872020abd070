#include "run/validation/validator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

namespace xferbench {

void expect_users_data(BufferSet& buffers, std::span<Expectation> expectations, PatternSet& patterns) {
  for (size_t buffer = 0; buffer < buffers.size(); ++buffer) {
    if (expectations[buffer].role != Role::UsersData || !buffers.is_local(buffer)) continue;
    std::vector<std::uint32_t> words;
    words.reserve(buffers.at(buffer).bytes / 4);
    buffers.owner_of({buffer}).read_in_pieces(
        {{buffer}, buffers.at(buffer).bytes / 4},
        [&](std::uint64_t /*first*/, auto piece) { words.insert(words.end(), piece.begin(), piece.end()); });
    const Pattern pattern = patterns.of_words(std::move(words));
    for (Expectation& expectation : expectations) {
      if (expectation.transfer == expectations[buffer].transfer) expectation.pattern = pattern;
    }
  }
}

Validator::Validator(BufferSet& buffers, std::span<const Expectation> expectations,
                     const PatternSet& patterns, std::function<std::string(size_t)> label,
                     std::function<std::vector<DataOrigin>()> elsewhere)
    : buffers_(buffers),
      expectations_(expectations),
      patterns_(patterns),
      label_(std::move(label)),
      elsewhere_(std::move(elsewhere)) {
  for (size_t buffer = 0; buffer < buffers.size(); ++buffer) {
    if (!buffers.is_local(buffer)) continue;
    const Role role = expectations[buffer].role;
    PatternRegion data = data_of(buffer);
    if (role == Role::UsersData) {
      users_data_.push_back(data);
      continue;
    }
    std::vector<PatternRegion>& checked = role == Role::Source ? sources_ : destinations_;
    if (role == Role::Source || role == Role::Destination) checked.push_back(data);
    checked.push_back(guard_of(buffer, true));
    checked.push_back(guard_of(buffer, false));
    if (role == Role::Flags) flags_.push_back(data);
    data.pattern = expectations[buffer].input.value_or(poison_for(data.pattern));
    if (role == Role::Destination) poison_.push_back(data);
  }
}

PatternRegion Validator::data_of(size_t buffer) const {
  const Expectation& expectation = expectations_[buffer];
  return {{buffer, 0}, buffers_.at(buffer).bytes / 4, expectation.pattern, expectation.checksummed};
}

PatternRegion Validator::guard_of(size_t buffer, bool before_data) const {
  const Buffer& guarded = buffers_.at(buffer);
  const Pattern pattern = patterns_.guard(expectations_[buffer].key, before_data);
  if (before_data)
    return {{buffer, -static_cast<std::int64_t>(guarded.front_bytes)}, guarded.front_bytes / 4, pattern};
  return {{buffer, static_cast<std::int64_t>(guarded.bytes)}, kGuardBytes / 4, pattern};
}

void Validator::fill_sources_and_guards() {
  std::vector<PatternRegion> regions = sources_;
  std::copy_if(destinations_.begin(), destinations_.end(), std::back_inserter(regions),
               [](const PatternRegion& region) { return region.pattern.kind == PatternKind::Guard; });
  fill_regions(buffers_, regions);
}

// Where a GPU repeats the poison, the CPUs write it first all the same: a link that loses writes could lose
// the poison too.
void Validator::poison_destinations() {
  fill_regions(buffers_, poison_);
  fill_by_gpu_writers(buffers_, poison_);
}

void Validator::clear_flags() { fill_regions(buffers_, flags_); }

std::vector<Failure> Validator::check_sources(const std::string& moment) {
  checksums_.clear();
  std::vector<PatternRegion> regions = sources_;
  regions.insert(regions.end(), users_data_.begin(), users_data_.end());
  return check(regions, moment);
}

std::vector<Failure> Validator::check_destinations(const std::string& moment) {
  return check(destinations_, moment);
}

std::vector<Failure> Validator::check(std::span<const PatternRegion> regions, const std::string& moment) {
  constexpr size_t kMostReports = 8;  // each reads a whole buffer back
  const std::vector<CheckTally> tallies = check_regions(buffers_, regions);
  std::vector<Failure> failures;
  size_t unreported = 0;
  for (size_t i = 0; i < regions.size(); ++i) {
    const PatternRegion& region = regions[i];
    if (region.wants_checksum)
      checksums_[*expectations_[region.start.buffer].transfer] += tallies[i].checksum;
    if (tallies[i].matches == region.words) continue;
    if (failures.size() < kMostReports) {
      failures.push_back(report(region, moment));
    } else {
      ++unreported;
    }
  }
  if (unreported > 0)
    failures.back().message += fmt::format("\n{} more buffers or guards are wrong too", unreported);
  return failures;
}

std::string Validator::full_name(size_t buffer) const {
  const Expectation& expectation = expectations_[buffer];
  return expectation.transfer ? fmt::format("{}, {}", label_(*expectation.transfer), expectation.name)
                              : expectation.name;
}

std::vector<DataOrigin> Validator::possible_origins(size_t buffer) const {
  std::vector<DataOrigin> own;
  std::vector<DataOrigin> others;
  for (size_t other = 0; other < buffers_.size(); ++other) {
    const Expectation& expectation = expectations_[other];
    if (expectation.role != Role::Source && expectation.role != Role::Destination) continue;
    const bool nearby = expectation.transfer == expectations_[buffer].transfer;
    (nearby ? own : others)
        .push_back({full_name(other), expectation.pattern, buffers_.at(other).bytes / 4, nearby});
    if (!nearby) continue;
    if (expectation.input)
      own.push_back(
          {"what was put into " + full_name(other), *expectation.input, buffers_.at(other).bytes / 4, true});
    for (const bool before_data : {true, false}) {
      const PatternRegion guard = guard_of(other, before_data);
      own.push_back({fmt::format("the guard {} {}", before_data ? "before" : "after", full_name(other)),
                     guard.pattern, guard.words, true});
    }
  }
  own.insert(own.end(), others.begin(), others.end());
  if (elsewhere_) std::ranges::move(elsewhere_(), std::back_inserter(own));
  return own;
}

Failure Validator::report(const PatternRegion& region, const std::string& moment) {
  const size_t buffer = region.start.buffer;
  const Damage damage = survey_damage(buffers_.owner_of(region.start), region);
  Diagnosis diagnosis;
  if (region.pattern.kind == PatternKind::Guard) {
    diagnosis = {FailureKind::OutOfBounds, fmt::format("write out of bounds, {} the data",
                                                       region.start.offset < 0 ? "before" : "after")};
  } else if (region.pattern.kind == PatternKind::Scattered && damage.wrong_words > 0 &&
             lies_in_gap(region.pattern, damage.first_ranges.front().begin)) {
    diagnosis = {FailureKind::OutOfBounds, "write out of bounds, into the gap between two pieces"};
  } else if (expectations_[buffer].role == Role::UsersData) {
    diagnosis = {FailureKind::SourceDamaged,
                 "two reads of the same bytes differ: something else writes there, or the drive is faulty"};
  } else {
    diagnosis = diagnose(damage, possible_origins(buffer));
    if (expectations_[buffer].role == Role::Source)
      diagnosis = {FailureKind::SourceDamaged, "source damaged: " + diagnosis.text};
  }
  return {diagnosis.kind, expectations_[buffer].transfer,
          fmt::format("{}, {}: {}\n{}", full_name(buffer), moment, diagnosis.text,
                      describe(damage, region.words, region.start.offset))};
}

}  // namespace xferbench
