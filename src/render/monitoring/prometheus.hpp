#pragma once

#include <span>
#include <string>
#include <string_view>

#include "results/run.hpp"

namespace xferbench {

inline constexpr std::string_view kPrometheusStart = "# HELP xferbench_";  // how every such file begins

// A text file for node_exporter. Of several runs of one command on one host, it shows the newest.
std::string prometheus_text(std::span<const Run> runs);

}  // namespace xferbench
