#include "run/test_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "base/error.hpp"
#include "plan/counts.hpp"
#include "run/cache_uses.hpp"

namespace xferbench {
namespace {

std::string moment_of(std::int64_t iteration) {
  return iteration < 0 ? "warm-up" : fmt::format("iteration {}", iteration + 1);
}

// Pinning needs a GPU, and starting one that the test does not use would take long.
int gpu_to_pin_through(const Layout& layout, int rank, const Machine& machine) {
  for (const BufferRequest& buffer : layout.buffers) {
    if (buffer.memory.rank == rank && indexed_by_gpu(buffer.memory.kind)) return buffer.memory.index;
  }
  std::vector<Executor> executors;
  for (const WorkItem& item : layout.assignment.items) {
    if (const auto* work = std::get_if<Work>(&item)) executors.push_back(work->executor);
    if (const auto* half = std::get_if<PingPongHalf>(&item)) executors.push_back(half->executor);
    if (const auto* work = std::get_if<ProbeWork>(&item))
      std::ranges::copy(executors_of(work->probe), std::back_inserter(executors));
  }
  for (const Executor& executor : executors) {
    if (executor.rank == rank && runs_on_gpu(executor.kind)) return executor.index;
  }
  const auto idle = std::ranges::find(machine.gpus, false, &Gpu::busy);
  return idle == machine.gpus.end() ? 0 : static_cast<int>(idle - machine.gpus.begin());
}

}  // namespace

TestRun::TestRun(EngineResources& resources, const TestSpec& test, const Settings& settings)
    : resources_(resources),
      test_(test),
      settings_(settings),
      phases_(resources.communicator, test_, resources.hooks.interrupted),
      layout_(lay_out(test, settings, resources.cluster, resources.rank)),
      buffers_({resources.machine, resources.rank, settings_, resources.runtime, resources.workspaces}) {
  if (settings.run.inject != Fault::None)
    faulty_ = with_injected_fault(layout_, test, settings, resources.cluster);
  resources.workspaces.begin_test(settings.run.timeout_s);
}

void TestRun::measure(TestResult& result) {
  allocate(result);
  steps_.begin(Step::Fill);
  fill();
  steps_.begin(Step::ChooseCount);
  for (const bool with_storage : {false, true}) {
    if (has_open_counts(test_, with_storage)) choose_counts(result, with_storage);
  }
  steps_.begin(Step::GetReady);
  prepare_jobs(jobs_, layout_.assignment);
  if (faulty_) prepare_jobs(faulty_jobs_, *faulty_);
  pause("Buffers are ready. Press Enter to start");

  steps_.begin(Step::WarmUp);
  for (std::int64_t number = -settings_.run.warmups; number < 0; ++number) {
    run_iteration({.number = number}, jobs_for(number));
    if (phases_.interrupted()) throw Interrupted();
  }
  SampleLog log;
  run_timed_iterations(log);

  pause("The transfers have run. Press Enter to check their data");
  if (settings_.data.always_validate >= 0) {
    check_iteration(std::ssize(log.wall_samples_ms) - 1);
    if (settings_.data.validate_source)
      phases_.step([&] { fail_if_any(validator_->check_sources("after the test")); });
    if (settings_.display.verbose || settings_.run.interactive)
      inform("Every destination and guard is right: PASS");
  }
  if (settings_.display.verbose) inform(steps_.text());
  log.close(settings_);
  phases_.collect([&] { return std::move(log); },
                  [&](std::vector<SampleLog> logs) { merge_logs(std::move(logs), result); });
}

void TestRun::allocate(TestResult& result) {
  phases_.collect(
      [&] {
        return buffers_.allocate(resources_.pool, layout_.buffers,
                                 gpu_to_pin_through(layout_, resources_.rank, resources_.machine));
      },
      [&](std::vector<std::set<std::string>> by_rank) {
        std::set<std::string> caveats;
        for (std::set<std::string>& own : by_rank) caveats.merge(own);
        result.warnings.assign(caveats.begin(), caveats.end());
      });
  if (resources_.communicator.size() > 1) exchange_handles();

  cache_uses_ = cache_uses_of(layout_.assignment, buffers_);
  // A test with storage is never divided among the ranks, so all of them take this step or none.
  const auto has_storage = [](const auto& entry) { return touches_storage(entry.second.route); };
  if (settings_.data.always_validate >= 0 && std::ranges::any_of(entries_of<Transfer>(test_), has_storage))
    phases_.step([&] { expect_users_data(buffers_, layout_.expectations, layout_.patterns); });
  validator_.emplace(
      buffers_, layout_.expectations, layout_.patterns,
      [this](size_t transfer) { return entry_label(test_, transfer, resources_.cluster); },
      [this] { return data_left_out(layout_, test_, resources_.cluster); });
  if (settings_.display.verbose || settings_.run.interactive) inform(list_buffers(test_, layout_, buffers_));
  if (settings_.data.dump_lines > 0) inform(dump_compressible_lines(layout_, settings_.data.dump_lines));
}

// An owner sends each importer its handles in the order of their buffers, which is the same on both.
void TestRun::exchange_handles() {
  const auto received = phases_.deliver([&] {
    std::map<int, std::vector<std::string>> by_importer;
    for (const auto& [buffer, handle] : buffers_.export_handles()) {
      for (const int importer : layout_.importers.at(buffer)) by_importer[importer].push_back(handle);
    }
    return by_importer;
  });
  std::map<int, std::vector<size_t>> imported;  // by owner
  for (const auto& [buffer, importers] : layout_.importers) {
    if (importers.contains(resources_.rank)) imported[buffers_.at(buffer).memory.rank].push_back(buffer);
  }
  for (const auto& [owner, handles] : received) {
    const std::vector<size_t>& buffers = imported[owner];
    if (handles.size() != buffers.size()) throw RunError("the ranks disagree on the buffers that they share");
    for (size_t i = 0; i < buffers.size(); ++i) buffers_.add_handles({{buffers[i], handles[i]}});
  }
}

// The checksum of a transfer that only reads goes to the rank that executes it.
void TestRun::fill() {
  const bool needs_checksums = std::ranges::any_of(layout_.expectations, &Expectation::checksummed);
  for (const auto& [owner, checksums] : phases_.deliver([&] {
         validator_->fill_sources_and_guards();
         if (settings_.data.always_validate >= 0 && (settings_.data.validate_source || needs_checksums)) {
           fail_if_any(validator_->check_sources("once filled"));
         }
         std::map<int, std::map<size_t, std::uint64_t>> by_reader;
         for (const auto& [transfer, checksum] : validator_->checksums())
           by_reader[entry_at<Transfer>(test_, transfer).route.executor.rank][transfer] = checksum;
         return by_reader;
       })) {
    for (const auto& [transfer, checksum] : checksums)
      expected_checksums_[transfer] += checksum * settings_.run.subiterations;
  }
}

void TestRun::prepare_jobs(std::unique_ptr<JobSet>& jobs, const Assignment& assignment) {
  // Jobs that are replaced have ended their last iteration, so they are idle.
  jobs = std::make_unique<JobSet>(resources_.unused_cores);
  jobs->prepare(assignment,
                {resources_.cluster, resources_.rank, settings_, resources_.runtime, buffers_, jobs->cores(),
                 resources_.awake_threads, resources_.workspaces, resources_.collectives},
                phases_);
  resources_.awake_threads.end_idle();
}

// The last iteration is left unchecked, for the caller.
void TestRun::run_timed_iterations(SampleLog& log) {
  const int wanted = settings_.run.iterations;
  const int validation = settings_.data.always_validate;
  const int passes = count_of<Transfer>(test_) > 0 ? settings_.run.subiterations : 1;
  const Clock::time_point began = Clock::now();
  bool enough = false;
  for (std::int64_t number = 0;; ++number) {
    const bool last = enough || number + 1 == wanted;
    const bool poisoned = validation > 0 || (validation == 0 && (number == 0 || last));
    const double wall_ms = run_iteration({number, true, poisoned}, jobs_for(number)).wall_ms;
    log.add(outcomes_, test_, settings_);
    log.wall_samples_ms.push_back(wall_ms / passes);
    const bool time_is_up =
        wanted < 0 && on_slowest_rank(ms_between(began, Clock::now())) >= -1000.0 * wanted;
    enough = last || time_is_up || (wanted == 0 && phases_.interrupted());
    // An end that was not known beforehand may take one more iteration, or old data would pass the check.
    if (enough && (poisoned || validation < 0)) return;
    if (validation > 0) check_iteration(number);
    if (wanted != 0 && phases_.interrupted()) throw Interrupted();
  }
}

TestRun::Timing TestRun::run_iteration(const Iteration& iteration, JobSet& jobs) {
  const double timeout_s = settings_.run.timeout_s;
  const auto begin = [&](Step step) {
    if (iteration.number >= 0) steps_.begin(step);
  };
  phases_.step([&] {
    begin(Step::Poison);
    if (iteration.poisoned) validator_->poison_destinations();
    begin(Step::GetReady);
    validator_->clear_flags();
    jobs.reset();
    begin(Step::Caches);
    if (iteration.cold_start) buffers_.prepare_caches(cache_uses_, iteration.poisoned);
  });
  begin(Step::GetReady);
  phases_.step([&] { jobs.arm(timeout_s); });
  resources_.communicator.barrier();  // unlike a phase, it ends on all ranks at once
  begin(Step::Run);
  Timing own;
  phases_.step([&] {
    outcomes_ = {};
    own.wall_ms = jobs.run(timeout_s, outcomes_);
    fail_if_any(check_completion(outcomes_, test_, resources_.cluster, moment_of(iteration.number)));
    for (const ExecutorOutcome& executor : outcomes_.executors)
      own.longest_executor_ms = std::max(own.longest_executor_ms, executor.ms);
  });
  return own;
}

// Each rank reports a duration by its own clock; moments of different hosts are never compared.
double TestRun::on_slowest_rank(double own_ms) {
  return phases_.largest([&] { return own_ms; });
}

void TestRun::check_iteration(std::int64_t number) {
  steps_.begin(Step::Check);
  const std::string moment = moment_of(number);
  try {
    phases_.step([&] {
      std::vector<Failure> failures = validator_->check_destinations(moment);
      const std::vector<Failure> reads =
          check_checksums(outcomes_, expected_checksums_, test_, resources_.cluster, moment);
      failures.insert(failures.end(), reads.begin(), reads.end());
      fail_if_any(std::move(failures));
    });
  } catch (TestFailed& failed) {
    // A damaged source would be the cause, and may lie on another rank.
    phases_.collect([&] { return validator_->check_sources(moment); },
                    [&](const std::vector<std::vector<Failure>>& by_rank) {
                      std::vector<Failure> causes;
                      for (const std::vector<Failure>& own : by_rank)
                        causes.insert(causes.end(), own.begin(), own.end());
                      failed.failures.insert(failed.failures.begin(), causes.begin(), causes.end());
                    });
    throw;
  }
}

void TestRun::inform(const std::string& text) const {
  if (resources_.hooks.inform && !text.empty()) resources_.hooks.inform(text);
}

void TestRun::pause(const std::string& prompt) {
  if (!settings_.run.interactive) return;
  phases_.step([&] {
    if (resources_.rank == 0 && resources_.hooks.pause) resources_.hooks.pause(prompt);
  });
}

bool TestRun::stop_work() noexcept {
  constexpr double kLongestDrainS = 10;
  const Deadline deadline = deadline_after(kLongestDrainS);
  for (JobSet* jobs : {jobs_.get(), faulty_jobs_.get()}) {
    if (jobs != nullptr) jobs->cancel();
  }
  return (!jobs_ || jobs_->drain(deadline)) && (!faulty_jobs_ || faulty_jobs_->drain(deadline)) &&
         resources_.workspaces.drain(deadline);
}

}  // namespace xferbench
