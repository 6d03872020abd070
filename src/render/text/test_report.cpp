#include "render/text/test_report.hpp"

#include <fmt/compile.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>

#include "assess/figures.hpp"
#include "base/statistics.hpp"
#include "base/units.hpp"
#include "render/text/storage_report.hpp"

namespace xferbench {
namespace {

constexpr const char* kUnvalidatedNote = "Validation disabled (ALWAYS_VALIDATE < 0)";

Cell rate_cell(double value) { return number_cell(value, {8, 3, " GB/s "}); }
Cell ms_cell(double value) { return number_cell(value, {8, 3, " ms "}); }
Cell us_cell(double value) { return number_cell(value, {8, 3, " us "}); }
Cell bytes_cell(std::uint64_t bytes) { return text_cell(fmt::format("{:12} bytes ", bytes)); }
Cell remark_cell(const std::string& text) { return text_cell(" " + text, 0, Align::Left); }

bool holds_figure(const Row& row) {
  return std::ranges::any_of(row.cells, [](const Cell& cell) { return cell.value.has_value(); });
}

std::string short_host_name(const std::string& host) {
  return host.substr(0, std::min(host.find('.'), size_t{32}));
}

class ResultTable {
 public:
  ResultTable(const JudgedTest& result, const Cluster& cluster, const Settings& settings)
      : result_(result), cluster_(cluster), settings_(settings), with_rank_(cluster.size() > 1) {}

  Table build() && {
    for (const ExecutorResult& executor : result_.executors) add_executor(executor);
    add_aggregate();
    if (result_.validation == Validation::Off) add_unvalidated_column();
    if (settings_.run.iterations <= 0) {
      const std::string count = fmt::format("{} ", result_.wall_samples_ms.size());
      add({text_cell("# Iters Run:"), text_cell(count, 0, Align::Left)}).bars.emplace();
    }
    return std::move(table_);
  }

 private:
  // An entry's headline figure: bandwidth, or the time of a lap.
  struct FigureOfTime {
    std::function<double(double ms)> value;
    Cell (*cell)(double value);

    Cell operator()(double ms) const { return cell(value(ms)); }
  };

  Row& add(std::vector<Cell> cells) { return table_.rows.emplace_back(Row{.cells = std::move(cells)}); }

  void add_between_rules(std::vector<Cell> cells) {
    Row& row = add(std::move(cells));
    row.rule_above = row.rule_below = true;
  }

  void add_executor(const ExecutorResult& executor) {
    if (executor.entries.empty()) return;
    std::vector<size_t> transfers;
    std::vector<size_t> pingpongs;
    for (const size_t i : executor.entries)
      (TestEntry{&result_, i}.as<Transfer>() != nullptr ? transfers : pingpongs).push_back(i);
    const Executor& id = executor.executor;
    const std::string rank = with_rank_ ? fmt::format("Rank {} ", id.rank) : "";
    const std::string host = with_rank_ ? " [" + short_host_name(cluster_.at(id.rank).hostname) + "]" : "";
    const Cell name = text_cell(fmt::format(" Executor: {}{:>3} {:02} ", rank, label_of(id.kind), id.index));
    const double ms = mean(executor.samples_ms);
    if (transfers.empty()) {
      add_between_rules({name, {}, ms_cell(ms), {}, remark_cell("pingpong" + host)});
    } else {
      double sum = 0;
      for (const size_t i : transfers) sum += *result_.verdicts.at(i).figure;
      const std::uint64_t bytes = executor_bytes(result_, executor);
      add_between_rules({name, rate_cell(gbps(bytes, ms)), ms_cell(ms), bytes_cell(bytes),
                         remark_cell(fmt::format("{:7.3f} GB/s (sum){}", sum, host))});
    }
    for (const size_t i : transfers) add_transfer(i);
    for (const size_t i : pingpongs) add_pingpong(i);
  }

  void add_entry(const char* kind, size_t number, const FigureOfTime& figure, Cell amount,
                 const std::string& route) {
    const EntryResult& measured = result_.entries.at(number);
    const double ms = mean(measured.samples_ms);
    add({text_cell(fmt::format("{} {:<4} ", kind, number)),
         toned(figure(ms), result_.verdicts.at(number).noisy ? Tone::Warning : Tone::Plain), ms_cell(ms),
         std::move(amount), remark_cell(route)});
    add_distribution(measured.samples_ms, measured.units, figure);
  }

