// The JSON API. It covers the whole cluster, through the code behind the `keel` commands.
#pragma once

#include <keel/services/guarding.hpp>

#include "admin/cluster.hpp"
#include "http/exchange.hpp"

namespace keel::http {

/// From the query of a GET, or the JSON object that is posted. One that is not given is empty.
struct Arguments {
  /// `names` are those that it may have, with a space between them.
  static Result<Arguments> of(const Request& request, std::string_view names);

  std::string topic;
  std::string group;
  std::string id;
  std::string key;
  /// Each is "first", "last", or milliseconds since 1970. For a transfer, `to` is a replica's id.
  std::string from;
  std::string to;
  std::string broker;
  std::string after;
  /// These three are numbers.
  std::string count;
  std::string replica;
  std::string delay_ms;
  bool to_topic = false;
  bool force = false;
  bool undo = false;
  admin::Json messages;
  std::stop_token stop;
};

struct Operation {
  std::string_view method;
  std::string_view path;
  std::string_view argument_names;
  std::vector<Need> (*needs)(const Arguments&);
  Result<admin::Json> (*run)(admin::Cluster&, const Arguments&);
  /// Such operations take turns, because one body can inflate to 64 MiB.
  bool previews_bodies = false;
};

/// Null if there is none.
const Operation* find_operation(std::string_view path);

}  // namespace keel::http
