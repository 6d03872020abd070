#pragma once

#include "base/error.hpp"

namespace xferbench {

// A call of NCCL or RCCL returned an error.
class CollectiveLibraryError : public RunError {
 public:
  using RunError::RunError;
};

// A rank waited in vain for the library, and not for work of our own.
class CollectiveLibraryStall : public StallError {
 public:
  CollectiveLibraryStall() : StallError("the collective library did not finish") {}
};

}  // namespace xferbench
