#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <keel/archive.hpp>
#include <map>
#include <optional>
#include <string>

#include "support/files.hpp"
#include "support/keel_process.hpp"
#include "support/plugin_rig.hpp"
#include "support/results.hpp"

namespace keel::test {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

inline std::vector<std::string> names_in(Archive& archive, std::string_view prefix = "") {
  std::vector<std::string> names;
  must(archive.list(prefix, [&](const ListedObject& object) { names.emplace_back(object.name); }));
  std::ranges::sort(names);
  return names;
}

inline Status try_list(Archive& archive) {
  return archive.list("", [](const ListedObject&) {});
}

/// Starts with none of AWS's environment variables, and puts the environment back at its end.
class S3Fixture : public ::testing::Test {
 protected:
  S3Fixture() {
    for (const char* name : {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN",
                             "AWS_REGION", "AWS_DEFAULT_REGION"})
      set_variable(name, "");
  }
  ~S3Fixture() override {
    for (const auto& [name, value] : earlier_)
      value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  }

  void set_variable(const char* name, const std::string& value) {
    const char* const now = std::getenv(name);
    earlier_.emplace(name, now == nullptr ? std::nullopt : std::optional<std::string>{now});
    setenv(name, value.c_str(), 1);
  }

  /// Each value is TOML, and an empty one leaves the setting out.
  using Settings = std::map<std::string, std::string>;

  /// With made-up credentials and the bucket "keel", unless `settings` has others.
  Result<std::unique_ptr<Archive>> create(const std::string& endpoint, Settings settings = {}) {
    settings.insert({{"endpoint", "'" + endpoint + "'"},
                     {"bucket", "'keel'"},
                     {"access_key_id", "'the-key'"},
                     {"secret_access_key", "'the-secret'"}});
    std::string toml;
    for (const auto& [name, value] : settings) {
      if (!value.empty()) toml += fmt::format("{} = {}\n", name, value);
    }
    return rig.create<Archive>("archive.s3", toml);
  }

  PluginRig rig;

 private:
  std::map<std::string, std::optional<std::string>> earlier_;
};

}  // namespace keel::test
