#include "ranks/communicator.hpp"

#include <algorithm>
#include <utility>

#include "ranks/wire.hpp"

namespace xferbench {

Messages Communicator::gather(const std::string& bytes) {
  Messages gathered;
  exchange(bytes, [&](Messages all) {
    gathered = std::move(all);
    return Answers();
  });
  return gathered;
}

std::string Communicator::decide(const std::string& bytes,
                                 const std::function<std::string(Messages)>& decision) {
  return exchange(bytes, [&](Messages all) { return Answers{decision(std::move(all))}; });
}

bool Communicator::on_any_rank(bool condition) {
  const std::string yes = "y";
  return decide(condition ? yes : "", [&](const Messages& all) { return std::ranges::max(all); }) == yes;
}

Messages Communicator::all_gather(const std::string& bytes) {
  return unpack<Messages>(broadcast(pack(gather(bytes))));
}

}  // namespace xferbench
