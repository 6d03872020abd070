#include "base/json_writer.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "base/json_input.hpp"

namespace xferbench {
namespace {

std::string written_sample(JsonWriter::Layout layout) {
  JsonWriter json(layout);
  json.object([&] {
    json.field("list", std::vector<std::optional<int>>{-1, std::nullopt});
    json.field_if_any("text", std::string());
    json.field_if_any("absent", std::optional<int>());
    json.field_if_any("zero", std::optional(0));
    json.key("objects").objects(std::vector{true}, [&](bool item) { json.field("a", item); });
    json.key("name").text_or_null("");
  });
  return std::string(json.text());
}

TEST(JsonWriter, HasTwoLayouts) {
  EXPECT_EQ(written_sample(JsonWriter::Layout::OneLine),
            R"({"list":[-1,null],"zero":0,"objects":[{"a":true}],"name":null})");
  EXPECT_EQ(written_sample(JsonWriter::Layout::Indented), R"({
 "list": [
  -1,
  null
 ],
 "zero": 0,
 "objects": [
  {
   "a": true
  }
 ],
 "name": null
})");
}

TEST(JsonWriter, NumbersReadBackAndKeepTheirType) {
  using Limits = std::numeric_limits<double>;
  EXPECT_EQ(json_text(std::vector{8.0, 0.1 + 0.2, 1e-5, 1e20}), "[8.0,0.30000000000000004,1e-05,1e+20]");
  EXPECT_EQ(json_text(std::vector{Limits::infinity(), Limits::quiet_NaN()}), "[null,null]");
  EXPECT_EQ(json_text(UINT64_MAX), "18446744073709551615");
  for (const double number : {Limits::max(), Limits::min(), Limits::denorm_min(), 1 / 3.0, std::sqrt(2e31)})
    EXPECT_EQ(JsonInput::parse(json_text(number), "j").number(), number);
}

TEST(JsonWriter, AnyBytesGiveValidText) {
  using namespace std::string_literals;
  EXPECT_EQ(json_text("\"\\\n\0\u20AC\U0001F600"s), "\"\\\"\\\\\\n\\u0000\u20AC\U0001F600\"");
  // Latin-1, a character that is cut short, a stray second byte, an overlong form and a surrogate.
  for (const std::string bad : {"\xFC", "\xE2\x82", "\x80", "\xC0\xAF", "\xED\xA0\x80"}) {
    EXPECT_EQ(json_text("Z" + bad + "rich"), "\"Z\uFFFDrich\"");
    EXPECT_EQ(json_text(bad), "\"\uFFFD\"");
  }
}

}  // namespace
}  // namespace xferbench
