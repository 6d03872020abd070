#include <fmt/format.h>

#include <map>

#include "render/fleet/fleet_text.hpp"
#include "render/html/html_page.hpp"

namespace xferbench {
namespace {

std::string kind_of_suspect(const Suspect& suspect) {
  static const std::map<PartKind, std::string> kinds = {{PartKind::Host, "whole host"},
                                                        {PartKind::GpuMemory, "GPU memory"},
                                                        {PartKind::HostLink, "GPU host link"},
                                                        {PartKind::FabricPort, "GPU fabric ports"},
                                                        {PartKind::DirectLink, "direct link"},
                                                        {PartKind::Nic, "NIC"},
                                                        {PartKind::Gpu, "whole GPU"},
                                                        {PartKind::Rail, "rail"},
                                                        {PartKind::NumaNode, "NUMA node"},
                                                        {PartKind::PcieSwitch, "PCIe switch"},
                                                        {PartKind::PeerReads, "peer reads"},
                                                        {PartKind::GpuDirect, "GPUDirect RDMA"},
                                                        {PartKind::HostFabric, "GPU fabric"},
                                                        {PartKind::Uplink, "uplink"},
                                                        {PartKind::Drive, "drive"}};
  const std::optional<Part> part = part_named(suspect.part);
  return part && kinds.contains(part->kind) ? kinds.at(part->kind) : "";
}

std::string suspect_card(const FleetSuspect& one, const Fleet& fleet) {
  const Suspect& suspect = *one.suspect;
  auto fields = ticket_fields(suspect, *one.run);
  if (fleet.runs.size() > 1) fields.emplace_back("File", one.run->file);
  const std::string hosts = suspect_hosts(suspect, *one.run);
  const std::string kind = kind_of_suspect(suspect);
  std::string html = fmt::format(
      R"(<div class="suspect"><h3><span class="bad">✕ {}</span>{}{} <small>{}{}{}</small></h3><dl>)",
      escaped(suspect_parts(suspect)), hosts.empty() ? "" : " on ", escaped(hosts), kind,
      kind.empty() ? "" : ", ", direction_text(suspect));
  for (const auto& [label, value] : fields)
    html += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", escaped(label), escaped(value));
  html += "</dl>";

  if (!suspect.evidence.empty()) html += "<p><b>Evidence:</b> " + escaped(suspect.evidence) + "</p>";
  if (!suspect.cure.empty()) html += "<p><b>Cure:</b> " + escaped(suspect.cure) + "</p>";
  return html + "</div>\n";
}

std::string suspects_by_kind(const Fleet& fleet) {
  std::map<std::string, size_t> counts;
  for (const FleetSuspect& one : fleet.suspects) ++counts[kind_of_suspect(*one.suspect)];
  std::string tiles;
  for (const auto& [kind, count] : counts) tiles += html_tile(count, kind.empty() ? "other" : kind, "bad");
  return "<div class=\"tiles\">" + tiles + "</div>\n";
}

}  // namespace

std::string html_suspects(const Fleet& fleet) {
  constexpr size_t kMostOpen = 5;
  constexpr size_t kMostBytes = 900'000;
  const auto card = [&](size_t i) { return suspect_card(fleet.suspects[i], fleet); };
  const size_t all = fleet.suspects.size();
  if (all <= kMostOpen) return bounded_list(all, kMostBytes, card).html;
  const BoundedList open = bounded_list(kMostOpen, kMostBytes / 10, card);
  const size_t first = kMostOpen - open.left_out;
  const BoundedList rest = bounded_list(all - first, kMostBytes, [&](size_t i) { return card(first + i); });
  return suspects_by_kind(fleet) + open.html +
         html_details(counted(all - first, "more suspect"),
                      rest.html + left_out_note(rest.left_out, "suspect"));
}

}  // namespace xferbench
