#include "ranks/lockstep.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/error.hpp"

namespace xferbench {
namespace {

constexpr double kEndlessWaitS = 1e9;
constexpr double kUsualRelayWaitS = 30;
// The other ranks wait this much longer than rank 0, which alone can say which rank is late.
constexpr double kGraceForRankZeroS = 3;

Answers no_answers(const Messages& /*all*/) { return {}; }

}  // namespace

// The last byte of each message and of each answer.
enum class Lockstep::Step : char {
  Barrier = 'b',
  Exchange = 'e',
  Finished = 'f',
  BadInput = 'i',
  Failed = 'r',
  Interrupted = 's',
};

// A rank may wait for its parent and then for its children, and must still be in time for rank 0.
Lockstep::Lockstep(std::unique_ptr<Transport> transport, std::optional<double> wait_limit_s)
    : transport_(std::move(transport)),
      wait_limit_s_(wait_limit_s.value_or(kEndlessWaitS)),
      tree_(*this, *transport_, wait_limit_s ? *wait_limit_s / 4 : kUsualRelayWaitS) {}

Lockstep::~Lockstep() {
  try {
    take_step(Step::Finished, "", no_answers);
  } catch (...) {  // NOLINT(bugprone-empty-catch): this rank has nothing left to do
  }
}

void Lockstep::outlive_lost_ranks() {
  transport_->outlive_lost_ranks();
  outlives_losses_ = true;
}

void Lockstep::barrier() {
  take_step(Step::Barrier, "", no_answers);
  transport_->align(wait_limit_s_ / 4);
}

std::string Lockstep::exchange(const std::string& bytes, const Answerer& answer) {
  return take_step(Step::Exchange, bytes, answer);
}

// After this round every rank has thrown, so there is never another.
bool Lockstep::abandon(const std::exception& error) noexcept {
  try {
    take_step(step_after(error), error.what(), no_answers);
  } catch (...) {  // NOLINT(bugprone-empty-catch): the caller has its own error
  }
  return rank() == 0 || !cut_off_;
}

Lockstep::Step Lockstep::step_after(const std::exception& error) {
  if (dynamic_cast<const InputError*>(&error) != nullptr) return Step::BadInput;
  return dynamic_cast<const Interrupted*>(&error) != nullptr ? Step::Interrupted : Step::Failed;
}

// Rank 0 may wait for a lost rank twice: in its own work, and then in the exchange.
double Lockstep::own_wait_s() const {
  if (rank() == 0) return wait_limit_s_;
  return (outlives_losses_ ? 2 : 1) * wait_limit_s_ + kGraceForRankZeroS;
}

std::string Lockstep::take_step(Step step, const std::string& bytes, const Answerer& answer) {
  if (ending_) std::rethrow_exception(ending_);
  try {
    cut_off_ = true;
    std::string reply = transport_->exchange(
        bytes + static_cast<char>(step),
        [&](Messages all) { return answer_step(step, std::move(all), answer); }, own_wait_s());
    cut_off_ = false;
    if (ending_) std::rethrow_exception(ending_);
    if (reply.empty()) throw RunError("rank 0 sent an empty answer");
    const auto outcome = static_cast<Step>(reply.back());
    reply.pop_back();
    if (outcome == Step::BadInput) throw InputError(reply);
    if (outcome == Step::Interrupted) throw Interrupted();
    if (outcome != step || outcome == Step::Failed) throw RunError(reply);
    return reply;
  } catch (...) {
    ending_ = std::current_exception();
    throw;
  }
}

// On rank 0. An error of its own is kept for take_step(), once the others have been told.
Answers Lockstep::answer_step(Step step, Messages all, const Answerer& answer) {
  try {
    if (std::optional<std::string> ending = find_ending(all)) return {*std::move(ending)};
    Answers answers = answer(std::move(all));
    answers.usual += static_cast<char>(step);
    for (auto& [rank, bytes] : answers.own) bytes += static_cast<char>(step);
    return answers;
  } catch (const std::exception& error) {
    ending_ = std::current_exception();
    return {fmt::format("rank 0: {}{}", error.what(), static_cast<char>(step_after(error)))};
  }
}

// Takes the steps off the messages. If the run cannot go on, returns the answer that says why.
std::optional<std::string> Lockstep::find_ending(Messages& all) {
  const auto ending = [](Step kind, const std::string& reason) { return reason + static_cast<char>(kind); };
  const auto own = static_cast<Step>(all.front().back());
  std::optional<std::string> out_of_step;  // reported only if no rank gives an error
  for (int other = 0; other < std::ssize(all); ++other) {
    std::string& message = all[other];
    if (message.empty()) {
      if (!outlives_losses_) return ending(Step::Failed, fmt::format("rank {} sent an empty message", other));
      lost_.insert(other);
      continue;
    }
    const auto theirs = static_cast<Step>(message.back());
    message.pop_back();
    if (theirs == Step::BadInput || theirs == Step::Failed || theirs == Step::Interrupted)
      return ending(theirs, fmt::format("rank {}: {}", other, message));
    if (theirs == own || out_of_step) continue;
    out_of_step = ending(Step::Failed,
                         theirs == Step::Finished || own == Step::Finished
                             ? fmt::format("rank {} left the run early", theirs == Step::Finished ? other : 0)
                             : fmt::format("rank {} is out of step with rank 0", other));
  }
  return out_of_step;
}

}  // namespace xferbench