  void add_transfer(size_t index) {
    const Transfer& transfer = entry_at<Transfer>(result_.test, index);
    const Route& route = transfer.route;
    const FigureOfTime rate{[&](double ms) { return gbps(transfer.bytes, ms); }, rate_cell};
    const StorageMethod* method = TestEntry{&result_, index}.storage();
    add_entry("Transfer", index, rate, bytes_cell(transfer.bytes),
              fmt::format("{} -> {}:{} -> {}{}", to_text(route.sources, with_rank_),
                          to_text(route.executor, with_rank_), transfer.sub_executors,
                          to_text(route.destinations, with_rank_),
                          method != nullptr ? " [" + storage_mark(*method) + "]" : ""));
  }

  void add_pingpong(size_t index) {
    const PingPong& pingpong = entry_at<PingPong>(result_.test, index);
    const EntryResult& measured = result_.entries.at(index);
    const FigureOfTime lap{[&](double ms) { return lap_us(ms, pingpong.laps); }, us_cell};
    add_entry("PingPong", index, lap, text_cell(fmt::format("{:8} laps ", pingpong.laps)),
              TestEntry{&result_, index}.name());
    for (size_t i = 0; i < measured.lap_percentiles_us.size(); ++i) {
      add({text_cell(fmt::format("lap p{} ", settings_.display.percentiles.at(i))),
           us_cell(measured.lap_percentiles_us[i])});
    }
  }

  void add_distribution(const std::vector<double>& samples,
                        const std::vector<std::vector<ComputeUnit>>& units, const FigureOfTime& figure) {
    if (settings_.display.show_iterations) add_iterations(samples, units, figure);
    for (const int percent : settings_.display.percentiles) {
      const double ms = percentile(samples, percent);
      add({text_cell(fmt::format("p{} ", percent)), figure(ms), ms_cell(ms)});
    }
  }

  void add_iterations(const std::vector<double>& samples, const std::vector<std::vector<ComputeUnit>>& units,
                      const FigureOfTime& figure) {
    std::vector<size_t> fastest_first(samples.size());
    std::iota(fastest_first.begin(), fastest_first.end(), 0);
    std::ranges::sort(fastest_first, {}, [&](size_t i) { return std::pair(samples[i], i); });
    std::vector<double> figures;
    for (const size_t i : fastest_first) {
      Row& row =
          add({text_cell(fmt::format("Iter {:03}    ", i + 1)), figure(samples[i]), ms_cell(samples[i])});
      figures.push_back(figure.value(samples[i]));
      if (i < units.size() && !units[i].empty()) add_units(row, units[i]);
    }
    add({text_cell("StandardDev "), figure.cell(standard_deviation(figures)),
         ms_cell(standard_deviation(samples))})
        .rule_below = true;
  }

  static void add_units(Row& row, const std::vector<ComputeUnit>& units) {
    std::string listed = " CUs: ";
    std::set<int> xccs;
    for (const ComputeUnit& unit : units) {
      listed += fmt::format("{}:{:02} ", unit.xcc, unit.unit);
      xccs.insert(unit.xcc);
    }
    row.cells.push_back(text_cell(listed));
    row.cells.push_back(text_cell(fmt::format(" XCCs: {}", fmt::join(xccs, " "))));
  }

  void add_aggregate() {
    const Cell name = text_cell("Aggregate (CPU) ");
    const double ms = mean(result_.wall_samples_ms);
    double longest = 0;
    for (const ExecutorResult& executor : result_.executors) {
      if (!executor.samples_ms.empty()) longest = std::max(longest, mean(executor.samples_ms));
    }
    const Cell overhead = remark_cell(fmt::format("Overhead {:.3f} ms", ms - longest));
    if (const auto rate = aggregate_gbps(result_)) {
      add_between_rules(
          {name, rate_cell(*rate), ms_cell(ms), bytes_cell(total_bytes(result_.test)), overhead});
    } else if (count_of<Transfer>(result_.test) == 0) {
      add_between_rules({name, {}, ms_cell(ms), {}, overhead});
    } else {
      const Cell none = text_cell("- ");
      add_between_rules({name, none, none, none, remark_cell("None: the time includes ping-pongs")});
    }
  }

  // Before the last column, because tools read executor rows from their end.
  void add_unvalidated_column() {
    for (Row& row : table_.rows) {
      row.cells.resize(5);
      row.cells.insert(row.cells.begin() + 4,
                       toned(text_cell(holds_figure(row) ? " UNVALIDATED " : ""), Tone::Warning));
    }
    table_.bars.push_back(5);
  }

