#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ranks/link.hpp"

// One step of a broadcast's tree, over sockets. The parent listens only for as long as the step lasts.
//
// It draws two secrets, which reach its children through rank 0, over connections whose ends have proved
// themselves. A child shows the first, and the parent answers with the second. So no stranger is given the
// bytes, and no stranger's bytes are taken.

namespace xferbench {

class SocketRelay {
 public:
  // Listens on a free port of that address. Throws InputError or RunError.
  explicit SocketRelay(std::uint32_t address);

  // For fetch_from_relay().
  [[nodiscard]] std::string invitation() const;
  // Returns when that many children have been served, or are not expected any more.
  void serve(const std::string& bytes, size_t children, double wait_s);

 private:
  Listener listener_;
  std::string childs_secret_;
  std::string parents_secret_;
};

// Empty if the parent is out of reach, has nothing, or does not prove itself.
std::optional<std::string> fetch_from_relay(const std::string& invitation, double wait_s);

}  // namespace xferbench
