#pragma once

#include <gmock/gmock.h>

#include <keel/client/push_consumer.hpp>
#include <nlohmann/json.hpp>

#include "support/any_broker.hpp"
#include "support/becomes.hpp"
#include "support/results.hpp"

namespace keel::test {

using Arguments = std::vector<std::string>;
using nlohmann::json;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

inline std::string numbered_lines(int first, int end) {
  std::string lines;
  for (int i = first; i < end; ++i) lines += std::to_string(i) + "\n";
  return lines;
}

/// One member of each row.
inline std::vector<json> column(const json& rows, const char* name) {
  std::vector<json> cells;
  for (const json& row : rows) cells.push_back(row.at(name));
  return cells;
}

/// Runs `keel` against one cluster.
class Shell {
 public:
  explicit Shell(const std::string& name_server) : environment_{"NAMESRV_ADDR=" + name_server} {}

  Finished run(Arguments arguments, std::string_view input = {}) const {
    return run_keel(std::move(arguments), folder_.path(), environment_, input);
  }

  /// Its output. A failure ends the test.
  std::string keel(Arguments arguments, std::string_view input = {}) const {
    const Finished finished = run(std::move(arguments), input);
    if (finished.exit_code != 0) throw std::runtime_error(finished.errors);
    return finished.output;
  }

  json report(Arguments arguments, std::string_view input = {}) const {
    arguments.emplace_back("--json");
    return json::parse(keel(std::move(arguments), input));
  }

  ::testing::AssertionResult exits(int code, Arguments arguments, std::string_view complaint,
                                   std::string_view input = {}) const {
    const Finished finished = run(std::move(arguments), input);
    return ::testing::AssertionResult(finished.exit_code == code &&
                                      finished.errors.find(complaint) != std::string::npos)
           << "it exited with " << finished.exit_code << ": " << finished.errors;
  }

  /// Another program finds `keel` on its PATH.
  KeelProcess start(Arguments arguments, const char* program = KEEL_EXECUTABLE) const {
    Arguments environment = environment_;
    environment.push_back("PATH=" + std::filesystem::path{KEEL_EXECUTABLE}.parent_path().string() +
                          ":/usr/bin:/bin");
    return {std::move(arguments), folder_.path(), environment, program};
  }

  /// Apache's broker indexes a message a moment after it acknowledges it.
  void fill(const std::string& name, int queues, int lines) const {
    keel({"topic", "create", name, "--queues", std::to_string(queues)});
    keel({"send", name}, numbered_lines(0, lines));
    await_messages(name, lines);
  }

  void await_messages(const std::string& name, int count) const {
    EXPECT_TRUE(
        becomes([&] { return report({"topic", "describe", name})["messages"].get<int>(); }, count));
  }

  const std::string topic = AnyBroker::name("topic");
  const std::string group = AnyBroker::name("group");

 private:
  TempDir folder_;
  Arguments environment_;
};

class WithShell : public ::testing::Test, protected AnyBroker, public Shell {
 protected:
  WithShell() : Shell(name_server()) {}

  /// Has the group fail every message of the topic, until so many are dead.
  void bury(const std::string& failed_topic, const std::string& failing_group,
            std::size_t count) const {
    const auto failing =
        must(client::PushConsumer::start({.connection = {name_server()},
                                          .group = failing_group,
                                          .subscriptions = {{failed_topic, {}}},
                                          .start = client::Start::first(),
                                          .orderly = true,
                                          .max_retries = 0},
                                         [](auto /*messages*/) { return client::Outcome::retry; }));
    EXPECT_TRUE(becomes([&] { return report({"dlq", "list", failing_group}).size(); }, count));
  }
};

}  // namespace keel::test
