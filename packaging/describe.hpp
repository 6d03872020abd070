#pragma once

#include <string>

// Files of the packages. They are made from the tables that the command itself obeys.

namespace xferbench {

std::string man_page();
std::string bash_completion();
std::string zsh_completion();

}  // namespace xferbench
