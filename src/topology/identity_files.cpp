#include "topology/identity_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <future>
#include <map>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "topology/pcie.hpp"

namespace xferbench {
namespace {

// What firmware holds where its maker has entered nothing.
constexpr std::array<std::string_view, 10> kPlaceholders = {"to be filled by o.e.m.",
                                                            "default string",
                                                            "not specified",
                                                            "system serial number",
                                                            "system product name",
                                                            "0123456789",
                                                            "123456789",
                                                            "none",
                                                            "n/a",
                                                            "unknown"};

std::string stated_value(std::string_view text) {
  const std::string value(without_blanks(text));
  const bool is_blank = value.find_first_not_of("0:- ") == std::string::npos;
  const bool is_text = std::ranges::all_of(value, [](char letter) { return letter >= ' ' && letter <= '~'; });
  return is_blank || !is_text || std::ranges::count(kPlaceholders, in_lower_case(value)) > 0 ? "" : value;
}

// From "248a:0703:004b:7e00".
std::string guid_text(std::string_view groups) {
  std::string digits = stated_value(groups);
  std::erase(digits, ':');
  return digits.empty() ? "" : "0x" + digits;
}

// The read-only section of a card's vital product data. It is a list of fields, each with a keyword of two
// letters and a length of one byte. A section starts with a tag and a length of two bytes.
std::string serial_in_product_data(std::string_view data) {
  constexpr unsigned char kName = 0x82;
  constexpr unsigned char kReadOnly = 0x90;
  constexpr size_t kHeader = 3;
  const auto byte = [&](size_t at) -> size_t { return static_cast<unsigned char>(data[at]); };
  const auto section_bytes = [&] { return std::min(kHeader + byte(1) + (byte(2) << 8), data.size()); };
  if (data.size() >= kHeader && byte(0) == kName) data.remove_prefix(section_bytes());
  if (data.size() < kHeader || byte(0) != kReadOnly) return {};
  data = data.substr(kHeader, section_bytes() - kHeader);
  for (; data.size() >= kHeader && kHeader + byte(2) <= data.size(); data.remove_prefix(kHeader + byte(2))) {
    if (!data.starts_with("SN")) continue;
    const std::string_view padded = data.substr(kHeader, byte(2));
    return stated_value(padded.substr(0, padded.find('\0')));
  }
  return {};
}

class IdentityFiles {
 public:
  explicit IdentityFiles(const SystemFiles& files) : files_(files) {
    const std::filesystem::path folder = "sys/bus/pci/slots";
    for (const std::string& label : files.names_in(folder)) {
      // Ports without a slot have the number 0, to which the kernel adds a suffix if there are several.
      if (label != "0" && !label.starts_with("0-"))
        slots_[files.first_line(folder / label / "address")] = label;
    }
  }

  // Only root may read the serial number and the UUID.
  [[nodiscard]] Identity host() const {
    const std::filesystem::path dmi = "sys/class/dmi/id";
    return {.model = value(dmi / "product_name"),
            .serial = value(dmi / "product_serial"),
            .uuid = value(dmi / "product_uuid"),
            .firmware = value(dmi / "bios_version"),
            .driver = value("proc/sys/kernel/osrelease")};
  }

  [[nodiscard]] Identity amd_gpu(const Gpu& gpu) const {
    const std::filesystem::path device = pci_folder(gpu.pci_address);
    const std::string unique_id = value(device / "unique_id");
    return {.serial = value(device / "serial_number"),
            .uuid = unique_id.empty() ? "" : "GPU-" + unique_id,
            .module_id = files_.first_line(device / "xgmi_physical_id"),
            .firmware = value(device / "vbios_version"),
            .driver = value(device / "driver/module/version")};
  }

  // These files can be read also while the port is down.
  [[nodiscard]] Identity nic(const Nic& nic, int port) const {
    const std::filesystem::path device = std::filesystem::path("sys/class/infiniband") / nic.name;
    Identity identity{.model = value(device / "board_id"),
                      .node_guid = guid_text(files_.first_line(device / "node_guid")),
                      .slot = slot(nic.place),
                      .firmware = value(device / "fw_ver"),
                      .driver = value(device / "device/driver/module/version")};
    // The port's GUID is the lower half of its first GID, unless that holds an IP address.
    constexpr size_t kHalf = 20;
    const std::string gid = files_.first_line(device / fmt::format("ports/{}/gids/0", port));
    if (gid.size() > kHalf && (nic.link_layer == LinkLayer::InfiniBand || gid.starts_with("fe80:")))
      identity.port_guid = guid_text(gid.substr(kHalf));
    return identity;
  }

  // A slot's address is that of the device in it, without the function, or only that of the bus.
  [[nodiscard]] std::string slot(const PciPlace& place) const {
    for (const PciHop& hop : std::views::reverse(place.path)) {
      const std::string bus = hop.address.substr(0, hop.address.rfind(':'));
      for (const std::string& address : {pci_card_at(hop.address), bus}) {
        if (slots_.contains(address)) return slots_.at(address);
      }
    }
    return {};
  }

 private:
  [[nodiscard]] std::string value(const std::filesystem::path& file) const {
    return stated_value(files_.first_line(file));
  }

  const SystemFiles& files_;
  std::map<std::string, std::string> slots_;  // labels, by address
};

// Only root may read the product data. The card's firmware serves it four bytes at a time, so each card is
// asked once, and all at the same time.
void read_nic_serials(const SystemFiles& files, std::vector<Nic>& nics) {
  std::map<std::string, std::shared_future<std::string>> by_card;
  for (const Nic& nic : nics) {
    const std::string address = pci_address_at(nic.place);
    if (address.empty() || by_card.contains(pci_card_at(address))) continue;
    by_card[pci_card_at(address)] = std::async(std::launch::async, [&files, address] {
      return serial_in_product_data(files.contents(pci_folder(address) / "vpd"));
    });
  }
  for (Nic& nic : nics) {
    if (!nic.place.path.empty())
      nic.identity.serial = by_card.at(pci_card_at(pci_address_at(nic.place))).get();
  }
}

}  // namespace

void read_identities(const SystemFiles& files, int port, Machine& machine) {
  const IdentityFiles identities(files);
  machine.identity = identities.host();
  for (Gpu& gpu : machine.gpus) {
    if (machine.vendor == GpuVendor::Amd) gpu.identity = identities.amd_gpu(gpu);
    gpu.identity.slot = identities.slot(gpu.place);
  }
  for (Nic& nic : machine.nics) nic.identity = identities.nic(nic, port);
  read_nic_serials(files, machine.nics);
  for (Drive& drive : machine.drives) drive.identity.slot = identities.slot(drive.place);
}

}  // namespace xferbench
