#pragma once

#include <vector>

#include "assess/baseline/baseline.hpp"

// The statistics of a baseline.

namespace xferbench {

struct HostFigure {
  const BaselineHost* host = nullptr;
  const SavedLink* link = nullptr;  // it has a figure

  [[nodiscard]] double gbps() const { return *link->gbps; }
};

// Figures of links that are equally fast when sound. It is never empty.
using FigureGroup = std::vector<HostFigure>;

double centre_of(const FigureGroup& group);  // the median

// The distance from the lowest figure to the highest, as a fraction of the centre. A few figures show only a
// part of the true range, so it is widened for them.
double spread_seen_in(const FigureGroup& group);

// Sorts the figures of one class by their kind of link. A link that differs from its kind on most hosts does
// so by design: it gets a group of its own, and its name goes to `set_apart`.
std::vector<FigureGroup> groups_of_alike_links(const std::vector<HostFigure>& figures,
                                               std::vector<std::string>& set_apart);

struct Outlier {
  HostFigure figure;
  double usual_gbps = 0;
};

// Removes the figures that lie far from most others. The median always stays.
std::vector<Outlier> take_outliers(FigureGroup& group);

// Joins the groups whose centres hardly differ. The slowest comes first.
std::vector<FigureGroup> joined_where_equal(std::vector<FigureGroup> groups);

}  // namespace xferbench
