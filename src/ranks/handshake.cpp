#include "ranks/handshake.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/module_loader.hpp"
#include "ranks/wire.hpp"

namespace xferbench {
namespace {

constexpr std::string_view kProtocol = "xferbench rendezvous 4";
constexpr const char* kForeignListener =
    "another program, or another version of xferbench, is listening there";

struct ApplicationMessage {
  std::uint64_t rank = 0;
  std::string nonce;
  std::vector<std::string> digests;  // one for each claim
};

struct ReplyMessage {
  Admission admission = Admission::OtherToken;
  std::string digest;
};

void serialize(auto& archive, ApplicationMessage& message) {
  archive(message.rank, message.nonce, message.digests);
}
void serialize(auto& archive, ReplyMessage& message) { archive(message.admission, message.digest); }

// `topic` keeps a digest made for one purpose from serving another.
std::string keyed_digest(const JoinOptions& job, Admission topic, const std::string& session,
                         const std::string& claim = "") {
  std::string digest = load_hmac(job).sha256(job.token, pack(topic, session, claim));
  if (digest.empty()) throw RunError("OpenSSL could not compute an HMAC");
  return digest;
}

// The parts of a job, each with the verdict on a caller whose part differs.
std::array<std::pair<Admission, std::string>, 6> claims_of(const JoinOptions& job) {
  return {{{Admission::OtherToken, ""},
           {Admission::OtherJob, job.job_id.empty() ? job.job : job.job_id},
           {Admission::OtherUser, job.job_id.empty() ? job.user : ""},
           {Admission::OtherVersion, job.version},
           {Admission::OtherArguments, pack(job.arguments)},
           {Admission::OtherSize, std::to_string(job.ranks.value_or(0))}}};
}

}  // namespace

std::string_view explain(Admission admission) {
  switch (admission) {
    case Admission::Admitted:
      return "it was admitted";
    case Admission::OtherToken:
      return "its TB_TOKEN differs from rank 0's";
    case Admission::OtherJob:
      return "it is in another job of the scheduler or launcher than rank 0; if they belong together, give "
             "all ranks one TB_JOB_ID";
    case Admission::OtherUser:
      return "it runs as another user than rank 0; if they belong together, give all ranks one TB_JOB_ID";
    case Admission::OtherVersion:
      return "its version of xferbench differs from rank 0's";
    case Admission::OtherArguments:
      return "its arguments differ from rank 0's";
    case Admission::OtherSize:
      return "its number of ranks differs from rank 0's";
    case Admission::NoSuchRank:
      return "its rank is out of range";
    case Admission::TooLate:
      return "the run has begun without it; to have rank 0 wait longer, raise --timeout";
    case Admission::RankTaken:
      break;
  }
  return "another process has already joined with its rank, so the job ends; rank 0 shows both addresses";
}

const HmacModule& load_hmac(const JoinOptions& job) {
  try {
    return *static_cast<const HmacModule*>(load_module_symbol(job.module_folder, "hmac", kHmacEntryPoint));
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("ranks that join without MPI need the HMAC module, which cannot be loaded: {}. "
                    "Install OpenSSL's libcrypto; to build the module, its development files too",
                    error.what()));
  }
}

std::string draw_nonce() {
  std::string nonce(32, '\0');
  if (getentropy(nonce.data(), nonce.size()) != 0) throw RunError("the kernel gave no random bytes");
  return nonce;
}

std::string make_challenge() { return std::string(kProtocol) + draw_nonce(); }

std::string make_application(const std::string& challenge, const JoinOptions& job) {
  if (!challenge.starts_with(kProtocol)) throw RunError(kForeignListener);
  ApplicationMessage message{static_cast<std::uint64_t>(job.rank), draw_nonce()};
  const std::string session = pack(challenge, message.rank, message.nonce);
  for (const auto& [topic, claim] : claims_of(job))
    message.digests.push_back(keyed_digest(job, topic, session, claim));
  return pack(message);
}

Application judge_application(const std::string& challenge, const std::string& application,
                              const JoinOptions& job) {
  const auto [rank, nonce, digests] = unpack<ApplicationMessage>(application);
  const std::string session = pack(challenge, rank, nonce);
  const auto claims = claims_of(job);
  if (digests.size() != claims.size()) throw RunError("a caller's application is damaged");
  for (size_t i = 0; i < claims.size(); ++i) {
    const auto& [topic, claim] = claims[i];
    if (!load_hmac(job).equal(digests[i], keyed_digest(job, topic, session, claim))) return {rank, topic};
  }
  const bool exists = std::cmp_less(rank, job.ranks.value_or(0));
  return {rank, exists ? Admission::Admitted : Admission::NoSuchRank};
}

// A refused caller gets no digest, so it has nothing to try guessed tokens against.
std::string make_reply(const std::string& application, Admission admission, const JoinOptions& job) {
  return pack(ReplyMessage{
      admission, admission == Admission::Admitted ? keyed_digest(job, admission, application) : ""});
}

Admission read_reply(const std::string& application, const std::string& reply, const JoinOptions& job) {
  const auto [admission, digest] = unpack<ReplyMessage>(reply);
  if (admission > Admission::RankTaken) throw RunError(kForeignListener);
  if (admission != Admission::Admitted) return admission;
  return load_hmac(job).equal(digest, keyed_digest(job, admission, application)) ? admission
                                                                                 : Admission::OtherToken;
}

}  // namespace xferbench