  const JudgedTest& result_;
  const Cluster& cluster_;
  const Settings& settings_;
  bool with_rank_;
  Table table_{.bars = {1, 2, 3, 4}, .padding = 0};
};

}  // namespace

Document test_report(const JudgedTest& result, const Cluster& cluster, const Settings& settings) {
  Document document = {Text{fmt::format("Test {}:", result.number), Tone::Plain, Shown::TextOnly}};
  if (result.skipped()) document.emplace_back(Text{"Skipped: " + result.skip_reason, Tone::Muted});
  if (!result.passed() || result.skipped()) return document;
  if (result.validation == Validation::Off) document.emplace_back(Text{kUnvalidatedNote, Tone::Warning});
  document.emplace_back(ResultTable(result, cluster, settings).build());
  append(document, storage_notes({&result, 1}));
  std::vector<std::string> noisy;
  for (const size_t entry : noisy_entries(result)) noisy.push_back(fmt::format("#{}", entry));
  if (!noisy.empty()) document.emplace_back(noise_note(std::move(noisy)));
  return document;
}

std::string failure_line(const JudgedTest& result) {
  const std::string& label = result.label;
  const std::string& message = result.failures.at(0).message;
  const size_t others = result.failures.size() - 1;
  return fmt::format("[ERROR] Test FAIL {}{}: {}{}", result.number, label.empty() ? "" : " (" + label + ")",
                     message.substr(0, message.find('\n')),
                     others > 0 ? fmt::format(" (and {} more)", others) : "");
}

Document test_listing(const TestSpec& test, bool with_rank) {
  Document listing;
  listing.reserve(test.entries.size());
  size_t probes = 0;
  for (const Entry& entry : test.entries) {
    std::string line = fmt::format(FMT_COMPILE("Transfer {:5}: "), listing.size());
    if (const auto* transfer = std::get_if<Transfer>(&entry)) {
      const int count = transfer->sub_executors;
      line +=
          fmt::format(FMT_COMPILE("({}) {} bytes{}, {}"), to_text(transfer->route, with_rank),
                      transfer->bytes, pieces_text(*transfer),
                      count == 0 ? "the best count"
                                 : std::to_string(count) + (count == 1 ? " sub-executor" : " sub-executors"));
    } else if (const auto* pingpong = std::get_if<PingPong>(&entry)) {
      line += fmt::format("PingPong +{}: ({}) <+> ({})", pingpong->laps, to_text(pingpong->ping, with_rank),
                          to_text(pingpong->pong, with_rank));
    } else {
      line = fmt::format("Probe    {:5}: {}", probes++, to_text(std::get<Probe>(entry), with_rank));
    }
    listing.emplace_back(Text{std::move(line)});
  }
  return listing;
}

bool holds_figures(const Document& view) {
  bool found = false;
  for (const DocumentItem& item : view) {
    if (const auto* table = std::get_if<Table>(&item))
      for_each_row(*table, [&](const Row& row) { found = found || holds_figure(row); });
  }
  return found;
}

Text noise_note(std::vector<std::string> names) {
  constexpr size_t kMostNamed = 6;
  if (const size_t count = names.size(); count > kMostNamed + 1) {
    names.resize(kMostNamed);
    names.push_back(fmt::format("and {} more", count - kMostNamed));
  }
  return {
      fmt::format("Noisy (iterations vary by over {:.0f}%): {}", kNoisySpread * 100, fmt::join(names, "; ")),
      Tone::Warning, Shown::TextOnly};
}

void mark_unvalidated(Document& view) {
  for (DocumentItem& item : view) {
    auto* table = std::get_if<Table>(&item);
    if (table == nullptr) continue;
    size_t columns = 0;
    for (const Row& row : table->rows) columns = std::max(columns, row.cells.size());
    const auto marked = [columns, boxed = table->style == TableStyle::Box](Row row) {
      if (!holds_figure(row)) return row;
      if (boxed) row.cells.resize(std::max(columns, row.cells.size()));
      row.cells.push_back(toned(text_cell(" UNVALIDATED"), Tone::Warning));
      return row;
    };
    for (Row& row : table->rows) row = marked(std::move(row));
    if (table->make_row)
      table->make_row = [marked, make = table->make_row](size_t row) { return marked(make(row)); };
  }
  view.emplace_back(
      Text{fmt::format("{}: every figure above is UNVALIDATED", kUnvalidatedNote), Tone::Warning});
}

}  // namespace xferbench
