#include "topology/machine_json.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <exception>
#include <limits>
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

// With `known`, which the reader has too, the fields that equal its own are left out.
template <class Value>
void write_value(JsonWriter& json, const Value& value, const Value* known = nullptr) {
  if constexpr (std::is_arithmetic_v<Value> || std::is_same_v<Value, std::string> ||
                std::is_same_v<Value, std::optional<int>>) {
    json.value(value);
  } else if constexpr (std::is_enum_v<Value>) {
    json.value(value_names(value).at(static_cast<size_t>(value)));
  } else if constexpr (kIsList<Value>) {
    json.begin_list();
    for (size_t i = 0; i < value.size(); ++i)
      write_value(json, value[i], known != nullptr && i < known->size() ? &(*known)[i] : nullptr);
    json.end_list();
  } else {
    std::vector<const void*> known_members;
    if (known != nullptr)
      for_each_field(
          *known, [&](std::string_view /*name*/, const auto& member) { known_members.push_back(&member); });
    size_t place = 0;
    json.begin_object();
    for_each_field(value, [&]<class Member>(std::string_view name, const Member& member) {
      const auto* known_member =
          known != nullptr ? static_cast<const Member*>(known_members[place++]) : nullptr;
      // Of an identity, only what is known is written, and a library or drives only if they were looked for.
      constexpr bool kMayBeAbsent = std::is_same_v<Value, Identity> || std::is_same_v<Member, Identity> ||
                                    std::is_same_v<Member, CollectiveLibraryInfo> ||
                                    std::is_same_v<Member, std::vector<Drive>>;
      if (known_member != nullptr ? member == *known_member : kMayBeAbsent && member == Member()) return;
      write_value(json.key(name), member, known_member);
    });
    json.end_object();
  }
}

template <class Enum>
Enum read_name(const JsonInput& input) {
  const auto names = value_names(Enum{});
  const auto found = std::ranges::find(names, in_lower_case(without_blanks(input.text())));
  if (found == names.end()) input.refuse(fmt::format("expected one of {}", fmt::join(names, ", ")));
  return static_cast<Enum>(found - names.begin());
}

// A field that is left out keeps the value that it has, and so does a field of a list's item.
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
    value = input.is_null() ? std::nullopt : std::optional(input.integer());
  } else if constexpr (kIsList<Value>) {
    const JsonInput::Items listed = input.items();
    items += listed.size();
    if (items > kMaxItemsPerMachine) input.refuse("longer than any machine needs");
    value.resize(listed.size());
    auto place = value.begin();
    for (const JsonInput& item : listed) read_value(item, *place++, items);
  } else {
    size_t known_fields = 0;
    for_each_field(value, [&]<class Member>(std::string_view name, Member& member) {
      const std::optional<JsonInput> field = input.find_even_null(name);
      if (!field) return;
      ++known_fields;
      if (!field->is_null() || std::is_same_v<Member, std::optional<int>>) read_value(*field, member, items);
    });
    if (known_fields < input.key_count()) {
      std::vector<std::string_view> names;
      for_each_field(value, [&](std::string_view name, const auto& /*member*/) { names.push_back(name); });
      input.allow_only(names);
    }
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

Machine with_fields_of(const JsonInput& input, Machine machine) {
  size_t items = 0;
  read_value(input, machine, items);
  try {
    check_machine(machine);
  } catch (const InputError& error) {
    input.refuse(error.what());
  }
  return machine;
}

Machine read_machine(const JsonInput& input) {
  Machine machine = with_fields_of(input, {});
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

void write_topology(JsonWriter& json, const Cluster& cluster) { write_value(json.key("topology"), cluster); }

std::string machine_file_text(const Cluster& cluster) {
  JsonWriter json;
  json.object([&] {
    json.field("schema", kMachineSchema);
    write_topology(json, cluster);
  });
  return fmt::format("{}\n", json.text());
}

std::string machine_differences(const Machine& machine, const Machine& known) {
  JsonWriter json(JsonWriter::Layout::OneLine);
  write_value(json, machine, &known);
  return std::string(json.text());
}

Machine with_differences(const Machine& known, std::string_view differences, const std::string& name) {
  return with_fields_of(JsonInput::parse(differences, name), known);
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
