#include <set>

#include "cli/commands/commands.hpp"
#include "render/text/identity_table.hpp"
#include "render/text/preamble.hpp"
#include "render/text/topology_screen.hpp"
#include "topology/machine_json.hpp"

namespace xferbench {

int topology_command(Session& session, CommandWords words) {
  session.start();
  refuse_extra_words(words, "topology [--json FILE] [--machine FILE]");
  const std::vector<std::string> machine_files = session.arguments.take_all("--machine");
  for (const std::string& file : machine_files) session.protect(file);
  OutputFile* json = session.open_output("--json");
  session.discover(machine_files);

  if (json != nullptr) json->write_whole(machine_file_text(session.cluster));
  if (!session.settings.display.output_to_csv) {
    session.console.show(banner(session.platform.banner_note));
    if (session.arguments.words().empty()) session.console.show(usage());
  }
  session.console.show(topology_screen(session.cluster));
  session.console.show(identity_table(session.cluster));
  // Last, since the topology of a large host fills the screen.
  if (session.arguments.words().empty() && !session.settings.display.output_to_csv)
    session.console.show(first_steps());
  std::set<std::string> hosts;
  for (const Machine& machine : session.cluster) hosts.insert(machine.host_id);
  if (machine_files.empty() && hosts.size() < session.cluster.size()) {
    session.console.warn("Several ranks run on one host, so they compete for its devices and links");
  }
  return kStatusPassed;
}

}  // namespace xferbench
