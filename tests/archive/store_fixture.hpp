// A broker whose small log soon moves topic "orders" to the archive, and the commands for its
// store.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "operations/fixture.hpp"
#include "plugins/replication/replica_process.hpp"

namespace keel::test::stores {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

inline const std::string small_log = "segment_size = '64KiB'\nretention_size = '256KiB'\n";

inline std::string body_at(std::size_t offset) {
  return fmt::format("plain text {:<4000}", offset);
}

inline Bodies bodies_up_to(std::size_t end) {
  Bodies bodies;
  while (bodies.size() < end) bodies.push_back(body_at(bodies.size()));
  return bodies;
}

/// The names of the objects in a folder archive, or in a backup's `keel-archive`, without markers.
inline Names objects_in(const fs::path& folder) {
  Names names;
  if (!fs::exists(folder)) return names;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator{folder}) {
    std::string name = entry.path().lexically_relative(folder);
    std::ranges::replace(name, '.', '/');
    if (entry.is_regular_file() && !name.ends_with("marker")) names.insert(name);
  }
  return names;
}

/// One broker's folders. It can be stopped and started again.
class ArchivingBroker {
 public:
  std::string config() const {
    return fmt::format(R"(
        [broker]
        test_controls = true
        [transport.remoting]
        listen = '127.0.0.1:0'
        nameserver_listen = '127.0.0.1:0'
        [filter.tag]
        [replication.standalone]
        [storage.commitlog]
        path = '{}'
        reserve = '1MiB'
        flush = 'async'
        {}
        [archive.folder]
        path = '{}'
        {})",
                       store.c_str(), small_log, archive.c_str(), more_tables);
  }

  void start() { process_.emplace(config()); }
  void stop() { ASSERT_EQ(running().terminate(), 0); }
  BrokerProcess& running() {
    if (!process_) throw std::logic_error("the broker has not been started");
    return *process_;
  }

  std::string keel(Arguments arguments) {
    return Shell{running().address("nameserver")}.keel(std::move(arguments));
  }

  void start_with_orders() {
    start();
    keel({"topic", "create", "orders", "--queues", "1", "--retention", "forever"});
  }

  /// Sends more than the log holds, and waits until all that it held before is in the archive only.
  void outgrow_log() {
    const std::set<fs::path> segments(fs::directory_iterator{store / "log"}, {});
    RemotingClient client{running().address("remoting")};
    for (int i = 0; i < 120; ++i) client.send("orders", 0, body_at(sent++));
    if (!eventually([&] { return !fs::exists(*segments.rbegin()); })) {
      throw std::runtime_error("nothing was archived:\n" + running().log());
    }
  }

  /// Makes it rewrite and sweep now.
  void hasten() { keel({"clock", "advance", "10m"}); }

  Bodies bodies() {
    RemotingClient client{running().address("remoting")};
    for (Bodies all;;) {
      const Frame reply = client.pull("readers", "orders", 0, std::ssize(all));
      if (reply.response_code() == ResponseCode::pull_nothing_new) return all;
      if (reply.response_code() != ResponseCode::success) {
        throw std::runtime_error(fmt::format("offset {}: {}", all.size(), reply.remark));
      }
      for (std::string& body : reply.bodies()) all.push_back(std::move(body));
    }
  }

  /// Runs `keel store`.
  Finished run(Arguments arguments) const {
    write_file(folder.path() / "keel.toml", config());
    arguments.insert(arguments.begin(), "store");
    arguments.insert(arguments.end(), {"-c", "keel.toml"});
    return run_keel(std::move(arguments), folder.path());
  }

  /// Returns its output, and throws if it fails.
  std::string run_ok(Arguments arguments) const {
    const Finished finished = run(std::move(arguments));
    if (finished.exit_code != 0) throw std::runtime_error(finished.output + finished.errors);
    return finished.output;
  }

  TempDir folder;
  fs::path store = folder.path() / "store";
  fs::path archive = folder.path() / "archive";
  std::string more_tables;
  std::size_t sent = 0;

 private:
  std::optional<BrokerProcess> process_;
};

}  // namespace keel::test::stores
