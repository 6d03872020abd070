// libFuzzer targets, chosen by a first argument --target=NAME. Input may be refused with the error
// that its reader promises. Any other exception is a finding, as is a value that does not read back.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "assess/expected.hpp"
#include "assess/links/health_limits.hpp"
#include "base/error.hpp"
#include "base/file_descriptor.hpp"
#include "base/module_loader.hpp"
#include "base/units.hpp"
#include "plan/plan.hpp"
#include "ranks/agreement.hpp"
#include "ranks/handshake.hpp"
#include "ranks/lockstep.hpp"
#include "render/html/html_page.hpp"
#include "render/run_text.hpp"
#include "render/text/comparison_report.hpp"
#include "render/text/render_text.hpp"
#include "render/text/topology_screen.hpp"
#include "results/result_json.hpp"
#include "settings/setting_table.hpp"
#include "topology/machine_json.hpp"

namespace xferbench {
namespace {

template <typename Refused = InputError, typename Step>
bool accepted(const Step& step) {
  try {
    step();
    return true;
  } catch (const Refused&) {
    return false;
  }
}

void insist(bool holds, const std::string& what) {
  if (!holds) throw std::logic_error(what);
}

// Two small ranks, so that wildcards stay cheap. The path is relative to the repository.
const Cluster& two_ranks() {
  static const Cluster cluster(2, load_machines("configs/machines/workstation-2.json").front());
  return cluster;
}

std::vector<TestSpec> tests_of(const std::string& text, const Cluster& cluster) {
  std::vector<TestSpec> tests;
  const Settings settings;
  Plan(Config("input", text), 4096, settings, cluster)
      .for_each([](const std::string&) {},
                [&](const PlannedTest& planned) { tests.push_back(planned.test); });
  return tests;
}

void fuzz_lines(std::string_view input) {
  std::vector<TestSpec> tests;
  if (!accepted([&] { tests = tests_of(std::string(input), two_ranks()); })) return;
  for (const TestSpec& test : tests) {
    const std::string line = to_line(test, true);
    insist(tests_of(line, two_ranks()) == std::vector{test}, line);
  }
}

void fuzz_sizes(std::string_view input) {
  std::uint64_t bytes = 0;
  if (!accepted([&] { bytes = parse_size(input); })) return;
  insist(parse_size(format_size(bytes)) == bytes, approximate_size(bytes));
}

// The first byte picks the setting.
void fuzz_settings(std::string_view input) {
  static Settings settings;
  static std::vector<std::uint64_t> sizes;
  static const SettingTable table = [] {
    SettingTable rows = general_settings(settings);
    rows.push_back(size_list_setting("SIZE_LIST", sizes, at_least(4, 4), "As presets have them"));
    return rows;
  }();
  if (input.empty()) return;
  const Setting& setting = table[static_cast<unsigned char>(input[0]) % table.size()];
  if (!accepted([&] { assign(setting, input.substr(1)); })) return;
  const std::string text = setting.text().value_or("");
  if (text.empty()) return;  // counts as unset
  assign(setting, text);
  insist(setting.text() == text, setting.name + "=" + text);
}

// Rank 1 sends the same bytes in every exchange.
class ParrotTransport final : public Transport {
 public:
  explicit ParrotTransport(std::string_view answer) : answer_(answer) {}
  [[nodiscard]] int rank() const override { return 0; }
  [[nodiscard]] int size() const override { return 2; }
  std::string exchange(const std::string& bytes, const Answerer& answer, double /*wait_s*/) override {
    return answer({bytes, answer_}).to(0);
  }

