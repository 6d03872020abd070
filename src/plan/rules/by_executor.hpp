#pragma once

#include <map>
#include <memory_resource>

#include "model/location.hpp"

namespace xferbench {

// A value for each executor of a test, in their order. The values lie together in memory, and adding them in
// that order takes constant time for each, so a test over thousands of hosts costs no more for each host.
template <class Value>
class ByExecutor {
 public:
  Value& operator[](const Executor& executor) { return values_.try_emplace(values_.end(), executor)->second; }

  [[nodiscard]] auto begin() const { return values_.begin(); }
  [[nodiscard]] auto end() const { return values_.end(); }

 private:
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::map<Executor, Value> values_{&arena_};
};

}  // namespace xferbench
