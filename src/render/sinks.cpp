#include "render/sinks.hpp"

#include <algorithm>
#include <array>

#include "render/csv/result_csv.hpp"
#include "render/html/html_page.hpp"
#include "render/monitoring/junit.hpp"
#include "render/monitoring/prometheus.hpp"
#include "results/result_json.hpp"

namespace xferbench {

std::span<const Sink> all_sinks() {
  static constexpr std::array kSinks = {
      Sink{"--json", result_json_opening, result_json_test, result_json_closing},
      Sink{"--csv", result_csv_header, result_csv_records, result_csv_findings},
      Sink{.flag = "--html", .of_runs = html_page_of_runs},
      Sink{.flag = "--prometheus",
           .of_runs = prometheus_text,
           .verdict_file_start = kPrometheusStart,
           .for_all_users = true},
      Sink{.flag = "--junit", .of_runs = junit_xml, .verdict_file_start = kJunitStart},
  };
  return kSinks;
}

const Sink& json_sink() { return *std::ranges::find(all_sinks(), &result_json_test, &Sink::test); }

std::string whole_text(const Sink& sink, const Run& run) {
  if (sink.of_runs != nullptr) return sink.of_runs({&run, 1});
  std::string text = sink.opening(run);
  for (const JudgedTest& test : run.tests) text += sink.test(test, run);
  return text + sink.closing(run);
}

}  // namespace xferbench
