#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "presets/collectives/collective_tables.hpp"
#include "presets/collectives/link_traffic.hpp"
#include "presets/collectives/members.hpp"
#include "presets/shapes/table_preset.hpp"

namespace xferbench {
namespace {

// People write all_reduce, all-reduce and AllReduce, and nccl-tests adds _perf.
CollectiveKind collective_named(std::string_view typed) {
  const auto letters_of = [](std::string_view name) {
    std::string letters = in_lower_case(name);
    std::erase_if(letters, [](char letter) { return letter == '_' || letter == '-' || letter == ' '; });
    return letters.ends_with("perf") ? letters.substr(0, letters.size() - 4) : letters;
  };
  const auto* const name = std::ranges::find(kCollectiveNames, letters_of(typed), letters_of);
  if (name == kCollectiveNames.end()) throw InputError(fmt::format("'{}' is no collective", typed));
  return static_cast<CollectiveKind>(name - kCollectiveNames.begin());
}

Setting collectives_setting(std::vector<CollectiveKind>& kinds) {
  Setting setting{.name = "COLLECTIVES",
                  .help = "The collectives to measure",
                  .accepted = fmt::format("a list of {}", fmt::join(kCollectiveNames, ", ")),
                  .unset_meaning = "all"};
  setting.parse = [&kinds](std::string_view text) {
    std::vector<CollectiveKind> chosen;
    for (const std::string_view name : split_list(text)) {
      if (const CollectiveKind kind = collective_named(name); std::ranges::count(chosen, kind) == 0)
        chosen.push_back(kind);
    }
    if (chosen.empty()) throw InputError("there is no collective");
    kinds = chosen;
  };
  setting.text = [&kinds]() -> std::optional<std::string> {
    std::string text;
    for (const CollectiveKind kind : kinds) text.append(text.empty() ? "" : ",").append(name_of(kind));
    return kinds.empty() ? std::nullopt : std::optional(text);
  };
  return setting;
}

// After a hang or an error of the library, every further size would only wait for the same deadline.
bool library_broke_down(const JudgedTest& test) {
  return collective_in(test.test) != nullptr &&
         std::ranges::any_of(test.failures, [](const Failure& failure) {
           return failure.kind == FailureKind::Stall || failure.kind == FailureKind::Runtime;
         });
}

class Collectives final : public TablePreset {
 public:
  SettingTable settings() override {
    return {
        collectives_setting(kinds_),
        size_setting("FIRST_SIZE", first_size_, at_least(4), "The smallest size").when_unset("1K"),
        switch_setting("IN_PLACE", in_place_, "Use one buffer for input and output, except in alltoall"),
        size_setting("LAST_SIZE", last_size_, at_least(4), "The largest size").when_unset("up to 1G"),
        integer_setting("NUM_GPU_DEVICES", gpus_, at_least(1), "The most GPUs that each rank brings")
            .when_unset("all"),
        integer_setting("SIZE_FACTOR", factor_, between(2, 1024), "Each size is this many times the last"),
        switch_setting("XFERBENCH_NCCL_TESTS", as_nccl_tests_, "Print the tables of nccl-tests")};
  }

 private:
  void describe() override {
    members_ = collective_members(cluster(), gpus_);
    if (members_.size() < 2) {
      throw InputError(
          "collectives needs two GPUs or more over all ranks, and there is one. Ranks that see the same GPU "
          "count it once");
    }
    choose_rows();
    const std::optional<std::string> no_library = why_no_library(members_, cluster());
    const std::string cure = ". Give the library's file or folder with --collective-library";
    if (no_library && as_nccl_tests_) throw InputError(*no_library + cure);
    if (no_library) warnings().push_back(*no_library + ". Only the links are measured" + cure);
    // The links come first, so that their figures are there if the library hangs.
    if (!as_nccl_tests_) measure_links(!no_library);
    if (!no_library) measure_library();
    if (as_nccl_tests_) hide_peaks();
    end_run_after(library_broke_down);
  }

  [[nodiscard]] std::vector<std::uint64_t> sizes() const {
    if (bytes() > 0) {
      if (first_size_ || last_size_)
        throw InputError("give a size, or FIRST_SIZE and LAST_SIZE, but not both");
      return {bytes()};
    }
    // The links' test of an all-reduce takes four times the size, and the library needs room of its own.
    std::uint64_t fitting = kGiB;
    for (const Executor& member : members_)
      fitting = std::min(fitting, cluster()[member.rank].gpus[member.index].free_bytes / 8);
    const std::uint64_t first = first_size_.value_or(std::min(kKiB, last_size_.value_or(kKiB)));
    const std::uint64_t last = last_size_.value_or(std::max(fitting, first));
    if (first > last) throw InputError("FIRST_SIZE is larger than LAST_SIZE");
    std::vector<std::uint64_t> all = {first};
    while (all.back() <= last / factor_) all.push_back(all.back() * factor_);
    if (last_size_ && all.back() != last) all.push_back(last);
    return all;
  }

