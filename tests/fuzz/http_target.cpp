// Requests to the HTTP API of a whole node.

#include <fmt/core.h>

#include <array>

#include "broker/components.hpp"
#include "common/socket.hpp"
#include "common/text.hpp"
#include "fuzz/served_node.hpp"
#include "fuzz/targets.hpp"

namespace keel::fuzz {
namespace {

/// Empty if the server hangs up without an answer.
std::string answer_to(const std::string& address, std::string_view request) {
  using replication::Socket;
  Socket socket = test::must(Socket::dial(test::must(replication::Address::parse(address))));
  const auto never = replication::Clock::now() + std::chrono::hours{1};
  socket.wait(Socket::Readiness::writable, never, {});
  test::must(socket.write(request, {}));
  socket.shut_down();
  std::string answer;
  std::array<char, 4'096> buffer{};
  while (const auto size = socket.read(buffer)) {
    answer.append(buffer.data(), *size);
    if (*size == 0) socket.wait(Socket::Readiness::readable, never, {});
  }
  return answer;
}

/// Each part is "METHOD TARGET\nBODY".
void run_http_requests(std::string_view input) {
  static const std::unique_ptr<node::Node> served =
      start_node("[transport.http]\nlisten = '127.0.0.1:0'");
  const auto endpoints = served->endpoints();
  const std::string address = std::ranges::find(endpoints, "http", &Endpoint::name)->address;
  while (!input.empty()) {
    std::string_view body = take_until(input, part_separator);
    const std::string_view head = take_until(body, '\n');
    const std::string answer = answer_to(
        address, fmt::format("{} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
                             "Content-Length: {}\r\n\r\n{}",
                             head, body.size(), body));
    // Bad input must get a refusal that names its cause, and never an internal error.
    require(!answer.starts_with("HTTP/1.1 500"), answer.c_str());
  }
  test::must(served->components()->test_controls.reset());
}

Inputs sample_http_requests() {
  const auto post = [](std::string_view path, std::string_view members) {
    return fmt::format("POST /api/{}\n{{{}}}", path, members);
  };
  const auto get = [](std::string_view target) { return fmt::format("GET /api/{}", target); };
  const std::string group = post("groups/set", R"("group":"g","max_retries":1,"start":"first")");
  const std::vector<Inputs> talks{
      {get("messages?topic=t&from=10m&filter=a+%3E+1&filter_type=sql92&count=9&body_bytes=2"),
       get("messages?topic=t&key=k&after=1-9."), get("explain?topic=t&id=7F00000100000000"),
       get("messages/body?topic=t&broker=broker-a&queue=0&offset=0")},
      {post("topics/create", R"("topic":"u","queues":2,"message_type":"fifo","retention":"1d")"),
       post("topics/update", R"("topic":"u","write_queues":1,"retention_size":"1GiB")"),
       get("topics/queues?topic=u"), post("purge", R"("topic":"t")"),
       post("topics/delete", R"("topic":"u")")},
      {group, post("reset", R"("group":"g","topic":"t","to":"1577836800000","dry_run":false)"),
       get("groups/queues?group=g"), get("history?group=g"),
       post("groups/delete", R"("group":"g")")},
      {group, get("dead-letters?group=g&count=1"),
       post("redrive", R"("group":"g","refs":["0:0:0:broker-a"])"),
       post("dead-letters/discard", R"("group":"g","all":true)")},
      {post("send", R"("topic":"t","delay_ms":9000,"messages":[{"id":"i","body_base64":"eA=="}])"),
       get("timers?topic=t&count=1&after=1:1:broker-a&order=descending"),
       post("timers/cancel", R"("topic":"t","id":"i")"), get("transactions?filter=k")},
      {get("lite-topics?topic=t&count=1"), get("doctor?quick=true"), "GET /metrics",
       post("users/add",
            R"("user":"u","secret":"s","publish":["t*"],"addresses":["10.0.0.0/8"])")}};

  Inputs inputs;
  for (const Inputs& talk : talks) {
    inputs.push_back(post(
        "send", R"("topic":"t","messages":[{"body":"x","keys":["k"],"properties":{"a":"2"}}])"));
    for (const std::string& request : talk) inputs.back() += part_separator + request;
  }
  return inputs;
}

}  // namespace

const Target http_requests{"http", run_http_requests, sample_http_requests};

}  // namespace keel::fuzz
