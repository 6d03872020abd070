#include "topology/discovery.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <future>
#include <string>
#include <utility>

#include "topology/absent_machine.hpp"
#include "topology/assembly.hpp"
#include "topology/host_state.hpp"
#include "topology/identity_files.hpp"
#include "topology/machine_json.hpp"

namespace xferbench {

Machine discover_machine(GpuRuntime* runtime, std::vector<BackendStatus> backends, const Settings& settings) {
  const SystemFiles files;
  // The three sources each wait on the kernel or on firmware, so they are asked at once.
  auto tree = std::async(
      std::launch::async, HwlocTree::of_this_machine,
      runtime != nullptr || files.exists("sys/class/infiniband") || !settings.storage.paths.empty());
  auto nics = std::async(std::launch::async, find_verbs_devices, settings.nic);
  FoundDevices devices;
  if (runtime != nullptr) devices = {.vendor = runtime->vendor(), .gpus = runtime->describe_gpus()};
  devices.nics = nics.get();
  devices.drives = find_drives(files, settings);

  Machine machine = assemble_machine(tree.get(), files, devices, settings.system);
  read_identities(files, settings.nic.port, machine);
  read_rdma_limits(files, machine);
  machine.backends = std::move(backends);
  utsname system{};
  if (uname(&system) == 0) machine.hostname = system.nodename;
  // Containers on one host have names of their own, but share the kernel's boot id.
  machine.host_id = files.first_line("proc/sys/kernel/random/boot_id");
  if (machine.host_id.empty()) machine.host_id = machine.hostname;
  return machine;
}

// Every rank receives every machine, so each travels as its differences from rank 0's, which are few.
Cluster gather_cluster(const Machine& own, Communicator& communicator) {
  if (communicator.size() == 1) return {own};
  const auto name_of_rank = [](size_t rank) { return fmt::format("the topology of rank {}", rank); };
  const std::string first_text = communicator.broadcast(machine_file_text({own}));
  Cluster cluster;
  const Machine first = parse_machines(first_text, name_of_rank(0)).front();
  for (const std::string& differences : communicator.all_gather(machine_differences(own, first))) {
    cluster.push_back(differences.empty()
                          ? absent_machine(static_cast<int>(cluster.size()))
                          : with_differences(first, differences, name_of_rank(cluster.size())));
  }
  return cluster;
}

}  // namespace xferbench
