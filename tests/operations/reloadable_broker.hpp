#pragma once

#include "operations/fixture.hpp"

namespace keel::test {

/// A broker whose configuration can be changed and reloaded.
class ReloadableBroker {
 public:
  explicit ReloadableBroker(const std::string& toml) {
    write_file(folder_.path() / "keel.toml", toml);
    process_.emplace(Arguments{"serve", "-c", "keel.toml", "--ready-file", "ready"},
                     folder_.path());
    if (process_->read_line().empty()) throw std::runtime_error(process_->errors());
  }

  std::string address(const std::string& name) const {
    return json::parse(read_file(folder_.path() / "ready")).at(name);
  }
  std::string log() const { return process_.value().errors(); }

  /// What the broker then logs.
  std::string reload(const std::string& toml) {
    write_file(folder_.path() / "keel.toml", toml);
    const std::size_t before = log().size();
    kill(process_.value().pid(), SIGHUP);
    const auto news = [&] { return log().substr(before); };
    EXPECT_TRUE(becomes(news, ::testing::ContainsRegex("reloaded|cannot reload.*\n")));
    return news();
  }

 private:
  TempDir folder_;
  std::optional<KeelProcess> process_;
};

}  // namespace keel::test
