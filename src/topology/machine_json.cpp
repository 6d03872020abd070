#include "topology/machine_json.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <exception>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <type_traits>
#include <vector>

#include "base/error.hpp"
#include "base/json_input.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "topology/card_bridges.hpp"
#include "topology/free_memory.hpp"
#include "topology/machine_check.hpp"
#include "topology/machine_fields.hpp"
#include "topology/nearest_nics.hpp"

namespace xferbench {
namespace {

constexpr int kMachineSchema = 1;
constexpr std::uint64_t kMaxMachineFileBytes = kGiB;     // a host of eight GPUs and NICs takes about 40 KB
constexpr size_t kMaxItemsPerMachine = size_t{1} << 17;  // over all lists; enough for the links of 256 GPUs

template <class Value>
constexpr bool kIsList = std::ranges::range<Value> && !std::is_same_v<Value, std::string>;

template <class Value>
nlohmann::ordered_json write_value(const Value& value) {
  if constexpr (std::is_arithmetic_v<Value> || std::is_same_v<Value, std::string>) {
    return value;
  } else if constexpr (std::is_enum_v<Value>) {
    return value_names(value).at(static_cast<size_t>(value));
  } else if constexpr (std::is_same_v<Value, std::optional<int>>) {
    return value ? write_value(*value) : nlohmann::ordered_json();
  } else if constexpr (kIsList<Value>) {
    auto list = nlohmann::ordered_json::array();
    for (const auto& item : value) list.push_back(write_value(item));
    return list;
  } else {
    nlohmann::ordered_json object;
    for_each_field(value, [&]<class Member>(const char* name, const Member& member) {
      // Of an identity, only what is known is written, and a library or drives only if they were looked for.
      if constexpr (std::is_same_v<Value, Identity> || std::is_same_v<Member, Identity> ||
                    std::is_same_v<Member, CollectiveLibraryInfo> ||
                    std::is_same_v<Member, std::vector<Drive>>) {
        if (member == Member()) return;
      }
      object[name] = write_value(member);
    });
    return object;
  }
}

template <class Enum>
Enum read_name(const JsonInput& input) {
  const auto names = value_names(Enum{});
  const auto found = std::ranges::find(names, in_lower_case(without_blanks(input.text())));
  if (found == names.end()) input.refuse(fmt::format("expected one of {}", fmt::join(names, ", ")));
  return static_cast<Enum>(found - names.begin());
}

// A field that is left out keeps its default.
template <class Value>
void read_value(const JsonInput& input, Value& value, size_t& items) {
  if constexpr (std::is_same_v<Value, std::string>) {
    value = input.text();
  } else if constexpr (std::is_same_v<Value, bool>) {
    value = input.boolean();
  } else if constexpr (std::is_same_v<Value, double>) {
    value = input.number();
  } else if constexpr (std::is_same_v<Value, std::uint64_t>) {
    value = input.size();
  } else if constexpr (std::is_integral_v<Value>) {
    value = static_cast<Value>(input.whole_number(std::numeric_limits<Value>::max()));
  } else if constexpr (std::is_enum_v<Value>) {
    value = read_name<Value>(input);
  } else if constexpr (std::is_same_v<Value, std::optional<int>>) {
    value = input.integer();
  } else if constexpr (kIsList<Value>) {
    for (const JsonInput& item : input.items()) {
      if (++items > kMaxItemsPerMachine) input.refuse("longer than any machine needs");
      read_value(item, value.emplace_back(), items);
    }
  } else {
    std::vector<std::string_view> names;
    for_each_field(value, [&](const char* name, auto& member) {
      names.emplace_back(name);
      if (const auto field = input.find(name)) read_value(*field, member, items);
    });
    input.allow_only(names);
    if constexpr (std::is_same_v<Value, Gpu>) value.architecture = plain_architecture(value.architecture);
  }
}

// These fields have no fixed default. Where a file leaves one out, it follows from the rest of the machine.
void derive_omitted_fields(const JsonInput& input, Machine& machine) {
  if (machine.gpus.empty()) return;
  std::vector<std::vector<int>> nearest;
  size_t index = 0;
  for (const JsonInput& item : input.at("gpus").items()) {
    Gpu& gpu = machine.gpus[index];
    if (!item.find("card_bridges")) gpu.card_bridges = infer_card_bridges(gpu, machine);
    if (!item.find("nearest_nics")) {
      if (nearest.empty()) nearest = nearest_nics_of_gpus(machine);
      gpu.nearest_nics = nearest[index];
    }
    ++index;
  }
}

Machine read_machine(const JsonInput& input) {
  Machine machine;
  size_t items = 0;
  read_value(input, machine, items);
  try {
    check_machine(machine);
  } catch (const InputError& error) {
    input.refuse(error.what());
  }
  derive_omitted_fields(input, machine);
  return machine;
}

// `cluster` has the machines that were already taken out of the document.
Cluster with_machines_of(const JsonInput& document, Cluster cluster) {
  const JsonInput topology = document.at("topology");
  for (const JsonInput& item : topology.items()) cluster.push_back(read_machine(item));
  if (cluster.empty()) topology.refuse("holds no machine");
  return cluster;
}

}  // namespace

std::string plain_architecture(std::string_view typed) {
  std::string name = in_lower_case(without_blanks(typed.substr(0, typed.find(':'))));
  if (name.starts_with("sm") && name.find_first_of("0123456789") == 2) name.insert(2, "_");
  return name;
}

Cluster read_cluster(const JsonInput& document) {
  document.require_schema(kMachineSchema);
  return with_machines_of(document, {});
}

// One machine at a time, since the JSON tree of a large cluster would take ten times its memory.
std::string topology_field_text(const Cluster& cluster) {
  std::string text = " \"topology\": [";
  for (const Machine& machine : cluster) {
    text += &machine == cluster.data() ? "\n  " : ",\n  ";
    for (const char letter :
         write_value(machine).dump(1, ' ', false, nlohmann::ordered_json::error_handler_t::replace)) {
      text += letter;
      if (letter == '\n') text += "  ";
    }
  }
  return std::move(text) + "\n ]";
}

std::string machine_file_text(const Cluster& cluster) {
  return fmt::format("{{\n \"schema\": {},\n{}\n}}\n", kMachineSchema, topology_field_text(cluster));
}

Cluster parse_machines(std::string_view text, const std::string& file_name) {
  return read_cluster(JsonInput::parse(text, file_name));
}

// A machine's JSON tree takes several times the memory of the machine, so only one is held at a time.
Cluster load_machines(const std::filesystem::path& file) {
  Cluster cluster;
  std::exception_ptr refusal;  // waits for the schema, which may come last and would be the cause
  const JsonInput rest = JsonInput::load_in_items(file, kMaxMachineFileBytes, available_memory(SystemFiles()),
                                                  "topology", [&](const JsonInput& item) {
                                                    try {
                                                      if (!refusal) cluster.push_back(read_machine(item));
                                                    } catch (const InputError&) {
                                                      refusal = std::current_exception();
                                                    }
                                                  });
  rest.require_schema(kMachineSchema);
  if (refusal) std::rethrow_exception(refusal);
  return with_machines_of(rest, std::move(cluster));
}

}  // namespace xferbench
