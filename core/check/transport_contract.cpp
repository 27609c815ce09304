// What every transport promises, whatever its protocol.

#include <gtest/gtest.h>

#include <deque>
#include <filesystem>

#include "check/node_suites.hpp"
#include "check/own_ports.hpp"
#include "check/plans.hpp"
#include "check/suite_runner.hpp"
#include "node/node.hpp"

namespace keel::check {
namespace {

using conformance::value_of;

struct TransportSubject {
  PluginUnderTest* plugin;
  Patience patience;
};

class TransportConformance : public testing::TestWithParam<TransportSubject> {
 protected:
  using Running = std::unique_ptr<node::Node>;

  static Result<Running> start(std::vector<node::PlannedPlugin> plugins) {
    static const kernel::SystemClock clock;
    return node::Node::start(plan_node(std::move(plugins)), clock);
  }

  Result<Running> start_broker(std::span<const std::string> addresses = {}) const {
    return start({plan_shipped("storage.memory"), plan_shipped("replication.standalone"),
                  plan_subject(subject, addresses)});
  }

  static std::vector<std::string> addresses_of(const node::Node& running) {
    std::vector<std::string> addresses;
    for (const Endpoint& endpoint : running.endpoints()) addresses.push_back(endpoint.address);
    return addresses;
  }

  /// That it closes its side is the one sign of life that every protocol gives.
  bool serves(const OwnPort& port, std::string_view bytes = {}) const {
    const ClientSocket client{port, patience};
    client.send(bytes);
    client.end();
    return client.await_close();
  }

  /// Clients that have sent nothing, or a part of a request.
  std::deque<ClientSocket> connect_silent_clients() const {
    std::deque<ClientSocket> clients;
    for (const OwnPort& port : listening_ports()) {
      clients.emplace_back(port, patience);
      clients.emplace_back(port, patience).send({"\0", 1});
    }
    return clients;
  }

  static std::ptrdiff_t thread_count() {
    return std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {});
  }

  static constexpr const char* has_no_port = "it listens on no TCP port";
  PluginUnderTest& subject = *GetParam().plugin;
  const Patience patience = GetParam().patience;
};

// `keel config check` does this beside a running broker.
TEST_P(TransportConformance, OpensNoPortUnlessItIsStarted) {
  const Host host = value_of(subject.host(listening_on(subject)));
  const auto created = value_of(subject.plugin().table<Factory<Transport>>().create(host));
  require_no_port("after create. Leave that to start.");
}

TEST_P(TransportConformance, ReportsTheAddressesThatItListensOn) {
  const Running running = value_of(start_broker());
  require_reported(addresses_of(*running));
}

TEST_P(TransportConformance, StartsOrSaysWhyNotOnANodeWithoutStorage) {
  const Result<Running> running = start({plan_subject(subject)});
  if (!running) return require_no_port("after start has failed");
  for (const OwnPort& port : listening_ports()) {
    if (!serves(port, "x\n")) FAIL() << "it starts, but does not serve port " << port.number;
  }
}

TEST_P(TransportConformance, ServesOthersWhileClientsAreSilent) {
  const Running running = value_of(start_broker());
  const std::deque<ClientSocket> silent = connect_silent_clients();
  if (silent.empty()) GTEST_SKIP() << has_no_port;
  for (const OwnPort& port : listening_ports()) {
    if (!serves(port)) FAIL() << "another client ended its connection, and got no close in return";
  }
}

TEST_P(TransportConformance, SurvivesGarbage) {
  const Running running = value_of(start_broker());
  if (listening_ports().empty()) GTEST_SKIP() << has_no_port;
  for (const OwnPort& port : listening_ports()) {
    for (const std::string& garbage : garbage_samples()) {
      if (serves(port, garbage)) continue;
      FAIL() << "it never closes a connection that has ended after " << garbage.size()
             << " bytes that start with " << testing::PrintToString(garbage.substr(0, 8));
    }
  }
}

TEST_P(TransportConformance, FreesTheConnectionsOfClientsThatVanish) {
  const Running running = value_of(start_broker());
  if (listening_ports().empty()) GTEST_SKIP() << has_no_port;
  for (const OwnPort& port : listening_ports()) {
    for (int round = 0; round < 8; ++round) {
      for (const std::string_view bytes : {"", "x", "x\r\n\r\nx\n", "\xff\xff\xff\xff"}) {
        const ClientSocket client{port, patience};
        client.send(bytes);
        if (round % 2 == 0) client.reset_on_close();
      }
      if (!serves(port)) FAIL() << "it stops serving port " << port.number;
    }
    if (!eventually(patience, [&] { return accepted_connections(port) == 0; }))
      FAIL() << "it keeps " << accepted_connections(port) << " sockets open whose clients are gone";
  }
}

TEST_P(TransportConformance, StopsWithConnectionsOpenAndClosesThem) {
  Running running = value_of(start_broker());
  const std::deque<ClientSocket> silent = connect_silent_clients();
  // Once a later client has been served, the silent ones have been accepted.
  for (const OwnPort& port : listening_ports()) serves(port);
  running.reset();
  require_no_port("after it has stopped");
  for (const ClientSocket& client : silent) {
    if (!client.await_close()) FAIL() << "a connection is still open after it has stopped";
  }
}

TEST_P(TransportConformance, EndsItsThreadsWhenItStops) {
  // A library may keep a pool of threads for the process, so only steady growth counts.
  constexpr std::ptrdiff_t rounds = 6;
  value_of(start_broker());
  const std::ptrdiff_t before = thread_count();
  for (std::ptrdiff_t round = 0; round < rounds; ++round) value_of(start_broker());
  if (!eventually(patience, [&] { return thread_count() < before + rounds; }))
    FAIL() << rounds << " starts and stops have left " << thread_count() - before << " threads";
}

TEST_P(TransportConformance, StartsAgainOnTheSamePorts) {
  Running running = value_of(start_broker());
  const std::vector<std::string> addresses = addresses_of(*running);
  {
    // The side that closes first keeps the port busy, unless it has set SO_REUSEADDR.
    const std::deque<ClientSocket> silent = connect_silent_clients();
    for (const OwnPort& port : listening_ports()) serves(port);
    running.reset();
  }
  if (const Result<Running> again = start_broker(addresses); !again)
    FAIL() << again.error().message << " Close its sockets in stop, and set SO_REUSEADDR.";
}

TEST_P(TransportConformance, RefusesATakenPort) {
  const Running first = value_of(start_broker());
  const std::vector<std::string> taken = addresses_of(*first);
  const std::size_t ports = listening_ports().size();
  const std::size_t settings = listening_settings(subject).size();
  if (taken.empty() || settings == 0) GTEST_SKIP() << "it has no address setting called listen";
  // Only its last port is taken, so it has the others to close again.
  std::vector<std::string> wanted(settings, "127.0.0.1:0");
  wanted.back() = taken.front();
  if (start_broker(wanted)) FAIL() << "start succeeds, though " << taken.front() << " is taken";
  if (listening_ports().size() != ports) FAIL() << "it keeps a port after start has failed";
}

// GoogleTest reads this when it starts.
std::vector<TransportSubject> transports;
INSTANTIATE_TEST_SUITE_P(Checked, TransportConformance, testing::ValuesIn(transports));

}  // namespace

bool check_transport(PluginUnderTest& subject, Patience patience, const BeginStep& begin) {
  transports = {{&subject, patience}};
  return run_suite("TransportConformance", begin);
}

}  // namespace keel::check