 private:
  std::string answer_;
};

void fuzz_rendezvous(std::string_view bytes) {
  const std::string input(bytes);
  static const JoinOptions job = {.ranks = 2,
                                  .rank = 1,
                                  .token = "token",
                                  .module_folder = executable_folder() / "../..",
                                  .version = "1"};
  const std::string challenge = make_challenge();
  accepted<RunError>([&] { make_application(input, job); });
  accepted<RunError>([&] {
    insist(judge_application(challenge, input, job).admission != Admission::Admitted, "admitted a stranger");
  });
  accepted<RunError>(
      [&] { insist(read_reply(challenge, input, job) != Admission::Admitted, "trusted a stranger"); });
  accepted<std::runtime_error>([&] {
    Lockstep ranks(std::make_unique<ParrotTransport>(input), 1);
    require_agreement(ranks, {{"name", "value"}});
  });
}

void fuzz_machines(std::string_view input) {
  Cluster cluster;
  if (!accepted([&] { cluster = parse_machines(input, "input"); })) return;
  insist(parse_machines(machine_file_text(cluster), "copy") == cluster, "the copy differs");
  render_text(topology_screen(cluster));
  for (const char* line : {"C*->C0->C*", "G*->G*->P0", "P0->D0->G*", "G0->N0.0->G0", "C0->I0.0->C0"}) {
    accepted([&] { expectations_of(tests_of(line, cluster).front(), cluster); });
  }
}

void fuzz_limits(std::string_view input) {
  const FileDescriptor file(memfd_create("limits", 0));
  insist(write(file.get(), input.data(), input.size()) == std::ssize(input), "cannot store the input");
  std::optional<HealthLimits> limits;
  accepted([&] { limits = load_health_limits("/proc/self/fd/" + std::to_string(file.get()), two_ranks()); });
  if (!limits) return;
  to_text(*limits);
  for (const auto& [type, limit] : limits->by_class) {
    Settings settings;
    apply_limit_settings(limit, settings);
  }
}

void fuzz_results(std::string_view input) {
  Run run;
  if (!accepted([&] { run = parse_run(input, "input"); })) return;
  render_text(run_summary(run));
  html_page(run);
  for (const size_t copies : {2, 3}) {
    const Comparison comparison = compare_runs(std::vector<const Assessment*>(copies, &run), 0.05);
    render_text(comparison_report(comparison, std::vector(copies, run), 0.05));
  }
}

// Random bytes nearly always break JSON's syntax, so this puts an awkward value in place of a plain one.
std::string with_awkward_value(std::string text, unsigned seed) {
  constexpr std::array kValues = {"0",     "1",      "2",      "64",   "2147483647", "18446744073709551615",
                                  "1e308", "1e-308", "null",   "true", "false",      "[]",
                                  "{}",    "[0]",    "[null]", "\"\"", "\"G99\""};
  std::minstd_rand random(seed);
  const size_t before = text.find_first_of(":[", random() % (text.size() + 1));
  const size_t end = text.find_first_of(",]}", before);
  if (end == std::string::npos) return text;
  const size_t start = text.find_last_of(":[", end) + 1;
  return text.replace(start, end - start, kValues.at(random() % kValues.size()));
}

void (*chosen_target)(std::string_view) = nullptr;

}  // namespace
}  // namespace xferbench

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const std::map<std::string, void (*)(std::string_view)> targets = {
      {"--target=lines", xferbench::fuzz_lines},       {"--target=sizes", xferbench::fuzz_sizes},
      {"--target=settings", xferbench::fuzz_settings}, {"--target=rendezvous", xferbench::fuzz_rendezvous},
      {"--target=machines", xferbench::fuzz_machines}, {"--target=limits", xferbench::fuzz_limits},
      {"--target=results", xferbench::fuzz_results}};
  xferbench::insist(*argc > 1 && targets.contains((*argv)[1]), "the first argument must be --target=NAME");
  xferbench::chosen_target = targets.at((*argv)[1]);
  xferbench::two_ranks();  // outside any target, where a missing file would pass for refused input
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  xferbench::chosen_target({reinterpret_cast<const char*>(data), size});
  return 0;
}

extern "C" size_t LLVMFuzzerMutate(std::uint8_t* data, size_t size, size_t room);

extern "C" size_t LLVMFuzzerCustomMutator(std::uint8_t* data, size_t size, size_t room, unsigned seed) {
  if (size == 0 || data[0] != '{' || seed % 4 == 0) return LLVMFuzzerMutate(data, size, room);
  const std::string text = xferbench::with_awkward_value({data, data + size}, seed).substr(0, room);
  std::ranges::copy(text, data);
  return text.size();
}
