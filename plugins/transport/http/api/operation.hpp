// One operation of the JSON API. The checks of its arguments and rights, its paging and its OpenAPI
// description all follow from this declaration.
#pragma once

#include <keel/services/guarding.hpp>
#include <keel/transport.hpp>

#include "admin/cluster.hpp"
#include "http/api/arguments.hpp"

namespace keel::http {

using admin::Json;
using Needs = std::vector<Need>;

struct Header {
  const char* name;
  Type type;
  std::string_view about;
};

namespace header {
inline constexpr Header total{"Total-Count", type::integer,
                              "The number of rows in all pages together."};
inline constexpr Header next{
    "Next-Page", type::text,
    "Pass this value as `after` to get the next page. The last page has no such header."};
inline constexpr Header skipped{
    "Skipped-Count", type::integer,
    "The number of new messages that the answer skipped. The filter was not tried on them."};
inline constexpr Header incomplete{"Incomplete", type::flag,
                                   "Present if a broker could not give all of its rows."};
inline constexpr Header absent{"Absent-Brokers", type::text,
                               "The broker groups that are stopped. The answer lacks their data."};
}  // namespace header

/// What a handler works with.
struct Call {
  const Arguments& given;
  const Caller& caller;
  const TransportContext& node;
  /// The server is stopping.
  std::stop_token stop;
  /// Null for an operation that `is_local`.
  admin::Cluster* connected = nullptr;
  Headers headers = {};

  /// It asks the brokers in this node's name, and so with all rights.
  admin::Cluster& cluster() const { return *connected; }
  /// An empty value sets none.
  void set(const Header& which, std::string value);
  /// Erases the rows whose "topic" or "group", as `member` says, the caller may not observe.
  void keep_observable(Json& rows, const std::string& member) const;
};

struct Operation {
  std::string_view method;
  std::string_view path;
  /// A path can have two forms. If this is set, this form serves the requests that give that
  /// argument.
  std::string_view when_given = {};
  std::string_view summary;
  std::vector<Parameter> parameters = {};
  Type answer;
  std::vector<Header> headers = {};

  /// The answer's rows are filtered, sorted and paged, by arguments that every table takes.
  bool is_table = false;
  /// If set, it is the `member` of `Call::keep_observable` for a table's rows.
  std::string_view rows_name = {};
  /// It asks no other node, so it answers whatever state the cluster is in.
  bool is_local = false;
  /// Its rows name what has stopped, so it needs no `header::absent`.
  bool lists_absent = false;
  /// It takes a name that need not exist, so it is worth offering to whoever may use some name.
  bool takes_new_name = false;
  /// It works only on a node with users, and the brokers judge the caller once more.
  bool is_about_users = false;
  /// A flag that takes more rights, so that /api/allowed lists the operation with it too.
  std::string_view privileged_flag = {};
  /// Whether the answer can take megabytes to build. Unset: never.
  bool (*is_large)(const Arguments&) = nullptr;

  /// What the caller must be allowed. The names point into the arguments.
  Needs (*needs)(const Arguments&);
  /// A download is returned as a JSON string.
  Result<Json> (*run)(Call&);

  bool has_absent_header() const { return method == "GET" && !is_local && !lists_absent; }
};

std::vector<Operation> session_operations();
std::vector<Operation> cluster_operations();
std::vector<Operation> topic_operations();
std::vector<Operation> group_operations();
std::vector<Operation> message_operations();
std::vector<Operation> dead_letter_operations();
std::vector<Operation> pending_operations();
std::vector<Operation> user_operations();

/// All of the above. The two forms of a path follow each other.
const std::vector<Operation>& all_operations();

/// Null if there is none at this path.
const Operation* find_operation(std::string_view path,
                                const std::map<std::string, std::string>& query);

inline bool always_large(const Arguments& /*given*/) { return true; }

namespace needs {
inline Needs nothing(const Arguments& /*given*/) { return {{Action::connect}}; }
inline Needs observe_all(const Arguments& /*given*/) { return {{Action::observe}}; }
inline Needs manage_all(const Arguments& /*given*/) { return {{Action::manage}}; }
/// With no name given, these two are as `observe_all`.
inline Needs observe_topic(const Arguments& given) {
  return {{Action::observe, given.name("topic")}};
}
inline Needs observe_group(const Arguments& given) {
  return {{Action::observe, {}, given.name("group")}};
}
template <std::uint8_t verbs>
Needs manage_topic(const Arguments& given) {
  return {{Action::manage, given.text("topic"), {}, verbs}};
}
template <std::uint8_t verbs>
Needs manage_group(const Arguments& given) {
  return {{Action::manage, {}, given.text("group"), verbs}};
}
}  // namespace needs

}  // namespace keel::http
