#pragma once

#include <string>
#include <vector>

#include "assess/links/link.hpp"

// What follows for a check of links from GPUs that other processes are using.

namespace xferbench {

bool has_busy_gpu(const Cluster& cluster);

// "GPU 02 is in use by another process", or empty if the link needs no such GPU.
std::string why_busy(const SurveyLink& link, const Cluster& cluster);

// Why the job on a busy GPU could slow this link of other devices, or empty if it could not. It can if they
// share a card or a root port, or if the link's NIC is that GPU's.
std::string why_disturbed(const SurveyLink& link, const Cluster& cluster);

// "GPU 02 and 3 more are in use by other processes", for each host with a busy GPU.
std::vector<std::string> busy_gpu_notes(const Cluster& cluster);

}  // namespace xferbench
