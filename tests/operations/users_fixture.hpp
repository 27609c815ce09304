#pragma once

#include <sstream>

#include "operations/reloadable_broker.hpp"

namespace keel::test {

inline constexpr const char* root_table = "[users.root]\nsecret = 'root-secret'\nadmin = true\n";

/// With no secret given, it is the name followed by "-secret".
inline RemotingClient logged_in(const std::string& address, const std::string& user,
                                const std::string& secret = {}) {
  RemotingClient client{address};
  client.credentials = {user, secret.empty() ? user + "-secret" : secret};
  return client;
}

inline bool can_send(const std::string& address, const std::string& user,
                     const std::string& secret = {}, const std::string& topic = "orders") {
  const Frame reply = logged_in(address, user, secret).call(requests::send(topic, 0, "text"));
  return reply.response_code() == ResponseCode::success;
}

/// The lines of the audit log in a JSON log, each as "user action subject outcome" with commas.
inline std::vector<std::string> audit_lines(const std::string& log) {
  std::vector<std::string> found;
  std::istringstream lines{log};
  for (std::string line; std::getline(lines, line);) {
    const json entry = json::parse(line);
    if (entry["source"] != "audit" || !entry.contains("user")) continue;
    found.push_back(fmt::format("{},{},{},{}", entry.value("user", ""), entry.value("action", ""),
                                entry.value("subject", ""), entry.value("outcome", "")));
  }
  return found;
}

}  // namespace keel::test
