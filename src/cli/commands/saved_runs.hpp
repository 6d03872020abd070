#pragma once

#include <string>
#include <vector>

#include "cli/session.hpp"
#include "results/run.hpp"

// The input of the commands that read result files.

namespace xferbench {

// Each word is a result file or a folder. A folder stands for the result files in it, in the order of their
// names, but for those that were named already. No output may replace any of them. Throws InputError.
std::vector<Run> load_runs(Session& session, CommandWords words);

// As Session::open_output, but it refuses to replace a result file. `--json runs/*.json` is an easy slip.
OutputFile* open_output_beside_runs(Session& session, const std::string& flag);

// The value of --tolerance, which is typed in percent, as a fraction.
double take_tolerance(Session& session, double usual_percent);

}  // namespace xferbench
