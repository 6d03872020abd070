#pragma once

#include <string>

// The language's letters as messages and the help list them. All of it follows from the traits.

namespace xferbench {

std::string memory_letters_by_device();    // "C P B D K H (host), G F U M (GPU), S (storage)"
std::string executor_letters_by_family();  // "C (CPU), G or T (kernel), ..."

// Tables of the letters, their indices and their meanings. Each line is a comment of the language.
std::string executor_help_table();
std::string memory_help_table();

}  // namespace xferbench
