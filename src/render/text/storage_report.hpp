#pragma once

#include <span>
#include <string>

#include "assess/judged_test.hpp"
#include "render/document.hpp"
#include "topology/machine.hpp"

namespace xferbench {

// What stands beside every figure of a storage transfer: "staged", or "host cached".
std::string storage_mark(const StorageMethod& method);

// A line for each distinct reason why a figure of these tests is staged or cached.
Document storage_notes(std::span<const JudgedTest> tests);

// The entries of TB_STORAGE_PATHS on all ranks, with their drives. Empty if there are none.
Document drive_table(const Cluster& cluster);

}  // namespace xferbench
