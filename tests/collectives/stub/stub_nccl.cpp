// A library with NCCL's names, for the tests of loading. Only its version can be asked for.

#include <cstdlib>
#include <string>

#define XFERBENCH_STUB(name) \
  extern "C" [[gnu::visibility("default")]] void name() { std::abort(); }

// NOLINTBEGIN(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] int ncclGetVersion(int* code) {
  const char* wanted = std::getenv("STUB_NCCL_VERSION");
  *code = wanted != nullptr ? std::stoi(wanted) : 22803;
  return 0;
}

XFERBENCH_STUB(ncclGetErrorString)
XFERBENCH_STUB(ncclGetUniqueId)
XFERBENCH_STUB(ncclCommInitRank)
XFERBENCH_STUB(ncclCommAbort)
XFERBENCH_STUB(ncclCommGetAsyncError)
XFERBENCH_STUB(ncclGroupStart)
XFERBENCH_STUB(ncclGroupEnd)
XFERBENCH_STUB(ncclAllReduce)
XFERBENCH_STUB(ncclReduceScatter)
XFERBENCH_STUB(ncclAllGather)
XFERBENCH_STUB(ncclBroadcast)
XFERBENCH_STUB(ncclSend)
XFERBENCH_STUB(ncclRecv)
// NOLINTEND(readability-identifier-naming)
