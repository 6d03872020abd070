#include "cli/session.hpp"

#include <fmt/ranges.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <exception>
#include <filesystem>
#include <random>
#include <set>

#include "base/error.hpp"
#include "cli/environment.hpp"
#include "ranks/agreement.hpp"
#include "ranks/join.hpp"
#include "ranks/wire.hpp"
#include "topology/discovery.hpp"
#include "topology/gpu_users.hpp"
#include "topology/machine_json.hpp"

namespace xferbench {
namespace {

constexpr const char* kInputOwner = "the input";

bool is_same_file(const std::string& one, const std::string& other) {
  if (one == "/dev/null") return false;
  if (names_standard_output(one)) return names_standard_output(other);
  std::error_code error;
  if (std::filesystem::equivalent(one, other, error)) return true;
  const auto resolved = [&](const std::string& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  };
  return !resolved(one).empty() && resolved(one) == resolved(other);
}

std::string names_of_any_rank(const Messages& by_rank) {
  std::set<std::string> names;
  for (const std::string& own : by_rank) {
    if (!own.empty()) names.merge(unpack<std::set<std::string>>(own));
  }
  return pack(names);
}

}  // namespace

Session::Session(const Platform& run_on, Arguments& given, Console& screen)
    : platform(run_on), arguments(given), console(screen) {}

void Session::start(const SettingTable& own, const std::function<void()>& before_joining) {
  own_settings = own;
  SettingTable table = general_settings(settings);
  std::erase_if(table, [&](const Setting& setting) { return find_setting(own, setting.name) != nullptr; });
  table.insert(table.end(), own.begin(), own.end());

  // A rank with a bad setting still joins, so that the others do not time out waiting for it.
  std::exception_ptr refusal;
  std::vector<std::string> warnings;
  try {
    warnings = read_settings(table, arguments);
  } catch (const InputError&) {
    refusal = std::current_exception();
  }
  if (before_joining) before_joining();
  join_ranks();
  if (refusal) std::rethrow_exception(refusal);
  console.configure(settings.display);
  for (const std::string& warning : warnings) console.warn(warning);
  agree_on_settings();
  for (const Setting& setting : own) {
    if (setting.has_any(kInputFile)) protect(setting.text().value_or(""));
  }
}

void Session::join_ranks() {
  StartUpSettings start_up;
  read_settings(start_up_settings(start_up), arguments);
  if (!start_up.single_log) throw InputError("TB_SINGLE_LOG=0: only rank 0 ever prints. Unset it");
  if (start_up.pause) {
    console.inform(
        fmt::format("Stopped for a debugger. Attach to process {0}, or run `kill -CONT {0}`", getpid()));
    if (std::raise(SIGSTOP) != 0) throw RunError("TB_PAUSE: cannot stop the process");
  }
  JoinOptions& join = start_up.join;
  join.launch = find_launch(environment_variable);
  join.job = scheduler_job(environment_variable);
  join.module_folder = platform.module_folder;
  join.version = XFERBENCH_VERSION;
  join.arguments.assign(arguments.all().begin() + 1, arguments.all().end());
  join.timeout_s = settings.run.timeout_s;
  join.interactive = settings.run.interactive;
  join.inform = [&screen = console](const std::string& message) { screen.inform(message); };
  join.outlives_lost_ranks = outlives_lost_ranks;
  std::unique_ptr<Communicator> joined = platform.join(join);
  const auto held = watchdog.hold();
  communicator = std::move(joined);
  if (outlives_lost_ranks) communicator->outlive_lost_ranks();
  console.set_muted(communicator->rank() != 0);
}

void Session::agree_on_settings() {
  Facts facts = values_of(general_settings(settings));
  std::erase_if(facts, [](const auto& fact) { return setting_has_any(fact.first, kPerRank); });
  for (auto& value : values_of(own_settings)) facts.push_back(std::move(value));
  facts.emplace_back("the version", XFERBENCH_VERSION);
  facts.emplace_back("the command", fmt::format("{}", fmt::join(arguments.words(), " ")));
  require_agreement(*communicator, facts);
  // A default that one rank was given counts as given on all, so that a limit file does the same on each.
  settings.given =
      unpack<std::set<std::string>>(communicator->decide(pack(settings.given), names_of_any_rank));
  // 32 bits are short to type, and exact in JSON readers that hold numbers as doubles.
  const std::uint64_t seed =
      settings.given.contains("XFERBENCH_SEED") ? settings.data.seed : std::random_device()();
  settings.data.seed = std::stoull(communicator->broadcast(std::to_string(seed)));
}

void Session::protect(const std::string& input_path) {
  struct stat file = {};
  if (stat(input_path.c_str(), &file) == 0 && S_ISREG(file.st_mode))
    input_files_.emplace(file.st_dev, file.st_ino);
}

std::string Session::claim_path(const std::string& given_as, const std::string& typed) {
  std::string path = with_host_name(typed);
  const auto refuse = [&](std::string_view owner) {
    throw InputError(fmt::format("{} {}: {} is that same file. Choose another name", given_as, path, owner));
  };
  struct stat file = {};
  const bool exists = (path == "-" ? fstat(STDOUT_FILENO, &file) : stat(path.c_str(), &file)) == 0;
  if (exists && input_files_.contains({file.st_dev, file.st_ino})) refuse(kInputOwner);
  for (const auto& [owner, claimed] : claimed_paths_) {
    if (is_same_file(path, claimed)) refuse(owner);
  }
  claimed_paths_.emplace_back(given_as, path);
  return path;
}

OutputFile* Session::open_output(const std::string& flag) {
  const std::vector<std::string> paths = arguments.take_all(flag);
  if (paths.size() > 1)
    throw InputError(
        fmt::format("{} is given {} times, and a run writes one such file. Keep one", flag, paths.size()));
  return open_output(flag, paths.empty() ? std::nullopt : std::optional(paths.front()));
}

OutputFile* Session::open_output(const std::string& given_as, const std::optional<std::string>& path) {
  if (!path || communicator->rank() != 0) return nullptr;
  const auto held = watchdog.hold();
  const std::string claimed = claim_path(given_as, *path);
  if (names_standard_output(claimed) && console.is_brief())
    throw InputError(
        fmt::format("--brief and {} both want standard output. Give {} a file", given_as, given_as));
  if (names_standard_output(claimed)) console.yield_standard_output();
  return &outputs_.emplace_back(claimed);
}

void Session::discover(const std::vector<std::string>& machine_files) {
  arguments.refuse_other_flags();
  for (const std::string& file : machine_files) {
    for (Machine& machine : load_machines(file)) cluster.push_back(std::move(machine));
  }
  if (!cluster.empty()) return;
  gpus = platform.load_gpus();
  Machine machine = platform.describe_machine(gpus, settings);
  if (uses_collectives && machine.gpus.size() * communicator->size() > 1) {
    collectives = platform.load_collectives(machine.vendor, settings.system.collective_library);
    machine.collective_library = collectives.info;
  }
  Cluster found = gather_cluster(machine, *communicator);
  protect_storage(found.at(communicator->rank()));
  const auto held = watchdog.hold();
  cluster = std::move(found);
}

bool Session::look_for_busy_gpus() {
  return mark_busy_gpus(cluster, [this](int gpu) { return gpus.runtime->usage(gpu); }, *communicator);
}

// An output would replace the file that a test is to read.
void Session::protect_storage(const Machine& own) {
  for (const Drive& drive : own.drives) {
    if (!drive.is_users()) continue;
    for (const auto& [owner, claimed] : claimed_paths_) {
      if (is_same_file(drive.target, claimed))
        throw InputError(
            fmt::format("{} {}: TB_STORAGE_PATHS names that same file. Choose another name", owner, claimed));
    }
    protect(drive.target);
  }
}

bool Session::on_any_rank(bool condition) const { return communicator->on_any_rank(condition); }

void refuse_extra_words(CommandWords extra, const std::string& usage) {
  if (!extra.empty())
    throw InputError(fmt::format("unexpected argument '{}'. Usage: xferbench {}", extra.front(), usage));
}

}  // namespace xferbench
