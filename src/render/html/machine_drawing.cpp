#include "render/html/machine_drawing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <span>
#include <utility>

#include "render/html/markup.hpp"

namespace xferbench {
namespace {

bool faces_peers(PartKind kind) { return kind == PartKind::FabricPort || kind == PartKind::PeerReads; }

// Rows of NUMA nodes and of GPUs, then of NICs and of drives. Peers are joined by arcs.
class MachineDrawing {
 public:
  MachineDrawing(const Machine& machine, int rank, const BestLinks& best)
      : machine_(machine), rank_(rank), best_(best) {
    const size_t widest =
        std::max({machine.nodes.size(), machine.gpus.size(), machine.nics.size(), machine.drives.size()});
    width_ = std::max(1020.0, 126.0 * static_cast<double>(widest));
    y_[0] = kHalfHeight + (machine.nodes.size() > 1 ? 66 : 36);
    y_[1] = y_[0] + (machine.gpus.empty() ? 0 : 160);
    gpu_arcs_ =
        machine.gpus.size() > 1 ? std::min(150.0, 25.0 * static_cast<double>(machine.gpus.size())) : 0;
    y_[2] = y_[1] + gpu_arcs_ + (machine.nics.empty() ? 0 : 100);
    y_[3] = y_[2] + (machine.drives.empty() ? 0 : 100);
  }

  [[nodiscard]] std::string draw(const std::vector<PartMark>& marks, bool is_explained) const {
    std::vector<bool> nic_is_cleared(machine_.nics.size(), is_explained);
    for (const PartMark& mark : marks) {
      if (tier_of(mark.part.kind) == DeviceKind::Nic) nic_is_cleared[mark.part.index] = false;
    }
    std::string svg = wiring();
    for (const PartMark& mark : marks) svg += underlay(mark);
    svg += measured_links(nic_is_cleared);
    for (const DeviceKind tier : {DeviceKind::Node, DeviceKind::Gpu, DeviceKind::Nic, DeviceKind::Drive}) {
      for (int index = 0; std::cmp_less(index, tier_size(machine_, tier)); ++index)
        svg += box({rank_, tier, index});
    }
    std::map<Point, int> badges;  // how many are at each place
    for (const PartMark& mark : marks) {
      const Point place = place_of(mark.part);
      svg += badge({place.first, place.second + 21 * badges[place]++}, mark);
    }
    return svg_frame(width_, height(), svg);
  }

 private:
  using Point = std::pair<double, double>;

  static constexpr size_t kMostGpusWithCaptions = 2;
  static constexpr size_t kMostGpusWithPeerWires = 16;
  static constexpr size_t kMostLines = 400;
  static constexpr double kHalfWidth = 57;
  static constexpr double kHalfHeight = 26;

  [[nodiscard]] double height() const { return y_.back() + kHalfHeight + 24; }
  [[nodiscard]] double x_of(const DrawnDevice& device) const {
    return width_ * (device.index + 0.5) / static_cast<double>(tier_size(machine_, device.tier));
  }
  [[nodiscard]] double y_of(const DrawnDevice& device) const {
    return y_.at(static_cast<size_t>(device.tier));
  }

  // The four points of a cubic Bezier curve.
  [[nodiscard]] std::array<Point, 4> curve_between(const DevicePair& ends) const {
    const auto [upper, lower] = std::minmax(ends.first, ends.second);
    const double x1 = x_of(upper);
    const double x2 = x_of(lower);
    if (upper.tier == lower.tier) {
      const bool above = upper.tier == DeviceKind::Node;
      const double y = y_of(upper) + (above ? -kHalfHeight : kHalfHeight);
      const double bulge = (above ? -60 : gpu_arcs_ * 1.3) * (0.15 + 0.9 * (x2 - x1) / width_);
      return {{{x1, y}, {x1, y + bulge}, {x2, y + bulge}, {x2, y}}};
    }
    const double y1 = y_of(upper) + kHalfHeight;
    const double y2 = y_of(lower) - kHalfHeight;
    const double start = x1 + std::clamp((x2 - x1) / 12, -kHalfWidth + 8, kHalfWidth - 8);
    return {{{start, y1}, {start, (y1 + y2) / 2}, {x2, (y1 + y2) / 2}, {x2, y2}}};
  }

  [[nodiscard]] std::string path_between(const DevicePair& ends) const {
    std::string path;
    const char* command = "MC  ";
    for (const auto& [x, y] : curve_between(ends)) path += fmt::format("{}{:.0f} {:.0f}", *command++, x, y);
    return path;
  }

  [[nodiscard]] Point point_between(const DevicePair& ends, double along) const {
    std::array<Point, 4> points = curve_between(ends);
    for (size_t left = points.size() - 1; left > 0; --left) {
      for (size_t i = 0; i < left; ++i) {
        points.at(i) = {std::lerp(points.at(i).first, points.at(i + 1).first, along),
                        std::lerp(points.at(i).second, points.at(i + 1).second, along)};
      }
    }
    return points[0];
  }

