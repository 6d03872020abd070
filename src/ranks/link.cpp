#include "ranks/link.hpp"

#include <endian.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include "base/error.hpp"

namespace xferbench {
namespace {

constexpr int kSocketFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;
constexpr const char* kClosed = "the connection was closed";

void check_socket_call(int status, const char* call) {
  if (status < 0) throw RunError(fmt::format("{} failed: {}", call, std::strerror(errno)));
}

FileDescriptor open_socket() {
  FileDescriptor socket(::socket(AF_INET, SOCK_STREAM | kSocketFlags, 0));
  check_socket_call(socket.get(), "socket");
  return socket;
}

void set_socket_option(const FileDescriptor& socket, int level, int name, int value) {
  check_socket_call(setsockopt(socket.get(), level, name, &value, sizeof value), "setsockopt");
}

sockaddr_in socket_address(const Endpoint& endpoint) {
  return {.sin_family = AF_INET, .sin_port = htons(endpoint.port), .sin_addr = {htonl(endpoint.address)}};
}

Endpoint endpoint_in(const sockaddr_in& address) {
  return {ntohl(address.sin_addr.s_addr), ntohs(address.sin_port)};
}

Endpoint local_endpoint_of(const FileDescriptor& socket) {
  sockaddr_in address{};
  socklen_t length = sizeof address;
  check_socket_call(getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &length), "getsockname");
  return endpoint_in(address);
}

// Empty if the call would have blocked.
std::optional<size_t> bytes_moved(ssize_t result) {
  if (result > 0) return static_cast<size_t>(result);
  if (result == 0 || errno == ECONNRESET || errno == EPIPE) throw RunError(kClosed);
  if (errno == EAGAIN || errno == EINTR) return std::nullopt;
  throw RunError(std::strerror(errno));
}

}  // namespace

