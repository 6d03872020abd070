#pragma once

#include <span>
#include <vector>

#include "assess/counters/counter_judge.hpp"
#include "base/json_input.hpp"
#include "base/json_writer.hpp"

// The field `counters` of a result file.

namespace xferbench {

void write_counters(JsonWriter& json, std::span<const CounterChange> counters);

// It leaves out those of a kind of part that only a later release knows.
std::vector<CounterChange> read_counters(const JsonInput& document);

}  // namespace xferbench
