#pragma once

#include <set>
#include <string>
#include <utility>

#include "assess/links/link.hpp"

namespace xferbench {

// Looks for two usable links of one kind, which can be held against each other.
class SiblingSearch {
 public:
  void add(const SurveyLink& link) {
    if (link.unusable.empty() && !link.kind.empty() && !kinds_.emplace(link.type, link.kind).second)
      found_ = true;
  }
  [[nodiscard]] bool found() const { return found_; }

 private:
  std::set<std::pair<LinkClass, std::string>> kinds_;
  bool found_ = false;
};

}  // namespace xferbench
