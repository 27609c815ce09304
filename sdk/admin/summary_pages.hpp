// Reads a list that a Keel broker gives in pages, each of which names where the next one starts.
#pragma once

#include <keel/storage.hpp>

#include "admin/cluster.hpp"
#include "remoting/requests/summaries.hpp"

namespace keel::admin {

/// Calls `visit(entry)` for each entry after `request.after`, until that returns `Visit::stop`.
template <typename Request>
Status for_each_summary(Cluster& cluster, const Broker& broker, Request request,
                        FunctionRef<Visit(JsonValue)> visit) {
  for (std::string after{request.after};;) {
    request.after = std::string_view{after};
    const Result<JsonDocument> page = cluster.read(broker, request);
    if (!page) return page.error();
    for (const JsonValue entry : (*page)["entries"].items()) {
      if (visit(entry) == Visit::stop) return {};
    }
    if ((*page)["next"].text() <= after) return {};
    after = (*page)["next"].text();
  }
}

}  // namespace keel::admin
