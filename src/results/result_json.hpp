#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "results/run.hpp"

namespace xferbench {

inline constexpr int kResultSchema = 1;

// Follows the name of a file while its run has not reached its end.
inline constexpr std::string_view kPartialSuffix = ".partial";

// In the order of FailureKind.
inline constexpr std::array<std::string_view, 10> kFailureKindNames = {
    "never-written",  "flipped-bits", "foreign-data", "out-of-bounds", "source-damaged",
    "wrong-checksum", "wrong-data",   "stall",        "runtime",       "lost-rank"};

// A result file is written in pieces, so that a run need not keep its tests: the opening, with what is
// known before the first test, then each test, and the closing, with what is known only at the end.
std::string result_json_opening(const Run& run);
std::string result_json_test(const JudgedTest& test, const Run& run);
std::string result_json_closing(const Run& run);

// These throw InputError, naming file and field, for a file that is damaged or of a newer schema.
// load_run reads the whole tests of a file that is cut short, if its name holds kPartialSuffix.
// Without `free_memory`, the system is asked for it.
Run parse_run(std::string_view text, const std::string& file_name);
Run load_run(const std::filesystem::path& file, std::optional<std::uint64_t> free_memory = {});
// The same, but empty for other valid JSON.
std::optional<Run> load_run_if_it_is_one(const std::filesystem::path& file,
                                         std::optional<std::uint64_t> free_memory = {});

}  // namespace xferbench
