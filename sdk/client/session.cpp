#include "client/session.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <keel/names.hpp>
#include <random>
#include "security/tls.hpp"

namespace keel::client {
namespace {

constexpr std::chrono::seconds report_period{30};
constexpr std::size_t max_reports_per_period = 100;

std::vector<std::string> split_addresses(const std::string& list) {
  std::vector<std::string> addresses =
      absl::StrSplit(list, absl::ByAnyChar(";,"), absl::SkipWhitespace{});
  for (std::string& address : addresses) absl::StripAsciiWhitespace(&address);
  return addresses;
}

bool is_address(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  return colon != 0 && colon != std::string_view::npos &&
         remoting::parse_scalar<std::uint16_t>(text.substr(colon + 1));
}

std::string make_client_id() {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  return fmt::format("{}@{}#{:08x}", host.data(), getpid(), std::random_device{}());
}

}  // namespace

Result<Connection> complete(Connection connection) {
  if (const char* named = std::getenv("NAMESRV_ADDR"); connection.nameservers.empty()) {
    connection.nameservers = named != nullptr && *named != 0 ? named : "127.0.0.1:9876";
  }
  const std::vector<std::string> addresses = split_addresses(connection.nameservers);
  if (addresses.empty() || !std::ranges::all_of(addresses, is_address)) {
    return Error{Cause::invalid_argument,
                 fmt::format("\"{}\" is not a list of name servers. Write HOST:PORT, as in "
                             "127.0.0.1:9876, with ; between several.",
                             connection.nameservers)};
  }
  const Status timely = check_range("timeout, in ms,", connection.timeout.count(), 1, 3'600'000);
  if (!timely) return timely.error();
  for (const auto& [own, variable] :
       {std::pair{&connection.user, "KEEL_USER"}, {&connection.secret, "KEEL_SECRET"}}) {
    if (const char* inherited = std::getenv(variable); own->empty() && inherited != nullptr)
      *own = inherited;
  }
  if (connection.user.empty() != connection.secret.empty()) {
    return Error{Cause::invalid_argument,
                 "a user needs its secret. Set both KEEL_USER and KEEL_SECRET, or neither."};
  }
  if (connection.tls_authorities) {
    const auto trusted = security::TlsContext::for_client(*connection.tls_authorities);
    if (!trusted) return trusted.error();
  }
  if (connection.client_id.empty()) connection.client_id = make_client_id();
  if (!connection.on_error) {
    connection.on_error = [](const Error& error) {
      fmt::print(stderr, "keel: {}\n", absl::Utf8SafeCHexEscape(error.message));
    };
  }
  return connection;
}

Status check_name(std::string_view what, std::string_view name) {
  const std::size_t max_bytes = what == "topic" ? max_topic_bytes : max_group_bytes;
  if (is_valid_name(name, max_bytes)) return {};
  return Error{Cause::invalid_argument,
               fmt::format("{} name \"{:.200}\" is not valid. Use 1 to {} ASCII letters, digits "
                           "and % _ - |",
                           what, name, max_bytes)};
}

Status check_range(std::string_view option, std::int64_t value, std::int64_t least,
                   std::int64_t most) {
  if (value >= least && value <= most) return {};
  return Error{Cause::invalid_argument,
               fmt::format("{} cannot be {}. Use {} to {}.", option, value, least, most)};
}

Status all_of(std::initializer_list<Status> checks) {
  const auto* failed = std::ranges::find(checks, false, &Status::ok);
  return failed == checks.end() ? Status{} : *failed;
}

Status await_all(std::vector<std::future<Status>>& answers) {
  Status outcome;
  for (std::future<Status>& answer : answers) outcome = all_of({outcome, answer.get()});
  return outcome;
}

Session::Session(Connection connection, Events events)
    : connection_(std::move(connection)),
      name_servers_(split_addresses(connection_.nameservers)),
      network_(connection_, std::move(events)) {}

void Session::report(const Error& error) {
  {
    const std::scoped_lock lock{mutex_};
    const Clock::time_point now = Clock::now();
    std::erase_if(reported_, [&](const auto& entry) { return now - entry.second > report_period; });
    if (reported_.size() == max_reports_per_period) return;
    if (!reported_.emplace(error.message, now).second) return;
  }
  connection_.on_error(error);
}

void Session::report_exception(std::string_view thrower) {
  try {
    throw;
  } catch (const std::exception& exception) {
    report({Cause::internal, fmt::format("{} threw: {}", thrower, exception.what())});
  } catch (...) {
    report({Cause::internal, fmt::format("{} threw", thrower)});
  }
}

Status Session::check_may_wait() const {
  if (!network_.is_own_thread()) return {};
  return Error{
      Cause::invalid_argument,
      "this call waits for an answer, which a callback cannot. Make it on another thread."};
}

Error Session::from(const std::string& address, const Error& error) {
  return {error.cause, fmt::format("{}: {}", address, error.message)};
}

void Session::ask_name_server(RequestCode code, const std::string& topic, OnDocument done) {
  try_name_server(code, topic, last_good_server_.load(), name_servers_.size(), std::move(done));
}

void Session::try_name_server(RequestCode code, const std::string& topic, std::size_t index,
                              std::size_t left, OnDocument done) {
  const auto write = [&](FrameWriter& frame) {
    if (!topic.empty()) frame.field("topic", topic);
  };
  ask(name_servers_[index], code, write, read_body,
      [=, this, done = std::move(done)](Result<JsonDocument> answer) {
        if (answer || answer.error().cause == Cause::no_such_topic ||
            answer.error().cause == Cause::forbidden) {
          last_good_server_.store(index);
          return done(std::move(answer));
        }
        if (left > 1) {
          return try_name_server(code, topic, (index + 1) % name_servers_.size(), left - 1, done);
        }
        done(Error{answer.error().cause,
                   fmt::format("no name server answers ({}). Check that one runs at {}.",
                               answer.error().message, connection_.nameservers)});
      });
}

Result<JsonDocument> Session::call_name_server(RequestCode code, const std::string& topic) {
  if (const Status may = check_may_wait(); !may) return may.error();
  const auto promise = std::make_shared<std::promise<Result<JsonDocument>>>();
  auto future = promise->get_future();
  ask_name_server(code, topic, [promise](Result<JsonDocument> answer) {
    promise->set_value(std::move(answer));
  });
  return future.get();
}

Result<std::vector<BrokerSet>> Session::brokers() {
  const Result<JsonDocument> cluster = call_name_server(RequestCode::cluster_info);
  if (!cluster) return cluster.error();
  std::vector<BrokerSet> sets;
  for (const auto& [name, set] : (*cluster)["brokerAddrTable"].members()) {
    sets.push_back(remoting::read_brokers(set));
  }
  std::ranges::sort(sets, {}, [](const BrokerSet& set) { return set.identity.name; });
  return sets;
}

}  // namespace keel::client
