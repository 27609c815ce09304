#pragma once

#include <keel/message.hpp>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

namespace keel::http {

inline constexpr const char* json_type = "application/json";

using Headers = std::vector<std::pair<std::string, std::string>>;

struct Request {
  std::string method;
  std::string path;
  /// Decoded.
  std::map<std::string, std::string> query = {};
  /// By their names in lower case.
  std::map<std::string, std::string> headers = {};
  std::string body = {};
  IpEndpoint from = {};
  /// The common name in the client's verified certificate. Empty if it has none.
  std::string certificate_name = {};
  /// The server is stopping.
  std::stop_token stop = {};

  /// Empty if there is none.
  std::string header(const std::string& name) const {
    return headers.contains(name) ? headers.at(name) : "";
  }
};

struct Response {
  unsigned status = 200;
  std::string type = "text/plain; charset=utf-8";
  std::string body = {};
  Headers headers = {};
  /// Keeps the body charged to the memory budget until it has been written.
  std::shared_ptr<void> memory = {};
};

}  // namespace keel::http