  void choose_rows() {
    const std::vector<std::uint64_t> wanted = sizes();
    std::vector<CollectiveKind> kinds = kinds_;
    for (size_t kind = 0; kinds_.empty() && kind < kCollectiveNames.size(); ++kind)
      kinds.push_back(static_cast<CollectiveKind>(kind));
    for (const CollectiveKind kind : kinds) {
      CollectiveSweep sweep{kind, members_.size()};
      for (const std::uint64_t size : wanted) {
        const std::uint64_t rounded = collective_of(kind, members_, size).bytes;
        if (rounded > (sweep.rows.empty() ? 0 : sweep.rows.back().bytes)) sweep.rows.push_back({rounded});
      }
      if (sweep.rows.empty()) {
        leave_out(fmt::format("{} needs 16 bytes for each of its {} GPUs", name_of(kind), members_.size()));
      } else {
        sweeps_.push_back(std::move(sweep));
      }
    }
  }

  // Returns the test's position, unless it cannot run.
  std::optional<size_t> add_test(PresetTest test) {
    CellMap linked;
    measure(linked, {}, std::move(test));
    return linked.empty() ? std::nullopt : std::optional(linked.links().begin()->second.test);
  }

  void measure_links(bool beside_library) {
    const LinkTraffic traffic(members_, cluster());
    if (traffic.why_impossible()) {
      warnings().push_back("the links are not measured: " + *traffic.why_impossible());
      return;
    }
    const Adjust without_fault = [](Settings& settings) { settings.run.inject = Fault::None; };
    std::map<std::uint64_t, std::optional<size_t>>
        one_pass_by_size;  // shared by all-gather and reduce-scatter
    for (CollectiveSweep& sweep : sweeps_) {
      const bool is_one_pass =
          sweep.kind == CollectiveKind::AllGather || sweep.kind == CollectiveKind::ReduceScatter;
      for (CollectiveRow& row : sweep.rows) {
        if (is_one_pass && one_pass_by_size.contains(row.bytes)) {
          row.links = one_pass_by_size[row.bytes];
          continue;
        }
        row.links = add_test({fmt::format("links of {} {}", name_of(sweep.kind), format_size(row.bytes)),
                              traffic.test_for(collective_of(sweep.kind, members_, row.bytes)),
                              beside_library ? without_fault : Adjust()});
        if (is_one_pass) one_pass_by_size[row.bytes] = row.links;
      }
    }
  }

  void measure_library() {
    const CollectiveLibraryInfo& library = cluster()[members_.front().rank].collective_library;
    const std::string mark = as_nccl_tests_ ? "# " : "";
    introduce(fmt::format("{}{} {}{}", mark, library.name, library.version,
                          library.file.empty() ? "" : " from " + on_one_line(library.file)));
    for (const std::string& variable : library.variables) introduce(mark + "  " + on_one_line(variable));
    for (std::string& warning : unequal_libraries(members_, cluster()))
      warnings().push_back(std::move(warning));
    for (CollectiveSweep& sweep : sweeps_) {
      const bool in_place = (in_place_ || as_nccl_tests_) && sweep.kind != CollectiveKind::AllToAll;
      for (CollectiveRow& row : sweep.rows) {
        Collective collective = collective_of(sweep.kind, members_, row.bytes);
        const std::string label = fmt::format("{} {}", name_of(sweep.kind), format_size(row.bytes));
        if (!in_place || as_nccl_tests_) row.out_of_place = add_test({label, {{Probe{collective}}}});
        collective.in_place = true;
        if (in_place) row.in_place = add_test({label + " in place", {{Probe{collective}}}});
      }
    }
  }

  [[nodiscard]] Document view(Results results) const override {
    const std::string library = cluster()[members_.front().rank].vendor == GpuVendor::Amd ? "RCCL" : "NCCL";
    Document document;
    for (const CollectiveSweep& sweep : sweeps_)
      append(document,
             as_nccl_tests_ ? nccl_tests_table(sweep, results) : collective_table(sweep, library, results));
    if (!results.empty() && library_broke_down(results.back())) {
      document.emplace_back(Text{fmt::format("{}{} broke down at {}, so no further size was tried.",
                                             as_nccl_tests_ ? "# " : "", library, results.back().label),
                                 Tone::Bad});
    }
    return document;
  }

  std::vector<CollectiveKind> kinds_;
  std::optional<std::uint64_t> first_size_;
  std::optional<std::uint64_t> last_size_;
  int factor_ = 4;
  std::optional<int> gpus_;
  bool in_place_ = false;
  bool as_nccl_tests_ = false;
  std::vector<Executor> members_;
  std::vector<CollectiveSweep> sweeps_;
};

}  // namespace

PresetInfo collectives_preset() {
  return {.name = "collectives",
          .description = "NCCL's or RCCL's collectives, beside what the links give",
          .echo_title = "Collectives",
          .needs = {.gpus = 1, .ranks = RankNeed::Any},
          .size_use = SizeUse::BytesOrSweep,
          .default_bytes = 0,
          .echo_general = false,
          .uses_collectives = true,
          .make = make_preset<Collectives>};
}

}  // namespace xferbench
