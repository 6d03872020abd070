#include "cli/commands/workload.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <utility>

#include "base/error.hpp"
#include "base/units.hpp"
#include "cli/commands/commands.hpp"
#include "cli/suggestion.hpp"
#include "plan/check.hpp"
#include "plan/counts.hpp"
#include "presets/registry.hpp"

namespace xferbench {
namespace {

bool is_plain_integer(const std::string& word) {
  return !word.empty() && word.find_first_not_of("0123456789") == std::string::npos;
}

// Whether the first of several words belongs to the line.
bool begins_line(CommandWords words) {
  const std::string& first = words[0];
  if (looks_like_line(first) || first.starts_with('-')) return true;
  if (words.size() == 2) return false;
  // Two integers are the line's counts. One, or three, start with a size.
  if (is_plain_integer(first)) return is_plain_integer(words[1]) && !is_plain_integer(words[2]);
  const bool is_memory = first == "N" || first == "n" || first.find_first_of("0123456789*[") == 1;
  return is_memory && !begins_like_size(first);
}

bool ends_with_size(CommandWords words) {
  if (words.size() == 2 && looks_like_line(words[0])) return !looks_like_line(words[1]);
  const bool ends_with_own_size = words[0].starts_with('-') && !looks_like_line(words[0]);
  return words.size() > 1 && begins_like_size(words.back()) && !ends_with_own_size;
}

std::uint64_t parse_size_argument(const std::string& word) {
  try {
    return parse_size(word);
  } catch (const InputError& error) {
    throw InputError(fmt::format("the size argument: {}", error.what()));
  }
}

// The commands, the presets and the shipped configs.
std::vector<std::string> runnable_names(const Platform& platform) {
  std::vector<std::string> names;
  for (const Command& command : all_commands()) names.emplace_back(command.name);
  for (const PresetInfo& info : all_presets()) names.push_back(info.name);
  std::error_code absent;
  for (const auto& file : std::filesystem::directory_iterator(platform.config_folder, absent)) {
    if (file.path().extension() == ".cfg") names.push_back(file.path().filename());
  }
  return names;
}

Config read_named_config(Session& session, const std::string& name) {
  session.protect(name == "-" ? "/dev/stdin" : name);
  if (name == "-") return read_config(std::cin, "standard input");
  const auto path = find_config(session.platform, name);
  if (!path) {
    throw InputError(fmt::format("'{}': no such file, preset or command. {}{}", name,
                                 did_you_mean(name, runnable_names(session.platform)),
                                 looks_like_line(name)
                                     ? "A line goes after `cmdline`"
                                     : "`xferbench --help` lists the presets and commands"));
  }
  if (*path != name) {
    session.protect(*path);
    session.console.inform("Using the shipped config " + *path);
  }
  return read_config_file(*path);
}

}  // namespace

bool looks_like_line(const std::string& word) {
  return word.find_first_of(" \t\n(:>") != std::string::npos || word.find("→") != std::string::npos;
}

bool begins_like_size(const std::string& word) {
  return !looks_like_line(word) && is_plain_integer(word.substr(0, 1));
}

SizedLine split_size_from_line(CommandWords words) {
  SizedLine split;
  if (words.size() > 1 && !begins_line(words)) {
    split.size = words.front();
    words = words.subspan(1);
  }
  if (!words.empty() && ends_with_size(words)) {
    if (split.size) {
      throw InputError(
          fmt::format("'{}' and '{}' both stand where the size goes. Give one size, and quote the line",
                      *split.size, words.back()));
    }
    split.size = words.back();
    words = words.first(words.size() - 1);
  }
  split.line = fmt::format("{}", fmt::join(words, " "));
  return split;
}

ConfigWorkload load_line(Session& session, CommandWords words) {
  session.start();
  const SizedLine split = split_size_from_line(words);
  const std::uint64_t size = split.size ? parse_size_argument(*split.size) : kDefaultBytes;
  if (split.line.empty() || begins_like_size(split.line)) {
    throw InputError("nothing to run. Give a line of transfers, such as 64M \"1 4 (C0->C0->C0)\"");
  }
  return {Config("command line", split.line), size};
}

ConfigWorkload load_file(Session& session, CommandWords words) {
  session.start();
  Communicator& communicator = *session.communicator;
  std::optional<Config> read =
      communicator.rank() == 0 ? std::optional(read_named_config(session, words[0])) : std::nullopt;
  if (words.size() > 2) refuse_extra_words(words.subspan(2), "FILE [SIZE]");
  const std::uint64_t size = words.size() > 1 ? parse_size_argument(words[1]) : kDefaultBytes;
  if (communicator.size() == 1) return {std::move(*read), size};
  return {Config(words[0], communicator.broadcast(read ? read->text() : "")), size};
}

std::optional<std::string> find_config(const Platform& platform, const std::string& name) {
  std::error_code error;
  // Reading a path that is out of reach gives the reason.
  if (std::filesystem::exists(name, error) || error == std::errc::permission_denied) return name;
  const std::filesystem::path given = std::filesystem::path(name).lexically_normal();
  const std::filesystem::path folder = given.parent_path();
  const std::filesystem::path shipped = platform.config_folder / given.filename();
  const bool may_be_shipped = folder.empty() || folder == "configs" || folder == "examples";
  if (may_be_shipped && std::filesystem::is_regular_file(shipped, error)) return shipped.string();
  return std::nullopt;
}

std::string preset_usage(const PresetInfo& info) {
  const bool takes_size = info.size_use == SizeUse::Bytes || info.size_use == SizeUse::BytesOrSweep;
  std::string form = info.name + (takes_size ? " [SIZE]" : "");
  for (const std::string& argument : info.arguments) form += " [" + argument + "]";
  return form;
}

PresetWorkload::PresetWorkload(Session& session, const PresetInfo& info, CommandWords words, bool runs_tests)
    : session_(session), info_(info), runs_tests_(runs_tests), preset_(info.make()) {
  preset_->set_defaults(session.settings);
  session.uses_collectives = info.uses_collectives;
  session.start(preset_->settings(), [&] {
    if (runs_tests) terms_ = preset_->terms();
    if (terms_.time_limit_s) time_limit_.emplace(session, *terms_.time_limit_s);
  });
  if (time_limit_) time_limit_->agree();
  if (info.size_use != SizeUse::NotAnArgument && !words.empty()) {
    size_ = parse_size_argument(words[0]);
    words = words.subspan(1);
  }
  const size_t known = std::min(words.size(), info.arguments.size());
  refuse_extra_words(words.subspan(known), preset_usage(info));
  for (size_t i = 0; i < known; ++i) assign(*find_setting(session.own_settings, info.arguments[i]), words[i]);
}

Experiment PresetWorkload::build() {
  check_settings(session_.settings, session_.cluster);
  if (terms_.spares_busy_gpus) session_.look_for_busy_gpus();
  PresetInput input{session_.cluster, session_.settings, size_, session_.platform.config_folder};
  if (time_limit_) input.seconds_left = time_limit_->agree();
  input.gets_results = runs_tests_ && session_.is_rank_zero();
  return prepare(info_, *preset_, input);
}

std::optional<double> PresetWorkload::seconds_left() const {
  return time_limit_ ? std::optional(time_limit_->seconds_left()) : std::nullopt;
}

std::vector<std::string> PresetWorkload::check(PresetTest& test) const {
  try {
    complete_counts(test.spec, session_.cluster);
    return check_test(test.spec, settings_for(test, session_.settings), session_.cluster,
                      info_.shows_figures);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}, {}: {}", info_.name, test.label, error.what()));
  }
}

void for_each_labelled_test(const Plan& plan, Console& console,
                            const std::function<void(const PlannedTest&, const std::string& label)>& visit) {
  std::string echoed;
  std::string label;
  size_t line_number = 0;
  plan.for_each(
      [&](const std::string& echo) {
        console.show({Text{echo, Tone::Plain, Shown::TextOnly}});
        const size_t first = echo.find_first_not_of("# \t");
        if (first != std::string::npos)
          echoed = echo.substr(first, echo.find_last_not_of("# \t") - first + 1);
      },
      [&](const PlannedTest& planned) {
        if (std::exchange(line_number, planned.line_number) != planned.line_number)
          label = std::exchange(echoed, "");
        visit(planned, label);
      });
}

}  // namespace xferbench
