#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ranks/hmac_module.hpp"
#include "ranks/join.hpp"

// What a caller and rank 0 say to each other before the caller is one of the ranks:
//
//   rank 0: challenge    a random number
//   caller: application  its rank, a random number of its own, and digests of its job
//   rank 0: reply        a verdict and, if that is Admitted, a digest
//
// Every digest is an HMAC keyed with TB_TOKEN that covers both random numbers, so the token never
// travels, a recorded answer is useless, and each side proves itself to the other.

namespace xferbench {

inline constexpr std::uint64_t kMaxHandshakeBytes = 512;

enum class Admission : std::uint8_t {
  Admitted,
  OtherToken,
  OtherJob,
  OtherUser,
  OtherVersion,
  OtherArguments,
  OtherSize,
  NoSuchRank,
  TooLate,
  RankTaken,
};

// Why a caller was refused: "its arguments differ from rank 0's".
std::string_view explain(Admission admission);

struct Application {
  std::uint64_t rank = 0;
  Admission admission = Admission::OtherToken;  // never TooLate or RankTaken, which only rank 0 can know
};

// Throws InputError if the module or OpenSSL is missing.
const HmacModule& load_hmac(const JoinOptions& job);

std::string draw_nonce();  // random bytes, too many to guess

// The functions that take the other side's bytes throw RunError if those are malformed.
std::string make_challenge();
std::string make_application(const std::string& challenge, const JoinOptions& job);
Application judge_application(const std::string& challenge, const std::string& application,
                              const JoinOptions& job);
std::string make_reply(const std::string& application, Admission admission, const JoinOptions& job);
Admission read_reply(const std::string& application, const std::string& reply, const JoinOptions& job);

}  // namespace xferbench
