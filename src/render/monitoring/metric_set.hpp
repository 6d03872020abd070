#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace xferbench {

struct Metric {
  std::string_view name;  // without the program's prefix. One that ends in _total is a counter
  std::string_view help;
};

using MetricLabels = std::vector<std::pair<std::string_view, std::string>>;

// Series in the text format of Prometheus.
class MetricSet {
 public:
  // Of series with the same labels, the first stays. Label values may be any bytes, and long ones are cut.
  void add(const Metric& metric, const MetricLabels& labels, double value);
  [[nodiscard]] std::string text() const;

 private:
  struct Family {
    std::string text;
    std::set<std::string> label_sets;
  };

  std::vector<std::string_view> order_;
  std::map<std::string_view, Family> families_;
};

}  // namespace xferbench
