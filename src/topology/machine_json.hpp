#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/json_input.hpp"
#include "base/json_writer.hpp"
#include "topology/machine.hpp"

// A machine file is {"schema": 1, "topology": [a machine for each rank]}. A result file holds the
// same two fields, so it serves as a machine file too.

namespace xferbench {

// Writes the field "topology".
void write_topology(JsonWriter& json, const Cluster& cluster);

// The text of a whole machine file.
std::string machine_file_text(const Cluster& cluster);

// These return at least one machine, in which every index is in range. They throw InputError, which
// names the file and the field, for one that is damaged, inconsistent or newer than this program.
Cluster read_cluster(const JsonInput& document);
Cluster parse_machines(std::string_view text, const std::string& file_name);
Cluster load_machines(const std::filesystem::path& file);

// A machine as JSON, without the fields that equal those of `known`, and the way back. The second throws as
// the readers above do, and calls the text `name`.
std::string machine_differences(const Machine& machine, const Machine& known);
Machine with_differences(const Machine& known, std::string_view differences, const std::string& name);

// A GPU's architecture as discovery spells it: "sm_90" for "SM90", and "gfx942" for "gfx942:xnack-".
std::string plain_architecture(std::string_view typed);

}  // namespace xferbench
