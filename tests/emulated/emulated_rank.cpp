#include "tests/emulated/emulated_rank.hpp"

#include <algorithm>
#include <vector>

#include "tests/doubles/collectives/emulated_nccl.hpp"
#include "tests/doubles/emulated_drives.hpp"
#include "tests/doubles/emulated_monitor.hpp"
#include "tests/doubles/emulated_runtime.hpp"
#include "tests/doubles/runnable_here.hpp"
#include "tests/doubles/shrunk_run.hpp"

namespace xferbench {
namespace {

Machine in_forced_pod(Machine machine) {
  machine.pod = "forced";
  for (Gpu& gpu : machine.gpus) gpu.pod = machine.pod;
  return machine;
}

}  // namespace

EmulatedRank::EmulatedRank(const Emulation& emulation, int rank, EmulatedNetwork& network)
    : shrinks_(emulation.shrinks),
      in_one_process_(!emulation.has_other_processes),
      options_(emulation.options),
      network_(network) {
  options_.rank = rank;
  const Machine invented = machine_of_rank(emulation, rank);
  machine_ = shrinks_ ? runnable_when_shrunk(invented) : runnable_here(invented, emulation.thread_ranks);
  if (std::ranges::any_of(machine_.nics, is_real_software_nic)) {
    machine_ = with_real_nics_only(machine_);
  } else {
    nics_.emplace(machine_, options_, network);
  }
}

void EmulatedRank::put_under(Platform& platform) {
  platform.banner_note = shrinks_ ? "EMULATED, SHRUNK" : "EMULATED";
  // This computer's sysfs and procfs say nothing about the emulated one.
  platform.system_root = emulated_system_files(nics_ ? machine_.nics : std::vector<Nic>(), options_);
  platform.load_gpus = [this] {
    GpuBackends backends{.statuses = {{"emulator", true, "EMULATED"}}};
    // The GPUs are always in a pod, so that TB_FORCE_SINGLE_POD works.
    const Machine hardware = machine_.pod.empty() ? in_forced_pod(machine_) : machine_;
    if (!machine_.gpus.empty()) backends.runtime = make_emulated_runtime(hardware, options_);
    return backends;
  };
  platform.describe_machine = [this](const GpuBackends& backends, const Settings& settings) {
    Machine described = settings.system.force_single_pod ? in_forced_pod(machine_) : machine_;
    described.backends = backends.statuses;
    described.drives = emulated_drives(machine_.drives, settings);
    described.origin = machine_.origin.empty() ? "EMULATED" : "EMULATED; " + machine_.origin;
    return described;
  };
  platform.load_collectives = [this](GpuVendor vendor, const std::string& choice) {
    return emulated_collective_library(vendor, in_one_process_ ? choice : "none");
  };
  platform.now_s = [this] { return options_.elapsed_s(); };
  platform.around_test = std::bind_front(&EmulatedRank::run_test, this);
}

TestResult EmulatedRank::run_test(const TestSpec& test, const Settings& settings, const RunTest& run,
                                  const Cluster& cluster, Communicator& communicator) {
  if (!times_) {
    times_.emplace(cluster, options_);
    network_.attach(communicator, [this](const RdmaPacket& packet, std::span<std::byte> payload) {
      return nics_ ? nics_->respond(packet, payload) : IBV_WC_RETRY_EXC_ERR;
    });
  }
  entries_given_ += test.entries.size();
  if (nics_) use_emulated_nics(*nics_);
  const double began_s = options_.elapsed_s();
  TestResult result = shrinks_ ? run_shrunk(test, settings, run) : run(test, settings);
  if (communicator.rank() == 0) times_->replace_host_times(result, settings, began_s);
  if (options_.seconds_per_test > 0) {
    if (communicator.rank() == 0) ++*options_.tests_run;
    communicator.barrier();
  }
  return result;
}

}  // namespace xferbench
