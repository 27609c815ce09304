#include "client/session.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "remoting/requests/name_server.hpp"

namespace keel::client {

/// What a name server's answer is good for, from the worst to the best.
enum class Worth : std::uint8_t { failure, refusal, nothing_listed, no_master, full };

namespace {

constexpr std::chrono::seconds report_period{30};
constexpr std::size_t max_reports_per_period = 100;

Worth worth_of(RequestCode code, const Result<JsonDocument>& answer) {
  if (!answer) {
    if (answer.error().cause == Cause::no_such_topic) return Worth::nothing_listed;
    return answer.error().cause == Cause::forbidden ? Worth::refusal : Worth::failure;
  }
  if (code == RequestCode::all_topics)
    return (*answer)["topicList"].items().empty() ? Worth::nothing_listed : Worth::full;
  std::vector<JsonValue> sets = (*answer)["brokerDatas"].items();
  for (const auto& [name, set] : (*answer)["brokerAddrTable"].members()) sets.push_back(set);
  if (sets.empty()) return Worth::nothing_listed;
  const auto has_master = [](JsonValue set) {
    return remoting::read_brokers(set).addresses.contains(master_id);
  };
  return std::ranges::any_of(sets, has_master) ? Worth::full : Worth::no_master;
}

}  // namespace

/// One question, on its way from one name server to the next.
struct Session::Inquiry {
  RequestCode code;
  std::string topic;
  OnDocument done;
  std::size_t servers_left = 0;
  Result<JsonDocument> best = Error{};
  Worth worth = Worth::failure;
};

Status await_all(std::vector<std::future<Status>>& answers) {
  Status outcome;
  for (std::future<Status>& answer : answers) outcome = all_of({outcome, answer.get()});
  return outcome;
}

Session::Session(Connection connection, Events events, security::TlsProvider tls)
    : connection_(std::move(connection)),
      name_servers_(split_addresses(connection_.nameservers)),
      events_(std::move(events)),
      tls_(tls ? std::move(tls) : tls_of(connection_)) {
  loop_.start_thread();
}

std::shared_ptr<Channel> Session::channel_to(const std::string& address) {
  const std::scoped_lock lock{mutex_};
  if (const auto known = channels_.find(address); known != channels_.end()) return known->second;
  // Brokers come and go, so forget the addresses that nobody uses.
  std::erase_if(channels_, [](const auto& entry) {
    return entry.second.use_count() == 1 && entry.second->is_unused();
  });
  Channel::Options options{
      .peer = {.address = address, .tls = tls_, .open_socket = connection_.open_socket},
      .timeout = connection_.timeout,
      .credentials = {connection_.user, connection_.secret},
      .on_disconnect = events_.on_disconnect};
  if (events_.on_request) options.on_request = std::bind_front(events_.on_request, address);
  auto channel = channels_[address] = Channel::open(loop_, std::move(options));
  if (is_closed_) channel->close();
  return channel;
}

void Session::close() {
  std::unique_lock lock{mutex_};
  if (std::exchange(is_closed_, true)) return;
  for (const auto& [address, channel] : channels_) channel->close();
  lock.unlock();
  loop_.stop_thread();
}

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
  if (!loop_.is_own_thread()) return {};
  return Error{
      Cause::invalid_argument,
      "this call waits for an answer, which a callback cannot. Make it on another thread."};
}

Error Session::from(const std::string& address, const Error& error) {
  return {error.cause, fmt::format("{}: {}", address, error.message)};
}

void Session::ask_name_server(RequestCode code, const std::string& topic, OnDocument done) {
  try_name_server(
      std::make_shared<Inquiry>(Inquiry{code, topic, std::move(done), name_servers_.size()}),
      last_good_server_.load());
}

void Session::try_name_server(const std::shared_ptr<Inquiry>& inquiry, std::size_t index) {
  const auto on_answer = [this, inquiry, index](Result<JsonDocument> answer) {
    const Worth worth = worth_of(inquiry->code, answer);
    if (worth > inquiry->worth) last_good_server_.store(index);
    if (worth > inquiry->worth || inquiry->worth == Worth::failure) {
      inquiry->best = std::move(answer);
      inquiry->worth = worth;
    }
    if (worth == Worth::full || --inquiry->servers_left == 0) return conclude(*inquiry);
    try_name_server(inquiry, (index + 1) % name_servers_.size());
  };
  const std::string& address = name_servers_[index];
  inquiry->topic.empty() ? ask(address, requests::Plain{inquiry->code}, read_body, on_answer)
                         : ask(address, requests::GetRoute{inquiry->topic}, read_body, on_answer);
}

void Session::conclude(Inquiry& inquiry) const {
  if (inquiry.worth != Worth::failure) return inquiry.done(std::move(inquiry.best));
  const Error& error = inquiry.best.error();
  inquiry.done(Error{
      error.cause,
      fmt::format("no name server answers ({}). Check that one runs at {}{}.", error.message,
                  connection_.nameservers,
                  connection_.tls_authorities ? ", with a certificate that is trusted here" : "")});
}

Result<JsonDocument> Session::call_name_server(RequestCode code) {
  if (const Status may = check_may_wait(); !may) return may.error();
  return future_of<Result<JsonDocument>>([&](const auto& done) { ask_name_server(code, {}, done); })
      .get();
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
