#include "base/json_input.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/file_descriptor.hpp"
#include "tests/support/run_program.hpp"

namespace xferbench {
namespace {

auto refuses_json_with(const std::string& cause) {
  return testing::ThrowsMessage<InputError>(testing::HasSubstr(cause));
}

TEST(JsonInput, AWholeNumberMayHaveAPoint) {
  EXPECT_EQ(JsonInput::parse("8.0", "j").integer(), 8);
  EXPECT_EQ(JsonInput::parse("2e10", "j").whole_number(), 20'000'000'000U);
  for (const char* text : {"8.5", "-8.0", "1e19", "\"8\""}) {
    EXPECT_THAT([&] { (void)JsonInput::parse(text, "j").whole_number(); }, refuses_json_with("whole number"));
  }
}

TEST(JsonInput, ASizeIsANumberOrHasAUnit) {
  for (const char* text : {"1073741824", R"("1073741824")", R"("1G")", R"(" 1 GiB ")", R"("1024mb")"})
    EXPECT_EQ(JsonInput::parse(text, "j").size(), 1U << 30) << text;
  EXPECT_THAT([] { (void)JsonInput::parse(R"({"a": "1X"})", "j").at("a").size(); },
              refuses_json_with("j: a: '1X' is not a size"));
}

TEST(JsonInput, AnotherEncodingIsNamed) {
  using namespace std::string_literals;
  const std::vector<std::pair<std::string, std::string>> causes = {
      {"\xFF\xFE{\0}\0"s, "j is saved as UTF-16"},
      {"\xFE\xFF\0{\0}"s, "j is saved as UTF-16"},
      {"\xFF\xFE\0\0{\0\0\0"s, "j is saved as UTF-32"},
      {"\0\0\xFE\xFF\0\0\0{"s, "j is saved as UTF-32"},
      {"{\0}\0"s, "UTF-16"},
      {"\0{\0}"s, "UTF-16"},
      {"\x1F\x8B\x08\0"s, "compressed"},
      {"[\"Z\xFCrich\"]", "Save the file as UTF-8"}};
  const ScratchFolder folder;
  for (const auto& cause : causes) {
    const std::string file = folder.write("j", cause.first);
    EXPECT_THAT([&] { JsonInput::load(file, 100); }, refuses_json_with(cause.second));
  }
}

TEST(JsonInput, ACommonSlipIsNamed) {
  const std::vector<std::pair<std::string, std::string>> causes = {{"", "is empty"},
                                                                   {R"({"a": 1,})", "No comma"},
                                                                   {"[1,]", "No comma"},
                                                                   {"```json\n{}", "Remove the ```"},
                                                                   {"{'a': 1}", "double quotes"},
                                                                   {"{\u201Ca\u201D: 1}", "curly quote"},
                                                                   {"[\u00A01]", "no-break space"}};
  for (const auto& cause : causes)
    EXPECT_THAT([&] { JsonInput::parse(cause.first, "j"); }, refuses_json_with(cause.second));
  EXPECT_THAT([] { (void)JsonInput::parse(R"("3%")", "j").number(); },
              refuses_json_with("without quotes or a unit, and found \"3%\""));
}

TEST(JsonInput, BadSyntaxIsGivenWithItsPlace) {
  const std::vector<std::pair<std::string, std::string>> causes = {
      {"{\r\n \"a\": 1\r\n \"b\": 2}", R"(line 3, column 2: expected ',' or '}', and found '"b": 2}')"},
      {"\xEF\xBB\xBF[True]", "line 1, column 2: expected a value, and found 'True]'"},
      {"[1,\n2", "line 2, column 2: expected ',' or ']', and found the end of the file"},
      {"[\"a,\n1]", "line 1, column 5: expected a closing quote"},
      {R"(["C:\data"])", "column 6: expected an escape"},
      {R"(["\udc00"])", "one half of a surrogate pair"},
      {R"({"\udc00": 1})", "one half of a surrogate pair"},
      {R"(["\ud800a"])", "one half of a surrogate pair"},
      {"{} {}", "column 4: expected the end of the file"},
      {"[1] /* a", "expected a comment"},
      {"[1e400]", "too large"},
      {"[1.8e308]", "too large"},
      {"[" + std::string(400, '9') + "]", "too large"}};
  for (const auto& cause : causes)
    EXPECT_THAT([&] { JsonInput::parse(cause.first, "j"); }, refuses_json_with(cause.second));
}

TEST(JsonInput, NumbersAreExact) {
  EXPECT_EQ(JsonInput::parse("18446744073709551615", "j").whole_number(), UINT64_MAX);
  EXPECT_EQ(JsonInput::parse("18446744073709551616", "j").number(), 0x1p64);
  EXPECT_EQ(JsonInput::parse("0.9868011474609375", "j").number(), 0.9868011474609375);
  EXPECT_EQ(JsonInput::parse("2.2250738585072011e-308", "j").number(), 2.2250738585072011e-308);
  EXPECT_EQ(JsonInput::parse("1e-999", "j").number(), 0);
  EXPECT_EQ(JsonInput::parse("-8", "j").as_typed(), "-8");
  EXPECT_THAT([] { (void)JsonInput::parse("-8", "j").number(); }, refuses_json_with("not negative"));
  EXPECT_THAT([] { (void)JsonInput::parse("2147483648", "j").integer(); },
              refuses_json_with("to 2147483647"));
}

TEST(JsonInput, AKeyMayRepeatOnlyInAnotherObject) {
  const JsonInput document = JsonInput::parse(R"({"b": {"a": 1, "b": 2}, "a": 3, "": 4})", "j");
  EXPECT_THAT(document.keys(), testing::ElementsAre("", "a", "b"));
  EXPECT_EQ(document.at("a").integer(), 3);
  EXPECT_THAT([] { JsonInput::parse(R"({"a": {"b": [1]}, "c": 2, "\u0061": 3})", "j"); },
              refuses_json_with("\"a\" appears twice"));
}

TEST(JsonInput, ACommentEndsWithAnyKindOfLineEnd) {
  const ScratchFolder folder;
  for (const char* end : {"\n", "\r\n", "\r"}) {
    for (const size_t length : {0, 65532, 65533, 65534}) {
      const std::string text = "//" + std::string(length, '-') + end + "7" + end;
      EXPECT_EQ(JsonInput::load(folder.write("j", text), 1 << 20).integer(), 7);
      EXPECT_THAT([&] { JsonInput::load(folder.write("j", text + "x"), 1 << 20); },
                  refuses_json_with("line 3, column 1:"));
    }
  }
}

// A file is read in chunks of 64 KiB. Each byte of the text takes its turn at the start of the second.
TEST(JsonInput, AChunkMayEndAnywhere) {
  const std::string text = "{\"n\u00E4me\": \"\\u20AC\u20AC\", /* c */\n\"x\": [-1, 12.5e1, true]}";
  const ScratchFolder folder;
  for (size_t before = 0; before <= text.size() + 1; ++before) {
    const size_t lines = (size_t{1} << 16) - before;
    const JsonInput document = JsonInput::load(folder.write("j", std::string(lines, '\n') + text), 1 << 20);
    ASSERT_EQ(document.at("n\u00E4me").text(), "\u20AC\u20AC");
    ASSERT_EQ((*++document.at("x").items()).number(), 125);
    ASSERT_THAT([&] { JsonInput::load(folder.write("j", std::string(lines, '\n') + text + "x"), 1 << 20); },
                refuses_json_with("line " + std::to_string(lines + 2) + ", column 25:"));
  }
}

TEST(JsonInput, APipeIsReadUpToTheLimit) {
  const auto piped = [](const std::string& text, std::uint64_t max_bytes) {
    std::array<int, 2> ends{};
    EXPECT_EQ(pipe(ends.data()), 0);
    const FileDescriptor reader(ends[0]);
    EXPECT_EQ(write(FileDescriptor(ends[1]).get(), text.data(), text.size()), std::ssize(text));
    return JsonInput::load("/proc/self/fd/" + std::to_string(reader.get()), max_bytes);
  };
  const std::string text = std::string(2047, ' ') + "7";
  EXPECT_EQ(piped(text, 2048).integer(), 7);
  EXPECT_THAT([&] { piped(text, 1024); }, refuses_json_with("larger than the limit of 1 KiB"));
}

TEST(JsonInput, AnEndlessTextIsNotCollected) {
  const ScratchFolder folder;
  const std::string file = folder.write("j", "[\"" + std::string(1 << 20, 'a'));
  EXPECT_THAT([&] { JsonInput::load(file, 8 << 20, 1 << 20); },
              refuses_json_with("memory that can be spared"));
}

TEST(JsonInput, ARefusalGivesThePath) {
  const JsonInput document = JsonInput::parse(R"({"a":[[],0],"b":{"c":[0,[1,"x"],2]},"d":1})", "j");
  const auto read_numbers = [&] {
    for (const JsonInput& item : (*++document.at("b").at("c").items()).items()) (void)item.integer();
  };
  EXPECT_THAT(read_numbers, refuses_json_with("j: b.c[1][1]: expected a whole number"));
  EXPECT_THAT([&] { (void)(*document.at("a").items()).number(); }, refuses_json_with("j: a[0]: expected a"));
  EXPECT_THAT([&] { (void)document.items(); }, refuses_json_with("j: expected a list"));
}

// Each text breaks off, which would be the complaint if it were read to its end.
TEST(JsonInput, AFileOfAnotherKindIsRefusedEarly) {
  std::string zeros = R"({"data": {"schema": 1, "rows": [)";
  for (int i = 0; i < 1 << 20; ++i) zeros += "0,";
  EXPECT_THAT([&] { JsonInput::parse(zeros, "j"); }, refuses_json_with("\"schema\" is missing"));
  EXPECT_THAT([&] { JsonInput::parse(R"({"schema": 1, "a": )" + zeros + "{},", "j"); },
              refuses_json_with("a list is longer"));
  std::string keys = "{";
  for (int i = 0; i < 5000; ++i) keys += "\"" + std::to_string(i) + "\":0,";
  EXPECT_THAT([&] { JsonInput::parse(keys, "j"); }, refuses_json_with("more than 4096 fields"));
}

TEST(JsonInput, AFileWithASchemaMayHoldAnyNumberOfTimes) {
  std::string text = R"({"schema": 1, "samples": [)";
  for (int i = 0; i < 1 << 20; ++i) text += "0.5,";
  const ScratchFolder folder;
  const std::string file = folder.write("j", text + R"(0.5], "last": 7})");
  EXPECT_EQ(JsonInput::load(file, 8 << 20).at("last").integer(), 7);
  EXPECT_THAT([&] { JsonInput::load(file, 2 << 20); }, refuses_json_with("larger than the limit of 2 MiB"));
  EXPECT_THAT([&] { JsonInput::load(file, 8 << 20, 16 << 20); },
              refuses_json_with("more than the 8 MiB of memory"));
}

}  // namespace
}  // namespace xferbench
