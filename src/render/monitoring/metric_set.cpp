#include "render/monitoring/metric_set.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/text.hpp"

namespace xferbench {
namespace {

constexpr size_t kMostLabelBytes = 253;  // the longest name that DNS allows

std::string label_value(std::string_view value) {
  std::string text;
  for (const char letter : shortened(valid_text(value), kMostLabelBytes)) {
    if (letter == '\\' || letter == '"' || letter == '\n') text += '\\';
    text += letter == '\n' ? 'n' : letter;
  }
  return text;
}

}  // namespace

void MetricSet::add(const Metric& metric, const MetricLabels& labels, double value) {
  if (!std::isfinite(value)) return;
  std::string label_set;
  for (const auto& [name, text] : labels) {
    // To Prometheus, an empty label is the same as none.
    if (!text.empty())
      label_set += fmt::format("{}{}=\"{}\"", label_set.empty() ? "" : ",", name, label_value(text));
  }
  Family& family = families_[metric.name];
  if (family.text.empty()) {
    order_.push_back(metric.name);
    family.text = fmt::format("# HELP xferbench_{0} {1}\n# TYPE xferbench_{0} {2}\n", metric.name,
                              metric.help, metric.name.ends_with("_total") ? "counter" : "gauge");
  }
  if (family.label_sets.insert(label_set).second)
    family.text += fmt::format("xferbench_{}{{{}}} {}\n", metric.name, label_set, value);
}

std::string MetricSet::text() const {
  std::string all;
  for (const std::string_view name : order_) all += families_.at(name).text;
  return all;
}

}  // namespace xferbench
