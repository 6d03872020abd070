#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace xferbench {

// The flags that belong to no setting and no sink. Each takes a value.
inline constexpr std::array kCommandFlags = {"--machine", "--output", "--tolerance"};

// The command line, split into words and flags. A command takes the flags that it obeys, and what
// is left is refused.
class Arguments {
 public:
  // `all` starts with the program's name. Throws InputError.
  explicit Arguments(std::vector<std::string> all);

  [[nodiscard]] const std::vector<std::string>& all() const { return all_; }
  [[nodiscard]] const std::vector<std::string>& words() const { return words_; }
  [[nodiscard]] std::string run_name() const;  // the first word, without the folder of a config file
  [[nodiscard]] bool wants_help() const { return help_; }
  [[nodiscard]] bool wants_version() const { return version_; }

  std::optional<std::string> take(const std::string& flag);  // the last one given
  std::vector<std::string> take_all(const std::string& flag);
  void refuse_other_flags() const;

 private:
  std::vector<std::string> all_;
  std::vector<std::string> words_;
  std::map<std::string, std::vector<std::string>> flags_;
  bool help_ = false;
  bool version_ = false;
};

}  // namespace xferbench
