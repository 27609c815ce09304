// An operator's connection to a cluster, be it Keel's or Apache's.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <set>
#include "admin/json.hpp"
#include "client/routes.hpp"
#include "remoting/requests/admin.hpp"

namespace keel::admin {

namespace requests = remoting::requests;
using client::Queue;
using client::Replica;

using remoting::JsonDocument;
using remoting::JsonValue;

using remoting::RequestCode;

/// The member of a broker group that is asked.
struct Broker {
  std::string name;
  std::string cluster;
  std::string address;
};

/// A master that runs and serves nothing, because another has its name.
struct RefusedMaster {
  Broker broker;
  std::string reason;
};

/// A broker's topics or groups, by name, with their settings under RocketMQ's names.
using Listing = std::map<std::string, Json>;

/// Receives the progress of a long operation.
using OnProgress = std::function<void(std::int64_t done, std::int64_t total)>;

/// Threading: any thread. Every call waits for its answers.
class Cluster {
 public:
  /// `connection` must have been through `client::complete`. `tls` is as in Session.
  explicit Cluster(const client::Connection& connection, security::TlsProvider tls = {})
      : connection_(connection), session_(connection, {}, std::move(tls)) {}
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster() { session_.close(); }

  const client::Connection& connection() const { return connection_; }
  client::Session& session() { return session_; }
  client::Routes& routes() { return routes_; }

  /// Each fails if a broker group lacks that replica, so that no change starts which cannot end.
  Result<std::vector<Broker>> brokers(Replica replica);
  Result<std::vector<Broker>> brokers_of(const std::string& topic, Replica replica);

  /// Only this broker group needs to have a master.
  Result<Broker> master_of(std::string_view broker);

  /// Those that have reported to the name server. Apache's lists none.
  Result<std::vector<RefusedMaster>> refused_masters();

  /// The broker groups that a master remembers and the name server does not list. Whatever they
  /// hold comes back with them. A master that does not answer within `patience`, or else within the
  /// connection's timeout, is left out.
  std::set<std::string> absent_broker_groups(std::optional<client::Duration> patience = {});
  /// Fails if there are any. In `text`, {} stands for their names.
  Status check_none_absent(std::string_view text);
  /// An error that says that a name is unknown becomes `unavailable` if one of them may know it.
  Error unless_absent(const Error& unknown);

  Result<JsonDocument> read(const Broker& broker, const auto& request) {
    return session_.call(broker.address, request, remoting::read_body);
  }
  Status change(const Broker& broker, const auto& request) {
    return session_.call(broker.address, request, remoting::read_status);
  }

  Result<Listing> topics_on(const Broker& broker);
  Result<Listing> groups_on(const Broker& broker);

 private:
  const client::Connection connection_;
  client::Session session_;
  client::Routes routes_{session_};
};

inline bool is_unknown_name(const Error& error) {
  return error.cause == Cause::no_such_topic || error.cause == Cause::no_such_group;
}

/// The brokers' names, as a JSON array.
Json names_json(const std::vector<Broker>& brokers);

}  // namespace keel::admin
