#pragma once

#include <poll.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/deadline.hpp"
#include "base/file_descriptor.hpp"
#include "ranks/endpoint.hpp"

namespace xferbench {

// A TCP connection that carries whole messages, each with its length in front.
// A connection that ends, or breaks a limit, throws RunError with the cause alone.
class Link {
 public:
  explicit Link(FileDescriptor socket);
  // Starts to connect. A refusal shows in a later call.
  static Link dial(const Endpoint& endpoint);

  // Queues a message. Links may share one, so that a long one is not copied for each.
  void send(std::shared_ptr<const std::string> message);
  void send(std::string message) { send(std::make_shared<const std::string>(std::move(message))); }
  // Writes what the socket takes. True once all has gone.
  bool flush();
  // Reads what has come, and returns the next message once it is whole.
  std::optional<std::string> receive(std::uint64_t max_bytes);
  // Writes and reads until the next message is whole. No other call blocks. Empty at the deadline.
  std::optional<std::string> await_message(std::uint64_t max_bytes, Deadline deadline);
  // For a link on which nothing is due: throws if the other end has gone.
  void require_open() const;

  [[nodiscard]] Endpoint local_endpoint() const;

  // What to wait for. The end of the connection is always part of it.
  [[nodiscard]] pollfd interest(bool reading) const;

 private:
  bool fill(std::string& bytes, std::uint64_t wanted);
  void limit_silence(bool limited);

  FileDescriptor socket_;
  std::deque<std::shared_ptr<const std::string>> outgoing_;
  size_t sent_ = 0;  // of the first of them
  std::string header_;
  std::string body_;
  bool silence_is_limited_ = false;
};

// Says which of many links have news, in a time that does not depend on the number of the others.
class LinkWatch {
 public:
  LinkWatch();

  // The link is watched until it is closed.
  void add(int id, const Link& link);
  [[nodiscard]] pollfd interest() const { return {.fd = epoll_.get(), .events = POLLIN}; }
  // Some of the links on which bytes, room for bytes or the end have come since they were last returned.
  std::vector<int> take_news();

 private:
  FileDescriptor epoll_;
};

class Listener {
 public:
  // Port 0 takes any that is free. Throws InputError.
  explicit Listener(const Endpoint& endpoint);

  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }
  [[nodiscard]] pollfd interest() const { return {.fd = socket_.get(), .events = POLLIN}; }
  // Empty if nobody is waiting, or no descriptor is free.
  std::optional<Link> accept(Endpoint& caller);

 private:
  FileDescriptor socket_;
  Endpoint endpoint_;
};

// Sleeps until one of the events, a signal or the deadline.
void wait_for_sockets(std::span<pollfd> interests, Deadline deadline);

}  // namespace xferbench