Link::Link(FileDescriptor socket) : socket_(std::move(socket)) {
  set_socket_option(socket_, IPPROTO_TCP, TCP_NODELAY, 1);
  // A host that loses power or its cable closes nothing. These notice it in 15 s.
  set_socket_option(socket_, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_socket_option(socket_, IPPROTO_TCP, TCP_KEEPIDLE, 5);
  set_socket_option(socket_, IPPROTO_TCP, TCP_KEEPINTVL, 2);
  set_socket_option(socket_, IPPROTO_TCP, TCP_KEEPCNT, 5);
}

Link Link::dial(const Endpoint& endpoint) {
  Link link(open_socket());
  const sockaddr_in address = socket_address(endpoint);
  if (connect(link.socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 &&
      errno != EINPROGRESS) {
    throw RunError(std::strerror(errno));
  }
  return link;
}

// Keep-alive probes pause while bytes are unacknowledged, and the kernel would send those again for a quarter
// of an hour. A long message is exempt, since it may rightly wait for a busy process to read it.
void Link::limit_silence(bool limited) {
  constexpr int kLongestSilenceMs = 15'000;
  if (std::exchange(silence_is_limited_, limited) != limited)
    set_socket_option(socket_, IPPROTO_TCP, TCP_USER_TIMEOUT, limited ? kLongestSilenceMs : 0);
}

void Link::send(std::shared_ptr<const std::string> message) {
  constexpr size_t kFitsAnySocketBuffer = 4096;
  limit_silence(outgoing_.empty() && message->size() <= kFitsAnySocketBuffer);
  const std::uint64_t length = htole64(message->size());
  outgoing_.push_back(
      std::make_shared<const std::string>(reinterpret_cast<const char*>(&length), sizeof length));
  if (!message->empty()) outgoing_.push_back(std::move(message));
}

bool Link::flush() {
  while (!outgoing_.empty()) {
    const std::string& bytes = *outgoing_.front();
    const int flags = MSG_NOSIGNAL | (outgoing_.size() > 1 ? MSG_MORE : 0);
    const auto count = bytes_moved(::send(socket_.get(), bytes.data() + sent_, bytes.size() - sent_, flags));
    if (!count) return false;
    sent_ += *count;
    if (sent_ < bytes.size()) continue;
    outgoing_.pop_front();
    sent_ = 0;
  }
  return true;
}

// Memory grows with what has arrived, not with what was announced.
bool Link::fill(std::string& bytes, std::uint64_t wanted) {
  while (bytes.size() < wanted) {
    char block[1 << 16];
    const auto count = bytes_moved(
        recv(socket_.get(), block, std::min<std::uint64_t>(sizeof block, wanted - bytes.size()), 0));
    if (!count) return false;
    bytes.append(block, *count);
  }
  return true;
}

std::optional<std::string> Link::receive(std::uint64_t max_bytes) {
  std::uint64_t length = 0;
  if (!fill(header_, sizeof length)) return std::nullopt;
  std::memcpy(&length, header_.data(), sizeof length);
  length = le64toh(length);
  if (length > max_bytes) {
    throw RunError(fmt::format("it announced a message of {} bytes, and the limit is {}", length, max_bytes));
  }
  if (!fill(body_, length)) return std::nullopt;
  header_.clear();
  return std::exchange(body_, {});
}

std::optional<std::string> Link::await_message(std::uint64_t max_bytes, Deadline deadline) {
  for (;;) {
    flush();
    std::optional<std::string> message = receive(max_bytes);
    if (message || Clock::now() >= deadline) return message;
    pollfd wanted = interest(true);
    wait_for_sockets({&wanted, 1}, deadline);
  }
}

void Link::require_open() const {
  pollfd state{.fd = socket_.get(), .events = POLLRDHUP};
  if (poll(&state, 1, 0) > 0) throw RunError(kClosed);
}

Endpoint Link::local_endpoint() const { return local_endpoint_of(socket_); }

pollfd Link::interest(bool reading) const {
  const int events = POLLRDHUP | (reading ? POLLIN : 0) | (outgoing_.empty() ? 0 : POLLOUT);
  return {.fd = socket_.get(), .events = static_cast<short>(events)};
}

LinkWatch::LinkWatch() : epoll_(epoll_create1(EPOLL_CLOEXEC)) {
  check_socket_call(epoll_.get(), "epoll_create1");
}

void LinkWatch::add(int id, const Link& link) {
  epoll_event event{.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET,
                    .data = {.u32 = static_cast<std::uint32_t>(id)}};
  check_socket_call(epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, link.interest(true).fd, &event), "epoll_ctl");
}

std::vector<int> LinkWatch::take_news() {
  std::array<epoll_event, 256> events{};
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), 0);
  if (errno != EINTR) check_socket_call(count, "epoll_wait");
  std::vector<int> ids(std::max(count, 0));
  for (size_t i = 0; i < ids.size(); ++i) ids[i] = static_cast<int>(events[i].data.u32);
  return ids;
}

Listener::Listener(const Endpoint& endpoint) : socket_(open_socket()) {
  set_socket_option(socket_, SOL_SOCKET, SO_REUSEADDR, 1);  // the last run's connections may linger
  const sockaddr_in address = socket_address(endpoint);
  if (bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(socket_.get(), SOMAXCONN) != 0) {
    const int cause = errno;
    const char* cure =
        cause == EADDRNOTAVAIL
            ? "set TB_MASTER_ADDR or TB_MASTER_IFACE to this host's, or TB_RANK if this is not rank 0"
            : "choose another TB_MASTER_PORT, or set TB_RANK if this is not rank 0";
    throw InputError(
        fmt::format("rank 0 cannot listen on {} ({}); {}", to_text(endpoint), std::strerror(cause), cure));
  }
  endpoint_ = local_endpoint_of(socket_);
}

std::optional<Link> Listener::accept(Endpoint& caller) {
  sockaddr_in address{};
  socklen_t length = sizeof address;
  FileDescriptor socket(accept4(socket_.get(), reinterpret_cast<sockaddr*>(&address), &length, kSocketFlags));
  if (!socket) return std::nullopt;
  caller = endpoint_in(address);
  return Link(std::move(socket));
}

void wait_for_sockets(std::span<pollfd> interests, Deadline deadline) {
  constexpr double kLongestSleepMs = 60'000;
  const double ms = std::clamp(ms_between(Clock::now(), deadline) + 1, 0.0, kLongestSleepMs);
  const int status = poll(interests.data(), interests.size(), static_cast<int>(ms));
  if (errno != EINTR) check_socket_call(status, "poll");
}

}  // namespace xferbench
