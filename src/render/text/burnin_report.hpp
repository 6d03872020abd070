#pragma once

#include <optional>
#include <string>
#include <vector>

#include "assess/burnin/timeline.hpp"
#include "render/document.hpp"

namespace xferbench {

// "no faults; lowest R0/gpu2/hostlink 97%; hottest R0/gpu5 71 C"
std::string burnin_status(const Timeline& timeline);

// The figures of each kind of part, the events, and the verdict on what has run.
Document burnin_report(const Timeline& timeline, bool broke_off, bool left_parts_out);

// What the parts of one kind are called together: "Host links".
std::string kind_title_of(const std::string& part);

struct FigureRange {
  double least = 0;
  double most = 0;
};

std::optional<FigureRange> range_of(const std::vector<TimelineSample>& samples, TimelineFigure figure);

}  // namespace xferbench