  [[nodiscard]] DrawnDevice device_of(const Part& part) const {
    return {rank_, tier_of(part.kind), part.index};
  }

  // Of a host link or a direct link.
  [[nodiscard]] DevicePair ends_of(const Part& part) const {
    if (part.kind == PartKind::DirectLink) return {device_of(part), {rank_, DeviceKind::Gpu, part.other}};
    return {{rank_, DeviceKind::Node, machine_.gpus[part.index].place.node}, device_of(part)};
  }

  [[nodiscard]] Point place_of(const Part& part) const {
    if (part.kind == PartKind::Host) return {width_ / 2, 14};
    if (part.kind == PartKind::HostFabric) return {width_ / 2, y_[1] + kHalfHeight + gpu_arcs_};
    if (part.kind == PartKind::Uplink) return {width_ / 2, height() - 11};
    if (part.kind == PartKind::HostLink || part.kind == PartKind::DirectLink)
      return point_between(ends_of(part), 0.4);
    const DrawnDevice device = device_of(part);
    return {x_of(device), y_of(device) + (faces_peers(part.kind) ? kHalfHeight + 14 : -kHalfHeight - 6)};
  }

  // A frame around the part, or a band along it.
  [[nodiscard]] std::string underlay(const PartMark& mark) const {
    const char* style = mark.is_certain ? "mark" : "mark maybe";
    const auto frame = [&](double x, double y, double width, double height) {
      return fmt::format(R"(<rect class="{}" x="{:.0f}" y="{:.0f}" width="{:.0f}" height="{:.0f}" rx="11"/>)",
                         style, x, y, width, height);
    };
    const Part& part = mark.part;
    if (part.kind == PartKind::Host) return frame(2, 2, width_ - 4, height() - 4);
    if (part.kind == PartKind::HostFabric) return frame(2, y_[1] + kHalfHeight + 4, width_ - 4, gpu_arcs_);
    if (part.kind == PartKind::Uplink)
      return fmt::format(R"(<path class="{}" d="M8 {:.0f}H{:.0f}"/>)", style, height() - 11, width_ - 8);
    if (part.kind == PartKind::HostLink || part.kind == PartKind::DirectLink)
      return fmt::format(R"(<path class="{}" d="{}"/>)", style, path_between(ends_of(part)));
    return frame(x_of(device_of(part)) - kHalfWidth - 4, y_of(device_of(part)) - kHalfHeight - 4,
                 2 * kHalfWidth + 8, 2 * kHalfHeight + 8);
  }

  [[nodiscard]] std::string badge(const Point& place, const PartMark& mark) const {
    const double half = 3.8 * static_cast<double>(mark.label.size()) + 16;
    // A phone enlarges it, away from the boxes and the edges.
    const bool grows_down = mark.part.kind == PartKind::Host || faces_peers(mark.part.kind) ||
                            mark.part.kind == PartKind::DirectLink;
    const double x = std::max(half, std::min(place.first, width_ - half));
    return fmt::format(
        R"(<g class="badge" style="transform-origin:{:.0f}% {}"><rect x="{:.0f}" y="{:.0f}" width="{:.0f}" height="20" rx="10"/>{}</g>)",
        100 * x / width_, grows_down ? "top" : "bottom", x - half, place.second - 10, 2 * half,
        svg_label(x, place.second + 4, "middle", (mark.is_certain ? "✕ " : "? ") + mark.label));
  }

  [[nodiscard]] std::string wiring() const {
    std::string svg;
    const auto wire = [&](const DevicePair& ends) {
      svg += fmt::format(R"(<path class="grid" d="{}"/>)", path_between(ends));
    };
    std::vector<bool> nic_is_wired(machine_.nics.size());
    for (int index = 0; std::cmp_less(index, machine_.gpus.size()); ++index) {
      const Gpu& gpu = machine_.gpus[index];
      const DrawnDevice self{rank_, DeviceKind::Gpu, index};
      wire({{rank_, DeviceKind::Node, gpu.place.node}, self});
      for (int peer = 0; peer < index && machine_.gpus.size() <= kMostGpusWithPeerWires; ++peer) {
        if (gpu.links.at(peer).peer_access) wire({{rank_, DeviceKind::Gpu, peer}, self});
      }
      for (const int nic : gpu.nearest_nics) {
        wire({self, {rank_, DeviceKind::Nic, nic}});
        nic_is_wired.at(nic) = true;
      }
    }
    for (int nic = 0; std::cmp_less(nic, machine_.nics.size()); ++nic) {
      if (!nic_is_wired[nic])
        wire({{rank_, DeviceKind::Node, machine_.nics[nic].place.node}, {rank_, DeviceKind::Nic, nic}});
    }
    for (int drive = 0; std::cmp_less(drive, machine_.drives.size()); ++drive)
      wire({{rank_, DeviceKind::Node, machine_.drives[drive].place.node}, {rank_, DeviceKind::Drive, drive}});
    return svg;
  }

