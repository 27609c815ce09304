// Turns RocketMQ's configuration files into Keel's.
#pragma once

#include <keel/result.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace keel::migration {

class Conversion {
 public:
  /// `value` is TOML. A table is printed where it was first named.
  void set(const std::string& table, std::string_view key, std::string_view value);
  void add_table(const std::string& table) { lines_of(table); }

  /// Never give it a value, which may be a secret.
  void leave_out(std::string_view key, std::string_view why);

  /// For something that is carried over as it works, though not as it may have been meant.
  void warn(std::string_view what);
  /// RocketMQ asked for credentials under this key.
  void expect_users(std::string_view key) { key_that_needs_users_ = key; }

  std::string toml() const;
  /// One line for each key that was not carried over, and for each warning.
  std::vector<std::string> remarks() const;

 private:
  std::string& lines_of(const std::string& table);

  std::vector<std::pair<std::string, std::string>> tables_;
  std::vector<std::string> remarks_;
  std::string key_that_needs_users_;
};

std::string to_toml_list(const std::vector<std::string>& texts);

/// Fails if Keel would promise less about messages than RocketMQ did. `master` is the address of a
/// slave's master, in place of the file's.
Status convert_broker_conf(std::string_view text, const std::string& master, Conversion& out);

Status convert_acl(const std::string& text, Conversion& out);

}  // namespace keel::migration
