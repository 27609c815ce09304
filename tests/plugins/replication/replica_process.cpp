#include "replica_process.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <thread>

namespace keel::test {

std::string own_address(int port) {
  const pid_t pid = getpid();
  return fmt::format("127.{}.{}.{}:{}", 1 + (pid >> 16), (pid >> 8) & 255, pid & 255, port);
}

bool eventually(FunctionRef<bool()> holds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{30};
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }
  return true;
}

ReplicaProcess::ReplicaProcess(std::string table, std::string storage)
    : replication(std::move(table)), storage_(std::move(storage)) {
  // Under sync flush a file is longer than its records, and `log_bytes` would not tell their end.
  if (storage_.find("flush =") == std::string::npos) storage_ += "\nflush = 'async'";
  start();
}

void ReplicaProcess::start() {
  process_.emplace(fmt::format(R"(
    [transport.remoting]
    listen = '127.0.0.1:0'
    [filter.tag]
    [topics.orders]
    queues = 1
    [storage.commitlog]
    path = '{}'
    {}
    {})",
                               store().c_str(), storage_, replication));
}

BrokerProcess& ReplicaProcess::running() {
  if (!process_) throw std::logic_error("the replica is not running");
  return *process_;
}

void ReplicaProcess::freeze() { test::freeze(running().pid()); }

void ReplicaProcess::thaw() { ::kill(running().pid(), SIGCONT); }

void ReplicaProcess::limit_file_size(std::uint64_t bytes) {
  const rlimit limit{bytes, bytes};
  ASSERT_EQ(prlimit(running().pid(), RLIMIT_FSIZE, &limit, nullptr), 0);
}

void ReplicaProcess::wipe() {
  kill();
  std::filesystem::remove_all(store());
}

constexpr const char* first_segment = "log/00000000000000000000.log";

void ReplicaProcess::cut_power(std::uintmax_t kept_bytes) {
  kill();
  std::filesystem::remove(store() / "synced");
  std::filesystem::resize_file(store() / first_segment, kept_bytes);
}

std::uintmax_t ReplicaProcess::log_bytes() const {
  return std::filesystem::file_size(store() / first_segment);
}

bool ReplicaProcess::has_logged(std::string_view text) {
  return eventually([&] { return running().log().find(text) != std::string::npos; });
}

Frame ReplicaProcess::call(const Request& request) {
  return RemotingClient{running().address("remoting")}.call(request);
}

bool ReplicaProcess::is_master() {
  const Frame config = call({remoting::RequestCode::broker_config});
  return config.body.find("brokerId=0\n") != std::string::npos;
}

ResponseCode ReplicaProcess::send(std::string_view body) {
  return call(requests::send("orders", 0, body, "KEYS\1k\2")).response_code();
}

void ReplicaProcess::deliver(std::string_view body) {
  ResponseCode code{};
  eventually([&] { return (code = send(body)) != ResponseCode::unavailable; });
  if (code != ResponseCode::success) {
    throw std::runtime_error(fmt::format("code {}:\n{}", static_cast<int>(code), running().log()));
  }
}

std::optional<Bodies> ReplicaProcess::bodies() {
  Bodies all;
  for (std::int64_t offset = 0;;) {
    const Frame reply = call(requests::pull("readers", "orders", 0, offset));
    if (reply.response_code() == ResponseCode::pull_nothing_new) return all;
    if (!reply.fields.contains("nextBeginOffset")) return std::nullopt;
    for (std::string& body : reply.bodies()) all.push_back(std::move(body));
    offset = reply.number("nextBeginOffset");
  }
}

testing::AssertionResult ReplicaProcess::comes_to_hold(const Bodies& expected) {
  if (eventually([&] { return bodies() == expected; })) return testing::AssertionSuccess();
  return testing::AssertionFailure() << testing::PrintToString(bodies()).substr(0, 500) << '\n'
                                     << running().log();
}

}  // namespace keel::test
