#pragma once

#include <cstddef>
#include <map>
#include <span>

#include "model/collective.hpp"
#include "tests/doubles/emulated_launch.hpp"

namespace xferbench {

// One member's arguments of one call.
struct MemberArguments {
  CollectiveKind kind = CollectiveKind::AllReduce;
  size_t count = 0;
  const float* input = nullptr;
  float* output = nullptr;
  std::map<int, const float*> sends;  // of an all-to-all, by peer
  std::map<int, float*> receives;
  bool corrupts = false;
};

// A member whose stream has reached the call.
struct ArrivedMember {
  const MemberArguments* arguments = nullptr;
  EmulatedLaunch* launch = nullptr;
};

// Moves the data of one call with the faults of the parts that it crosses, and advances every member's
// clock. Throws RunError if the members disagree, or a part is dead.
void emulate_exchange(std::span<const ArrivedMember> members);

}  // namespace xferbench
