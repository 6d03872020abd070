#pragma once

#include "assess/judged_test.hpp"
#include "base/json_input.hpp"
#include "base/json_writer.hpp"

// The fields `suspects` and `checks` of a result file.

namespace xferbench {

void write_suspects_and_checks(JsonWriter& json, const Assessment& run);
void read_suspects_and_checks(const JsonInput& document, Assessment& run);

}  // namespace xferbench
