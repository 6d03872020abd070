#pragma once

#include <array>
#include <cstddef>

// The part of NCCL's C interface that we call, declared here so that the build needs no NCCL. RCCL exports
// the same names. Every signature and value has been the same in both since NCCL 2.7.

namespace xferbench {

struct NcclComm;  // one member's end of a communicator

struct NcclId {
  std::array<char, 128> bytes{};
};

using NcclResult = int;

inline constexpr NcclResult kNcclSuccess = 0;
inline constexpr NcclResult kNcclInProgress = 7;  // only under NCCL_COMM_BLOCKING=0
inline constexpr int kNcclFloat32 = 7;
inline constexpr int kNcclSum = 0;

// A stream is the vendor's own handle.
struct NcclApi {
  NcclResult (*get_version)(int* code) = nullptr;
  const char* (*get_error_string)(NcclResult result) = nullptr;
  const char* (*get_last_error)(NcclComm* comm) = nullptr;  // null before NCCL 2.13
  NcclResult (*get_unique_id)(NcclId* id) = nullptr;
  NcclResult (*comm_init_rank)(NcclComm** comm, int members, NcclId id, int member) = nullptr;
  NcclResult (*comm_abort)(NcclComm* comm) = nullptr;
  NcclResult (*comm_get_async_error)(NcclComm* comm, NcclResult* error) = nullptr;
  NcclResult (*group_start)() = nullptr;
  NcclResult (*group_end)() = nullptr;
  NcclResult (*all_reduce)(const void* input, void* output, size_t count, int type, int operation,
                           NcclComm* comm, void* stream) = nullptr;
  NcclResult (*reduce_scatter)(const void* input, void* output, size_t count, int type, int operation,
                               NcclComm* comm, void* stream) = nullptr;
  NcclResult (*all_gather)(const void* input, void* output, size_t count, int type, NcclComm* comm,
                           void* stream) = nullptr;
  NcclResult (*broadcast)(const void* input, void* output, size_t count, int type, int root, NcclComm* comm,
                          void* stream) = nullptr;
  NcclResult (*send)(const void* input, size_t count, int type, int peer, NcclComm* comm,
                     void* stream) = nullptr;
  NcclResult (*recv)(void* output, size_t count, int type, int peer, NcclComm* comm, void* stream) = nullptr;
};

}  // namespace xferbench
