#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "render/document.hpp"
#include "results/run.hpp"

// A run and its entries in words, for every output that shows them.

namespace xferbench {

std::vector<TestEntry> links_of_run(const Run& run);  // the speed_entries of every test
bool is_unvalidated(const TestEntry& link);           // a ping-pong checks itself, so it never is
std::string figure_text(const TestEntry& link);       // "48.10 GB/s", "1.900 us"; it has a figure
std::string amount_text(const TestEntry& link);       // "256M", "1000 laps"
std::string command_text(const Run& run);             // quoted for a shell
std::string outcome_text(const Run& run);             // "passed", "interrupted"
std::string partial_note(const Run& run);             // a sentence about a run that is partial

// Every link on a row, with its figure and verdict, and then why tests failed.
Document run_summary(const Run& run);

using NamedValues = std::map<std::string, std::string>;

NamedValues settings_that_were_set(const Run& run);

NamedValues machine_facts(const Machine& machine);     // by name: "GPU 00"
NamedValues version_facts(std::span<const Run> runs);  // by name: "Version of CUDA"
std::set<std::string> notes_of_runs(std::span<const Run> runs);

// The hardware of each rank, and the versions, that a run's figures depend on.
NamedValues hardware_facts(const Run& run);

// Those, and the settings that can move a figure.
NamedValues conditions_of(const Run& run);

// Why a run could not test, on one line; and all that it left out, as a list.
std::string untested_text(const Run& run);
Document untested_report(const Run& run);

}  // namespace xferbench
