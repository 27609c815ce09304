// A broker with something of every kind in it, and a client of its HTTP API.
#pragma once

#include <absl/strings/escaping.h>
#include <poll.h>
#include <sys/socket.h>

#include <keel/properties.hpp>

#include "common/text.hpp"
#include "operations/api_description.hpp"
#include "operations/users_fixture.hpp"

namespace keel::test {

struct ApiAnswer {
  int status = 0;
  FieldMap headers;
  std::string text;

  json body() const { return json::parse(text); }
};

/// One request, which is under way until `answer` is called. Starting curl for each of hundreds
/// would take seconds. The user's secret is its name followed by "-secret".
class ApiRequest {
 public:
  /// With a body, it is a POST.
  ApiRequest(const std::string& address, const std::string& user, const std::string& target,
             const std::string& body = {})
      : connection_(must(RawConnection::open(address, std::chrono::seconds{30}))) {
    connection_->output() = fmt::format(
        "{} {} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nAuthorization: Basic {}\r\n"
        "Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{}",
        body.empty() ? "GET" : "POST", target, absl::Base64Escape(user + ":" + user + "-secret"),
        body.size(), body);
    while (connection_->has_output()) must(connection_->flush());
  }

  bool is_answered(int wait_ms = 0) const {
    pollfd readable{connection_->descriptor(), POLLIN, 0};
    return poll(&readable, 1, wait_ms) > 0;
  }

  ApiAnswer answer() const {
    std::string all;
    std::array<char, 16'384> buffer{};
    // The server closes the connection only when it accepts the next, so this goes by the length.
    while (is_answered(30'000)) {
      const ssize_t count = recv(connection_->descriptor(), buffer.data(), buffer.size(), 0);
      if (count <= 0) break;
      all.append(buffer.data(), count);
      if (std::optional<ApiAnswer> whole = parse(all)) return std::move(*whole);
    }
    throw std::runtime_error("the answer is not whole: " + all);
  }

 private:
  static std::optional<ApiAnswer> parse(const std::string& all) {
    const std::size_t head_end = all.find("\r\n\r\n");
    if (head_end == std::string::npos) return std::nullopt;
    ApiAnswer parsed{std::stoi(all.substr(all.find(' '), 4)), {}, all.substr(head_end + 4)};
    std::string_view head = std::string_view{all}.substr(0, head_end + 2);
    for (take_until(head, '\n'); !head.empty(); take_until(head, '\n')) {
      const std::string name{take_until(head, ':')};
      parsed.headers[name] = take_until(head, '\r').substr(1);
    }
    if (parsed.text.size() < std::stoul(parsed.headers.at("Content-Length"))) return std::nullopt;
    return parsed;
  }

  std::unique_ptr<RawConnection> connection_;
};

inline constexpr const char* api_users = R"(
    [log]
    format = "json"
    [topics.salaries]
    queues = 1
    [users.root]
    secret = "root-secret"
    admin = true
    [users.publisher]
    secret = "publisher-secret"
    publish = ["ord*"]
    [users.consumer]
    secret = "consumer-secret"
    subscribe = ["*", "!sal*"]
    groups = ["billing"]
    [users.observer]
    secret = "observer-secret"
    observe = true
    [users.manager]
    secret = "manager-secret"
    manage_topics = ["ord*"])";

/// The topic "orders" has the messages "m0" to "m3", a timer "later" and an open transaction
/// "open". The consumer groups "billing" and "payroll" read it, and have dead letters.
class PopulatedApi : public ::testing::Test {
 protected:
  PopulatedApi() {
    for (const char* id : {"m0", "m1", "m2", "m3"}) {
      const Frame sent = store("orders", id);
      const Position position = std::stoull(sent.fields.at("msgId").substr(16), nullptr, 16);
      root.call_ok(send_back(id[1] == '0' ? "payroll" : "billing", position, -1));
    }
    store("orders", "later", {{"TIMER_DELAY_SEC", "3600"}});
    store("orders", "open", {{"TRAN_MSG", "true"}, {"PGROUP", "shop"}});
    store("salaries", "s0");
    root.commit("billing", "orders", 0, 1);
    root.commit("payroll", "orders", 0, 3);
  }

  /// The id is its body too.
  Frame store(const std::string& topic, const std::string& id, const FieldMap& more = {}) {
    std::string properties = "KEYS\1key\2TAGS\1paid\2";
    append_property(properties, "UNIQ_KEY", id);
    for (const auto& [name, value] : more) append_property(properties, name, value);
    return root.call_ok(requests::send(topic, 0, id, properties));
  }

  ApiAnswer get(const std::string& target, const std::string& user = "root") const {
    return ApiRequest{http, user, target}.answer();
  }
  ApiAnswer post(const std::string& path, const json& body,
                 const std::string& user = "root") const {
    return ApiRequest{http, user, path, body.dump()}.answer();
  }

  /// By the operation's own method. A text in a query must need no escaping.
  ApiAnswer call(const std::string& path, const json& arguments,
                 const std::string& user = "root") const {
    if (!description.is_get(path)) return post(path, arguments, user);
    std::string query;
    for (const auto& [name, value] : arguments.items()) {
      query += fmt::format("{}{}={}", query.empty() ? '?' : '&', name,
                           value.is_string() ? value.get<std::string>() : value.dump());
    }
    return get(path + query, user);
  }

  std::vector<std::string> paths() const {
    std::vector<std::string> all;
    for (const auto& [path, methods] : description.document.at("paths").items())
      all.push_back(path);
    return all;
  }

  /// As in /api/allowed.
  std::string route_of(const std::string& path) const {
    return (description.is_get(path) ? "GET " : "POST ") + path;
  }

  /// A value that the schema allows.
  static json example_of(const json& schema) {
    if (schema.contains("enum")) return schema["enum"].back();
    if (schema.contains("pattern")) return "last";
    if (schema.contains("maximum")) return schema["maximum"];
    if (schema["type"] == "boolean") return true;
    if (schema["type"] != "array") return "none";
    return json::array({schema["items"].contains("$ref") ? json{{"body", "x"}} : json("none")});
  }

  /// With an example for each.
  json required_arguments(const std::string& path) const {
    json arguments = json::object();
    for (const auto& [name, schema] : description.parameters(path)) {
      if (schema["is_required"] == true) arguments[name] = example_of(schema);
    }
    return arguments;
  }

  BrokerProcess broker{node_toml("secret = 'shared'", api_users)};
  const std::string http = broker.address("http");
  RemotingClient root = logged_in(broker.address("remoting"), "root");
  const ApiDescription description{get("/api/openapi.json").body()};
};

}  // namespace keel::test
