#pragma once

#include "operations/fixture.hpp"

namespace keel::test {

/// A broker whose log is so small that `fill_log` pushes earlier messages out of it. `tables` may
/// add an archive. With no `name_server`, it is its own.
inline std::string small_log_toml(const std::filesystem::path& store, std::string_view tables,
                                  std::string_view name = "broker-a",
                                  const std::string& name_server = {}) {
  return fmt::format(
      R"(
      [broker]
      name = "{}"
      test_controls = true
      {}
      [storage.commitlog]
      path = "{}"
      flush = "async"
      reserve = "1MiB"
      segment_size = "1MiB"
      retention_size = "2MiB"
      [replication.standalone]
      [filter.tag]
      [allocator.average]
      [transport.http]
      listen = "127.0.0.1:0"
      [transport.remoting]
      listen = "127.0.0.1:0"
      {}
      {})",
      name, name_server.empty() ? "" : fmt::format("nameservers = ['{}']", name_server),
      store.string(), name_server.empty() ? "nameserver_listen = '127.0.0.1:0'" : "", tables);
}

inline std::string folder_archive_table(const std::filesystem::path& folder) {
  return fmt::format("[archive.folder]\npath = '{}'\n", folder.string());
}

inline void fill_log(const BrokerProcess& broker) {
  RemotingClient client{broker.address("remoting")};
  client.create_topic("filler", 1);
  for (int i = 0; i < 50; ++i) client.send("filler", 0, std::string(100 << 10, 'x'));
}

/// Each as "subject: problem: evidence".
inline std::string doctor_findings(const Shell& shell) {
  std::string text;
  for (const json& one : json::parse(shell.run({"doctor", "--watch", "1ms", "--json"}).output)) {
    text += fmt::format("{}: {}: {}\n", one.value("subject", ""), one.value("problem", ""),
                        one.value("evidence", ""));
  }
  return text;
}

}  // namespace keel::test
