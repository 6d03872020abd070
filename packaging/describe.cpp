#include "describe.hpp"

#include <fstream>
#include <iostream>

namespace {

bool write_file(const char* path, const std::string& text) {
  return static_cast<bool>(std::ofstream(path) << text << std::flush);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 4 && write_file(argv[1], xferbench::man_page()) &&
      write_file(argv[2], xferbench::bash_completion()) && write_file(argv[3], xferbench::zsh_completion()))
    return 0;
  std::cerr
      << "xferbench_describe needs three files that it can write: MAN_PAGE BASH_COMPLETION ZSH_COMPLETION\n";
  return 1;
}
