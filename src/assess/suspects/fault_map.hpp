#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "assess/links/link_health.hpp"
#include "assess/suspects/part_use.hpp"

// Which parts the judged links clear, and which they accuse.

namespace xferbench {

enum class Defect : std::uint8_t { Dead, Corrupt, Flawed, Slow };  // the worst first

// What the links that test one direction of a part have shown of it.
struct UseRecord {
  bool measured = false;  // data crossed it unharmed
  bool passed = false;    // on a link that passed
  bool keeps_up = false;  // on a link that was about as fast as its siblings
  double gbps = 0;        // it can do at least this
  double share = 0;       // and at least this part of what is usual

  double loopback_gbps = 0;  // of a NIC: what it gave when it sent to itself with host memory
  double far_end_gbps = 0;   // of a NIC: what it gave with host memory while the other end used a GPU's

  std::optional<size_t> symptom;  // set if it is accused
  Defect defect = Defect::Slow;
  bool proven = false;  // nothing else could explain that symptom
  int isolations = 0;   // the failing links on which all else has passed elsewhere
};

// Something that is wrong, and that one of its candidates explains.
struct Symptom {
  std::vector<PartUse> candidates;
  size_t link = 0;  // that shows it
  Defect defect = Defect::Slow;
  bool only_this_path = false;  // every candidate is sound on other links
};

// Data that went from one PCIe device to another, and so need not have crossed the uplink of their switch.
struct PeerTraffic {
  PartUse one;
  PartUse other;
  double gbps = 0;          // 0 if it broke
  bool skips_port = false;  // of a NIC whose other links cross it
};

// It is empty if no link fails.
struct FaultMap {
  std::map<PartUse, UseRecord> uses;
  std::vector<Symptom> symptoms;
  std::multimap<int, PeerTraffic> peer_traffic;  // by rank; only that of accused devices
  std::map<size_t, size_t> symptom_of_link;      // for each link that fails or is explained

  [[nodiscard]] UseRecord record_of(const PartUse& use) const {
    const auto found = uses.find(use);
    return found != uses.end() ? found->second : UseRecord();
  }
};

// A faulty part slows or breaks every link that crosses it. Where a link of an earlier stage shows the fault,
// and another fared no worse than that fault explains, the other becomes Explained. Distant links are left
// out.
FaultMap locate_faults(std::span<LinkHealth> links, const PartFinder& parts);

}  // namespace xferbench
