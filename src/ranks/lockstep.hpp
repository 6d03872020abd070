#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ranks/communicator.hpp"
#include "ranks/transport.hpp"
#include "ranks/tree_broadcast.hpp"

namespace xferbench {

// A Communicator on any transport. In each exchange every rank tells rank 0 what it is doing, so a rank
// that fails or leaves is noticed by all in the same round, with its reason.
class Lockstep final : public Communicator {
 public:
  // `wait_limit_s` limits each wait of rank 0 for the other ranks.
  Lockstep(std::unique_ptr<Transport> transport, std::optional<double> wait_limit_s);
  ~Lockstep() override;

  [[nodiscard]] int rank() const override { return transport_->rank(); }
  [[nodiscard]] int size() const override { return transport_->size(); }
  [[nodiscard]] std::vector<std::string> addresses() const override { return transport_->addresses(); }
  void outlive_lost_ranks() override;
  [[nodiscard]] bool has_lost(int rank) const override { return lost_.contains(rank); }
  void barrier() override;
  std::string exchange(const std::string& bytes, const Answerer& answer) override;
  std::string broadcast(const std::string& bytes) override { return tree_.broadcast(bytes); }
  bool abandon(const std::exception& error) noexcept override;

 private:
  enum class Step : char;

  static Step step_after(const std::exception& error);
  std::string take_step(Step step, const std::string& bytes, const Answerer& answer);
  Answers answer_step(Step step, Messages all, const Answerer& answer);
  std::optional<std::string> find_ending(Messages& all);
  [[nodiscard]] double own_wait_s() const;

  std::unique_ptr<Transport> transport_;
  double wait_limit_s_;
  TreeBroadcast tree_;
  std::exception_ptr ending_;  // why the run is over, once it is
  bool cut_off_ = false;       // the transport failed
  bool outlives_losses_ = false;
  std::set<int> lost_;
};

}  // namespace xferbench
