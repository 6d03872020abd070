#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/test_spec.hpp"
#include "run/executors/work.hpp"
#include "run/memory/buffer_set.hpp"
#include "run/validation/damage.hpp"
#include "run/validation/expectations.hpp"
#include "settings/settings.hpp"
#include "topology/machine.hpp"

namespace xferbench {

// Some entries of a test as buffers, what each should hold, and work on them. Any two ranks that lay out an
// entry give it the same data, and list what they have in common in the same order.
struct Layout {
  PatternSet patterns;
  std::vector<BufferRequest> buffers;
  std::vector<Expectation> expectations;      // beside the buffers
  Assignment assignment;                      // the transfers, then the halves, then the probes
  std::map<size_t, std::set<int>> importers;  // by buffer, the other ranks whose GPUs touch it
  size_t next_key = 0;                        // for Expectation::key

  size_t add_buffer(const Memory& memory, std::uint64_t bytes, Expectation expectation);
};

// The entries that `rank` has a share in, and those that --inject changes.
Layout lay_out(const TestSpec& test, const Settings& settings, const Cluster& cluster, int rank);

// Marks the GPU memory that this work touches from another rank.
void share_across_ranks(Layout& layout, const Assignment& assignment, const Cluster& cluster);

// The data of the transfers that `layout` leaves out. Their patterns point into it.
std::vector<DataOrigin> data_left_out(const Layout& layout, const TestSpec& test, const Cluster& cluster);

// As messages name an entry: "Transfer 3", and in full "Transfer 3 (G0->G0->G1)".
std::string entry_name(const TestSpec& test, size_t entry);
std::string entry_label(const TestSpec& test, size_t entry, const Cluster& cluster);

// A line for each of this rank's buffers, with its address if it has one.
std::string list_buffers(const TestSpec& test, const Layout& layout, const BufferSet& buffers);

// For TB_DUMP_LINES: how many lines of each kind the first FILL_COMPRESS source has, and the first
// `lines` of them in hex. Empty if there is no such source.
std::string dump_compressible_lines(const Layout& layout, int lines);

}  // namespace xferbench
