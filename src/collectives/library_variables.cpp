#include "collectives/library_variables.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>

namespace xferbench {
namespace {

// In the order in which the library reads them.
std::vector<std::string> configuration_files(GpuVendor vendor) {
  const std::string name = vendor == GpuVendor::Amd ? "rccl.conf" : "nccl.conf";
  std::vector<std::string> files;
  if (const char* chosen = std::getenv("NCCL_CONF_FILE"); chosen != nullptr && *chosen != '\0') {
    files.emplace_back(chosen);
  } else if (const char* home = std::getenv("HOME")) {
    files.push_back(fmt::format("{}/.{}", home, name));
  }
  files.push_back("/etc/" + name);
  return files;
}

}  // namespace

std::vector<std::string> library_variables(GpuVendor vendor) {
  std::map<std::string, std::string> by_name;  // the first to set a variable wins
  const auto note = [&](const std::string& assignment) {
    const size_t equals = assignment.find('=');
    if (equals != std::string::npos && (assignment.starts_with("NCCL_") || assignment.starts_with("RCCL_")))
      by_name.try_emplace(assignment.substr(0, equals), assignment);
  };
  for (char** entry = environ; *entry != nullptr; ++entry) note(*entry);
  for (const std::string& path : configuration_files(vendor)) {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) note(line);
  }
  std::vector<std::string> variables;
  variables.reserve(by_name.size());
  for (const auto& [name, assignment] : by_name) variables.push_back(assignment);
  std::ranges::sort(variables);
  return variables;
}

}  // namespace xferbench
