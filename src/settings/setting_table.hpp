#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "settings/settings.hpp"

namespace xferbench {

// What other code needs to know about a setting. A row holds any of them, joined with `|`.
enum SettingProperty : std::uint16_t {
  kSwitch = 1 << 0,         // its flag needs no value
  kNoFlag = 1 << 1,         // it is only a variable
  kTuned = 1 << 2,          // while it is unset, the value is chosen for the hardware
  kRandom = 1 << 3,         // while it is unset, each run draws a value
  kPerRank = 1 << 4,        // it may differ between ranks
  kCommandOnly = 1 << 5,    // the library refuses it
  kNoBearing = 1 << 6,      // it changes no figure, so runs that differ in it are still alike
  kInLimitFiles = 1 << 7,   // a limit file may set it
  kSlowsKernels = 1 << 8,   // another value than the default may make a kernel many times slower
  kReusesBuffers = 1 << 9,  // another value than the default may leave the data in a cache
  kInputFile = 1 << 10,     // it names a file that no output may replace
  kOutputFile = 1 << 11,    // it names a file that the run writes
  kCommonName = 1 << 12,    // other programs use its variable too, so an unusable value there is ignored
};

// One setting, bound to the field that holds its value. What the field holds when the row is made
// is the default. The row gives the variable, the flag, the help, the echo and the manual's line.
struct Setting {
  std::string name;  // the variable
  std::string help;
  std::string accepted;                              // "1..99"
  std::function<void(std::string_view)> parse;       // throws InputError with the cause alone
  std::function<std::optional<std::string>()> text;  // parses back; empty while the field is unset
  std::string unset_meaning = "none";
  std::string echo;  // replaces the help in the echo; `{}` is the value
  unsigned properties = 0;
  std::set<std::string>* given_names = nullptr;  // Settings::given, in the rows of general settings

  [[nodiscard]] bool has_any(unsigned wanted) const { return (properties & wanted) != 0; }
  [[nodiscard]] bool is_given() const { return given_names != nullptr && given_names->contains(name); }

  // What an empty optional field stands for, such as "all GPUs".
  [[nodiscard]] Setting when_unset(std::string meaning) &&;
  [[nodiscard]] Setting echoed_as(std::string pattern) &&;
};

using SettingTable = std::vector<Setting>;
using SettingValues = std::vector<std::pair<std::string, std::string>>;  // variable and value

// The start of a row: "NUM_LAPS", or with properties {"HIDE_ENV", kPerRank | kNoBearing}.
struct SettingName {
  SettingName(const char* text, unsigned any = 0) : variable(text), properties(any) {}
  SettingName(std::string text, unsigned any = 0) : variable(std::move(text)), properties(any) {}
  std::string variable;
  unsigned properties = 0;
};

// The integers that a setting takes.
struct Bounds {
  std::int64_t least = std::numeric_limits<std::int64_t>::min();
  std::int64_t most = std::numeric_limits<std::int64_t>::max();
  std::int64_t multiple_of = 1;
  std::vector<std::int64_t> only;  // if not empty, these and no others
};

inline Bounds between(std::int64_t least, std::int64_t most, std::int64_t multiple_of = 1) {
  return {.least = least, .most = most, .multiple_of = multiple_of};
}
inline Bounds at_least(std::int64_t least, std::int64_t multiple_of = 1) {
  return {.least = least, .multiple_of = multiple_of};
}
inline Bounds one_of(std::vector<std::int64_t> values) { return {.only = std::move(values)}; }

// Refers to a T or an optional T, which must outlive the row.
template <typename T>
class Field {
 public:
  Field(T& field) : plain_(&field) {}
  Field(std::optional<T>& field) : optional_(&field) {}

  void set(T value) const { (plain_ ? *plain_ : optional_->emplace()) = std::move(value); }
  [[nodiscard]] const T* get() const { return plain_ ? plain_ : *optional_ ? &**optional_ : nullptr; }

 private:
  T* plain_ = nullptr;
  std::optional<T>* optional_ = nullptr;
};

// Integers and sizes take the suffixes of parse_size. Lists are comma-separated, and an integer
// list may hold ranges: "0,4-7".
Setting switch_setting(SettingName name, Field<bool> field, std::string help);
Setting integer_setting(SettingName name, Field<int> field, const Bounds& bounds, std::string help);
Setting size_setting(SettingName name, Field<std::uint64_t> field, const Bounds& bounds, std::string help);
Setting number_setting(SettingName name, Field<double> field, double least, double most, std::string help);
Setting list_setting(SettingName name, Field<std::vector<int>> field, const Bounds& bounds, std::string help);
Setting size_list_setting(SettingName name, Field<std::vector<std::uint64_t>> field, const Bounds& bounds,
                          std::string help);
Setting text_setting(SettingName name, Field<std::string> field, std::string help);
Setting seed_setting(SettingName name, Field<std::uint64_t> field, std::string help);  // any 64 bits

// Takes one of `words`, in any letter case. `set` takes its index among them, and `get` returns one.
Setting word_setting(SettingName name, const std::vector<std::string>& words, std::function<void(size_t)> set,
                     std::function<size_t()> get, std::string help);

// A setting for an enum. `words` name its enumerators, in their order.
template <typename Enum>
Setting choice_setting(SettingName name, Enum& field, const std::vector<std::string>& words,
                       std::string help) {
  return word_setting(
      std::move(name), words, [&field](size_t word) { field = static_cast<Enum>(word); },
      [&field] { return static_cast<size_t>(field); }, std::move(help));
}

// For settings that parse their own text. Their InputError gives the cause, and `assign` adds the name.
std::int64_t parse_integer(std::string_view text, const Bounds& bounds);
std::vector<std::string_view> split_list(std::string_view text);

// Stores `text`, or throws InputError naming the setting, or `given_as` if the user typed its flag.
void assign(const Setting& setting, std::string_view text, std::string_view given_as = {});
void assign_given(const Setting& setting, std::string_view text,
                  std::string_view given_as = {});  // by the user

std::string flag_of(const Setting& setting);         // NUM_ITERATIONS: "--num-iterations"
std::string shown_value(const Setting& setting);     // its text, or `unset_meaning`
SettingValues values_of(const SettingTable& table);  // of those that are set
const Setting* find_setting(const SettingTable& table, std::string_view name);

struct SettingGroup {
  enum class Hardware : std::uint8_t { Any, Gpu, Nic, Drive };

  std::string title;
  SettingTable settings;
  Hardware hardware = Hardware::Any;  // the group is printed only on a machine that has this
};

// The general settings, bound to `settings`: by topic, and as one table.
std::vector<SettingGroup> general_setting_groups(Settings& settings);
SettingTable general_settings(Settings& settings);

// Whether the general setting of that name has any of the properties. False for other names.
bool setting_has_any(std::string_view name, unsigned properties);

}  // namespace xferbench