  [[nodiscard]] std::string measured_links(const std::vector<bool>& nic_is_cleared) const {
    DrawnLines own;
    const DevicePair first = {{.rank = rank_}, {}};
    for (auto line = best_.lower_bound(first); line != best_.end() && line->first.first.rank == rank_;
         ++line) {
      const DevicePair& ends = line->first;
      if (ends.first != ends.second && ends.second.rank == rank_) own.emplace_back(*line);
    }
    const DrawnLines lines = worst_lines(own);
    std::string svg;
    for (const auto& [ends, link] : std::span(lines).last(std::min(lines.size(), kMostLines))) {
      const bool is_far = ends.first.tier == DeviceKind::Node && ends.second.tier == DeviceKind::Gpu &&
                          machine_.gpus[ends.second.index].place.node != ends.first.index;
      const bool passes_gpus = ends.first.tier == DeviceKind::Node && ends.second.tier >= DeviceKind::Nic &&
                               !machine_.gpus.empty();
      // The middle of a line to a NIC lies among the GPUs or their arcs.
      const auto [x, y] =
          point_between(ends, ends.second.tier >= DeviceKind::Nic ? (passes_gpus ? 0.12 : 0.8) : 0.65);
      // A sound NIC is slow too, when it sends to a faulty one.
      const bool is_spoilt = ends.second.tier == DeviceKind::Nic && nic_is_cleared[ends.second.index] &&
                             *sign_of_link(link) != '\0';
      svg += is_spoilt ? svg_spoilt_link(path_between(ends), link, x, y)
                       : svg_link(path_between(ends), link, is_far || passes_gpus, x, y);
      if (machine_.gpus.size() <= kMostGpusWithCaptions && ends.first.tier != ends.second.tier && !is_far) {
        svg += caption_beside(ends, link);
      }
    }
    return svg;
  }

  [[nodiscard]] std::string caption_beside(const DevicePair& ends, const TestEntry& link) const {
    const bool runs_left = x_of(ends.second) < x_of(ends.first);
    return svg_label((x_of(ends.first) + x_of(ends.second)) / 2 + (runs_left ? -16 : 16),
                     (y_of(ends.first) + y_of(ends.second)) / 2 - 8, runs_left ? "end" : "start",
                     caption_of_link(link));
  }

  [[nodiscard]] std::string box(const DrawnDevice& device) const {
    constexpr std::array kTitles = {"NUMA", "GPU", "NIC", "Drive"};
    const double x = x_of(device);
    const double y = y_of(device);
    std::string detail = device.tier == DeviceKind::Node
                             ? fmt::format("{} CPUs", machine_.nodes[device.index].cpus.size())
                         : device.tier == DeviceKind::Gpu ? machine_.gpus[device.index].architecture
                         : device.tier == DeviceKind::Nic ? machine_.nics[device.index].name
                                                          : machine_.drives[device.index].name;
    std::string outline;
    std::string tip;
    if (const auto own = best_.find({device, device}); own != best_.end()) {
      const TestEntry& link = own->second;
      // A share, because one GPU's best may be a read and another's a copy, which moves half as much.
      detail = link.verdict().share ? fmt::format("{:.0f}% of peak", *link.verdict().share * 100)
                                    : caption_of_link(link);
      if (*sign_of_link(link) != '\0') detail = fmt::format("{} {}", sign_of_link(link), detail);
      outline =
          fmt::format(R"( style="stroke:{};stroke-width:2.5"{})", colour_of_link(link), dashes_of_link(link));
      tip = tip_of_link(link);
    }
    return fmt::format(
        R"(<g>{}<rect class="device" x="{:.0f}" y="{:.0f}" width="{}" height="{}" rx="8"{}/>{}{}</g>)", tip,
        x - kHalfWidth, y - kHalfHeight, 2 * kHalfWidth, 2 * kHalfHeight, outline,
        svg_label(x, y - 3, "middle",
                  fmt::format("{} {}", kTitles.at(static_cast<size_t>(device.tier)), device.index), "strong"),
        svg_label(x, y + 14, "middle", detail, "soft"));
  }

  const Machine& machine_;
  int rank_;
  const BestLinks& best_;
  double width_ = 0;
  double gpu_arcs_ = 0;
  std::array<double, 4> y_{};  // of each tier
};

}  // namespace

DeviceKind tier_of(PartKind kind) {
  if (kind == PartKind::Drive) return DeviceKind::Drive;
  if (kind == PartKind::Nic || kind == PartKind::GpuDirect) return DeviceKind::Nic;
  return kind == PartKind::NumaNode ? DeviceKind::Node : DeviceKind::Gpu;
}

std::string svg_of_machine(const Machine& machine, int rank, const BestLinks& best,
                           const std::vector<PartMark>& marks, bool is_explained) {
  return MachineDrawing(machine, rank, best).draw(marks, is_explained);
}

}  // namespace xferbench
