#include "tests/gpu/transfer_rig.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/pattern_host.hpp"

namespace xferbench {
namespace {

constexpr std::uint64_t kRigGapWords = 128;

std::uint64_t stretch_for(const TaskSketch& sketch) {
  return (sketch.words / kRigGapWords + 2) * kRigGapWords;
}

Pattern source_pattern(const TaskSketch& sketch, std::uint64_t key, std::uint32_t source) {
  if (sketch.sources == 1) return {.key = key};
  return {.kind = PatternKind::Addend, .term = static_cast<std::uint8_t>(source), .key = key};
}

Pattern result_pattern(const TaskSketch& sketch, std::uint64_t key) {
  if (sketch.sources < 2)
    return {.kind = sketch.sources == 0 ? PatternKind::Ramp : PatternKind::Random, .key = key};
  return {.kind = PatternKind::Sum, .term = static_cast<std::uint8_t>(sketch.sources - 1), .key = key};
}

}  // namespace

std::string describe(const KernelShape& shape) {
  return fmt::format(
      "block {}, unroll {}, word size {}, distribution {}, wave order {}, block words {}, streaming {}/{}, "
      "wave sub_executors {}, copy only {}, staging {}, resident {}",
      shape.block_size, shape.unroll, shape.word_size, static_cast<int>(shape.distribution), shape.wave_order,
      shape.block_words, shape.streaming_loads, shape.streaming_stores, shape.by_wave, shape.copy_only,
      shape.staging_bytes, shape.resident_blocks);
}

TransferKernel transfer_kernel_of(Workbench& bench, const std::vector<TransferTask>& tasks) {
  std::vector<SubExecutor> sub_executors;
  for (std::uint32_t task = 0; task < tasks.size(); ++task) {
    for (std::uint32_t member = 0; member < tasks[task].sub_executors; ++member)
      sub_executors.push_back({task, member});
  }
  return {.tasks = bench.on_gpu(tasks),
          .outcomes = bench.on_gpu(std::vector<TaskOutcome>(tasks.size())),
          .sub_executors = bench.on_gpu(sub_executors),
          .task_count = static_cast<std::uint32_t>(tasks.size()),
          .sub_executor_count = static_cast<std::uint32_t>(sub_executors.size()),
          .patience_ticks = bench.ticks_in(60)};
}

std::vector<TaskOutcome> run_transfer(Workbench& bench, const TransferKernel& call) {
  bench.write(call.outcomes, std::vector<TaskOutcome>(call.task_count));
  bench.stream().launch(call);
  return bench.read(call.outcomes, call.task_count);
}

TransferRig::TransferRig(Workbench& bench, const std::vector<TaskSketch>& sketches, Workbench& from,
                         Workbench& to, MemoryKind kind)
    : bench_(bench), to_(to) {
  std::uint64_t source_words = kRigGapWords;
  std::uint64_t destination_words = kRigGapWords;
  for (const TaskSketch& sketch : sketches) {
    source_words += sketch.sources * stretch_for(sketch);
    destination_words += sketch.destinations * stretch_for(sketch);
  }
  std::uint32_t* sources = from.allocate(source_words, kind);
  destinations_ = to.allocate(destination_words, kind);
  WordVector source_data = words_of({.kind = PatternKind::Guard, .key = 1}, source_words);
  before_ = after_ = words_of({.kind = PatternKind::Guard, .key = 2}, destination_words);

  std::vector<TransferTask> tasks;
  std::uint64_t next_source = kRigGapWords;
  std::uint64_t next_destination = kRigGapWords;
  for (const TaskSketch& sketch : sketches) {
    const std::uint64_t key = term_key(3, static_cast<int>(tasks.size()));
    TransferTask task{.source_count = sketch.sources,
                      .destination_count = sketch.destinations,
                      .words = sketch.words,
                      .sub_executors = sketch.sub_executors,
                      .fill_first = static_cast<std::uint32_t>(key),
                      .xcc = sketch.xcc,
                      .leaves_gpu = &to != &bench || !is_gpu_memory(kind),
                      .reads_back = sketch.reads_back,
                      .leader = sketch.leader,
                      .bursts = sketch.bursts};
    std::uint64_t checksum = 0;
    for (std::uint32_t i = 0; i < sketch.sources; ++i, next_source += stretch_for(sketch)) {
      const std::span data(&source_data[next_source + sketch.offset], sketch.words);
      generate_words(source_pattern(sketch, key, i), 0, data);
      checksum += checksum_of(data);
      task.sources[i] = sources + next_source + sketch.offset;
    }
    for (std::uint32_t i = 0; i < sketch.destinations; ++i, next_destination += stretch_for(sketch)) {
      const std::uint64_t first = next_destination + sketch.offset + sketch.skew;
      generate_words(poison_for(result_pattern(sketch, key)), 0, {&before_[first], sketch.words});
      generate_words(result_pattern(sketch, key), 0, {&after_[first], sketch.words});
      task.destinations[i] = destinations_ + first;
    }
    tasks.push_back(task);
    checksums_.push_back(sketch.destinations == 0 ? checksum : 0);
  }
  from.write(sources, source_data);
  call_ = transfer_kernel_of(bench, tasks);
}

testing::AssertionResult TransferRig::works_with(const KernelShape& shape) {
  call_.shape = shape;
  to_.write(destinations_, before_);
  const std::vector<TaskOutcome> outcomes = run_transfer(bench_, call_);
  testing::AssertionResult data = same_words(to_.read(destinations_, after_.size()), after_);
  if (!data) return data << ", with " << describe(shape);
  for (size_t task = 0; task < outcomes.size(); ++task) {
    const TaskOutcome& outcome = outcomes[task];
    const std::uint64_t checksum = checksums_[task] * call_.passes;
    if (outcome.checksum() != checksum || outcome.gave_up != 0 || outcome.first_start > outcome.last_stop) {
      return testing::AssertionFailure() << fmt::format(
                 "task {}: checksum {} for {}, gave up {}, ticks {} to {}, with {}", task, outcome.checksum(),
                 checksum, outcome.gave_up, outcome.first_start, outcome.last_stop, describe(shape));
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace xferbench
