#pragma once

#include <exception>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace xferbench {

using Messages = std::vector<std::string>;  // by rank; that of a lost rank is empty

// What rank 0 says to the ranks at the end of an exchange.
struct Answers {
  std::string usual;               // for every rank that has none of its own
  std::map<int, std::string> own;  // by rank

  [[nodiscard]] const std::string& to(int rank) const {
    const auto found = own.find(rank);
    return found == own.end() ? usual : found->second;
  }
};

using Answerer = std::function<Answers(Messages)>;

// Control traffic between the processes of one run. Every rank makes the same calls in the same
// order. A lost rank throws RunError, and so does every later call, unless outlive_lost_ranks() applies.
//
// An exchange costs rank 0 one message from and to each rank, and any other rank one each way. Answers must
// therefore be short or meant for few ranks. Whatever grows with the ranks goes by broadcast().
class Communicator {
 public:
  virtual ~Communicator() = default;
  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  // The IP address that each rank came from. Only rank 0 of ranks that joined by sockets knows them.
  [[nodiscard]] virtual std::vector<std::string> addresses() const { return {}; }
  // From now on, the loss of a rank other than 0 ends nothing. Every rank must call it. A launcher may
  // still end the whole job.
  virtual void outlive_lost_ranks() {}
  // Only rank 0 knows, from the exchange in which it first misses that rank's message.
  [[nodiscard]] virtual bool has_lost(int /*rank*/) const { return false; }

  // Returns on all ranks as nearly at once as the transport allows.
  virtual void barrier() = 0;
  // Rank 0 calls `answer` with the bytes of all ranks, and each rank gets its answer. If `answer` throws, so
  // does this call on every rank.
  virtual std::string exchange(const std::string& bytes, const Answerer& answer) = 0;
  // Rank 0's bytes, on every rank. Long ones travel through a tree, so no rank sends more than a few copies.
  virtual std::string broadcast(const std::string& bytes) = 0;

  // The bytes of all ranks on rank 0, and an empty list on the others.
  Messages gather(const std::string& bytes);
  // What rank 0 makes of the bytes of all ranks, on every rank. It should be short.
  std::string decide(const std::string& bytes, const std::function<std::string(Messages)>& decision);
  bool on_any_rank(bool condition);
  // The bytes of all ranks, on every rank. Its cost grows with the ranks on each of them, so it is for
  // start-up, and not for each test.
  Messages all_gather(const std::string& bytes);

  // Leaves the run early. The others' next call throws an error of the same kind, "rank N: ...".
  // False if rank 0 is out of reach, so that this rank must show the error itself.
  virtual bool abandon(const std::exception& /*error*/) noexcept { return true; }
};

class SingleProcess final : public Communicator {
 public:
  [[nodiscard]] int rank() const override { return 0; }
  [[nodiscard]] int size() const override { return 1; }
  void barrier() override {}
  std::string exchange(const std::string& bytes, const Answerer& answer) override {
    return answer({bytes}).to(0);
  }
  std::string broadcast(const std::string& bytes) override { return bytes; }
};

}  // namespace xferbench
