#include "topology/machine_json.hpp"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <string>

#include "base/error.hpp"
#include "base/units.hpp"
#include "tests/support/machines.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/run_program.hpp"

namespace xferbench {
namespace {

using testing::HasSubstr;

std::string machine_refusal(const std::string& text) {
  try {
    parse_machines(text, "m.json");
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

std::string refusal_after_edit(const std::string& from, const std::string& to) {
  std::string text = machine_file_text({example_machine()});
  return machine_refusal(text.replace(text.find(from), from.size(), to));
}

TEST(MachineFile, ReadsBackWhatItWrote) {
  Cluster cluster = make_cluster(example_machine(), 2, "pod");
  cluster[1].nics[0].gid_index = 3;
  cluster[1].backends = {{"HIP", true, "6.2"}};
  cluster[1].gpus[0].memory_peak_gbps = 4814.304;
  cluster[1].gpus[0].host_link = HostLinkKind::SamePackage;
  cluster[1].gpus[0].host_link_gbps = 36;
  cluster[1].gpus[0].fabric_links = 0;
  cluster[1].gpus[0].card_bridges = 1;
  cluster[1].nics[0].kind = NicKind::WithoutRc;
  cluster[1].nics[0].pci_id = "0x1d0f:0xefa0";
  EXPECT_EQ(parse_machines(machine_file_text(cluster), "m.json"), cluster);
}

TEST(MachineFile, EveryFieldThatTheFirstReleaseWroteIsStillRead) {
  for (const char* name : {"machine-h100-2.json", "machine-mi300x-2.json", "machine-workstation-2.json"}) {
    const std::filesystem::path file = repository_folder() / "tests/fixtures/0.1.0" / name;
    const auto then = nlohmann::json::parse(std::ifstream(file)).flatten();
    const auto now = nlohmann::json::parse(machine_file_text(load_machines(file))).flatten();
    ASSERT_GT(then.size(), 100U) << name;
    for (const auto& [field, value] : then.items()) {
      ASSERT_TRUE(now.contains(field)) << name << field;
      EXPECT_EQ(now.at(field), value) << name << field;
    }
  }
}

Machine reread_without(const Machine& machine, const char* gpu_field) {
  auto document = nlohmann::json::parse(machine_file_text({machine}));
  for (auto& gpu : document["topology"][0]["gpus"]) gpu.erase(gpu_field);
  return parse_machines(document.dump(), "m.json").front();
}

TEST(MachineFile, NearestNicsThatAreLeftOutAreDerivedAndAnEmptyListIsKept) {
  for (const char* name : {"h100-8", "mi300x-8"}) {
    Machine machine = shipped_machine(name);
    EXPECT_EQ(reread_without(machine, "nearest_nics"), machine);
    machine.gpus[0].nearest_nics.clear();
    EXPECT_EQ(parse_machines(machine_file_text({machine}), "m.json").front(), machine);
  }
}

TEST(MachineFile, TwoBridgesThatLeadOnlyToAnAmdGpuAreOnItsCard) {
  Machine machine = shipped_machine("mi300x-8");
  machine.gpus[0].place.path = {
      {"0000:00:03.1", 4, 16}, {"0000:0a:00.0", 4, 4}, {"0000:0b:00.0", 4, 16}, {"0000:0c:00.0", 4, 16}};
  EXPECT_EQ(reread_without(machine, "card_bridges").gpus[0].card_bridges, 2);
  machine.vendor = GpuVendor::Nvidia;
  EXPECT_EQ(reread_without(machine, "card_bridges").gpus[0].card_bridges, 0);
  machine.vendor = GpuVendor::Amd;
  machine.nics[0].place.path = {{"0000:00:03.1"}, {"0000:0a:00.0"}, {"0000:0b:01.0"}, {"0000:0d:00.0"}};
  EXPECT_EQ(reread_without(machine, "card_bridges").gpus[0].card_bridges, 0);
}

TEST(MachineFile, TakesSizesWithUnitsAndNamesInAnyCase) {
  const Cluster cluster = {example_machine()};
  auto typed = nlohmann::json::parse(machine_file_text(cluster));
  const auto fields = typed.flatten();
  size_t changed = 0;
  for (const auto& [field, value] : fields.items()) {
    auto& member = typed[nlohmann::json::json_pointer(field)];
    if (field.find("_bytes") != std::string::npos) member = format_size(value.get<std::uint64_t>());
    if (field.ends_with("/vendor") || field.ends_with("/type") || field.ends_with("/link_layer") ||
        field.ends_with("/architecture")) {
      std::string name = value;
      for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
      member = name;
    }
    changed += member.is_string() && member != value ? 1 : 0;
  }
  ASSERT_GT(changed, 30U);
  EXPECT_EQ(parse_machines(typed.dump(), "m.json"), cluster);
}

TEST(MachineFile, TakesAByteOrderMarkCommentsAndOmittedFields) {
  const Cluster cluster = parse_machines(
      "\xEF\xBB\xBF// mine\r\n{\"schema\": 1, \"topology\": [{\"nodes\": [{\"distances\": [10]}]}]}\r\n",
      "m.json");
  EXPECT_EQ(cluster.at(0).nodes.size(), 1U);
}

TEST(MachineFile, NamesWhatIsWrongWithTheText) {
  EXPECT_THAT(machine_refusal(""), HasSubstr("m.json: not valid JSON"));
  EXPECT_THAT(machine_refusal("{\n\"schema\": 1,"), HasSubstr("line 2"));
  EXPECT_THAT(machine_refusal(std::string(100000, '[')), HasSubstr("nested more than"));
  EXPECT_THAT(machine_refusal("[]"), HasSubstr("expected an object"));
  EXPECT_THAT(machine_refusal(R"({"schema": 2})"), HasSubstr("newer"));
  EXPECT_THAT(machine_refusal(R"({"schema": 1, "schema": 1})"), HasSubstr("appears twice"));
  EXPECT_THAT(machine_refusal(R"({"schema": 1})"), HasSubstr("\"topology\" is missing"));
  EXPECT_THAT(machine_refusal(R"({"schema": 1, "topology": []})"), HasSubstr("holds no machine"));
}

TEST(MachineFile, NamesTheFieldThatIsWrong) {
  EXPECT_THAT(refusal_after_edit("\"xccs\": 2", "\"xccs\": \"2\""),
              HasSubstr("topology[0].gpus[0].xccs: expected"));
  EXPECT_THAT(refusal_after_edit("\"xccs\": 2", "\"xccs\": -2"), HasSubstr("whole number"));
  EXPECT_THAT(refusal_after_edit("\"xccs\": 2", "\"xccs\": 4294967298"), HasSubstr("whole number"));
  EXPECT_THAT(refusal_after_edit("\"xccs\"", "\"xcc\""), HasSubstr("unknown field \"xcc\""));
  EXPECT_THAT(refusal_after_edit("\"amd\"", "\"intel\""), HasSubstr("none, nvidia, amd"));
}

TEST(MachineFile, RefusesWhatWouldIndexOutOfRangeLater) {
  EXPECT_THAT(refusal_after_edit("\"node\": 0", "\"node\": 2"), HasSubstr("gpus[0].place.node is 2"));
  EXPECT_THAT(refusal_after_edit("\"nearest_nics\": [", "\"nearest_nics\": [4,"), HasSubstr("has 4 NICs"));
  EXPECT_THAT(refusal_after_edit("\"links\": [", "\"links\": [{},"), HasSubstr("links has 4 entries"));
  EXPECT_THAT(refusal_after_edit("\"distances\": [", "\"distances\": [1,"), HasSubstr("distances has 3"));
  EXPECT_THAT(refusal_after_edit("\"card_bridges\": 0", "\"card_bridges\": 2"),
              HasSubstr("card_bridges is 2"));
  EXPECT_THAT(refusal_after_edit("\"cores\": 2", "\"cores\": 3"), HasSubstr("cores is 3"));
  EXPECT_THAT(refusal_after_edit("\"wave_size\": 64", "\"wave_size\": 0"), HasSubstr("wave_size is 0"));
  EXPECT_THAT(machine_refusal(R"({"schema": 1, "topology": [{}]})"), HasSubstr("number of nodes is 0"));
}

TEST(MachineFile, SaysWhyAFileCannotBeRead) {
  const ScratchFolder folder;
  EXPECT_THAT([&] { load_machines(folder.path()); },
              testing::ThrowsMessage<InputError>(HasSubstr("directory")));
  EXPECT_THAT([&] { load_machines(folder.file("absent")); },
              testing::ThrowsMessage<InputError>(HasSubstr("cannot read")));
  EXPECT_THAT([] { load_machines("/dev/zero"); },
              testing::ThrowsMessage<InputError>(HasSubstr("holds NUL bytes")));
  const std::string large = folder.write("large.json", "");
  std::filesystem::resize_file(large, (1 << 30) + 1);
  EXPECT_THAT([&] { load_machines(large); }, testing::ThrowsMessage<InputError>(HasSubstr("limit of 1 GiB")));
}

TEST(MachineFile, IsReadOneMachineAtATimeWithTheSameResult) {
  const ScratchFolder folder;
  const Cluster cluster = make_cluster(example_machine(), 3);
  std::string text = machine_file_text(cluster);
  text.insert(1, R"("tests": [{"topology": [1]}, [2], 3], "settings": {"a": [4]},)");
  EXPECT_EQ(load_machines(folder.write("result.json", text)), cluster);

  const auto refuses = [&](const std::string& json, const std::string& cause) {
    EXPECT_THAT([&] { load_machines(folder.write("bad.json", json)); },
                testing::ThrowsMessage<InputError>(HasSubstr(cause)))
        << json;
  };
  refuses(text.insert(text.rfind("\"hostname"), "\"fan\": 1,"), "topology[2]: unknown field");
  refuses(R"({"topology": [{"fan": 1}], "schema": 2})", "schema 2 is newer");
  refuses(R"({"schema": 1, "topology": [7]})", "topology[0]: expected an object");
  refuses(R"({"schema": 1, "topology": {"nodes": []}})", "topology: expected a list");
  refuses(R"({"schema": 1, "topology": []})", "holds no machine");
  refuses(R"([[{"schema": 1}]])", "expected an object");
}

TEST(MachineFile, AMachineComesBackFromItsDifferencesWithAnyOther) {
  Machine full = example_machine();
  full.identity.serial = "S1";
  full.gpus.at(0).fabric_links = 18;
  Machine bare = example_machine();
  bare.hostname = "";
  bare.gpus.at(0).fabric_links.reset();
  bare.gpus.at(0).place.path.clear();
  const Cluster machines = {full, bare, one_nvidia_gpu_machine()};
  for (const Machine& known : machines) {
    EXPECT_EQ(machine_differences(known, known), "{}");
    for (const Machine& machine : machines)
      EXPECT_EQ(with_differences(known, machine_differences(machine, known), "rank 1"), machine);
  }
  EXPECT_THAT([&] { with_differences(full, R"({"nodes": []})", "rank 1"); },
              testing::ThrowsMessage<InputError>(HasSubstr("rank 1: ")));
}

TEST(MachineFile, RefusesAnEndlessList) {
  std::string cpus;
  for (int i = 0; i < 1 << 17; ++i) cpus += "0,";
  EXPECT_THAT(refusal_after_edit("\"cpus\": [", "\"cpus\": [" + cpus),
              HasSubstr("nodes[0].cpus: longer than"));
}

TEST(MachineFile, ShippedOnesSayWhereTheyComeFrom) {
  for (const char* name : {"mi300x-8", "h100-8", "workstation-2"}) {
    EXPECT_THAT(shipped_machine(name).origin, HasSubstr("written from public specifications"));
  }
  const Machine mi300x = shipped_machine("mi300x-8");
  EXPECT_EQ(std::tuple(mi300x.nodes.size(), mi300x.gpus.size(), mi300x.nics.size()), std::tuple(2U, 8U, 8U));
  EXPECT_FALSE(shipped_machine("workstation-2").gpus.at(0).links.at(1).peer_access);
}

}  // namespace
}  // namespace xferbench
