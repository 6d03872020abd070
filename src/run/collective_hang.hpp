#pragma once

#include <functional>

#include "model/test_result.hpp"
#include "ranks/communicator.hpp"
#include "run/executors/collective/collective_group.hpp"

namespace xferbench {

// Calls `measure`. If the test is a collective that hangs, or whose library fails, all ranks abort their
// communicator, and rank 0's stalls become one failure that says who did not arrive.
void measure_and_end_hangs(const std::function<void()>& measure, const TestSpec& test,
                           CollectiveGroups& groups, Communicator& communicator, const Cluster& cluster);

}  // namespace xferbench
