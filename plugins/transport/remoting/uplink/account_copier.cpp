#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>

#include "account_json.hpp"
#include "common/services/accounts.hpp"
#include "remoting/requests/nodes.hpp"
#include "uplink/node_client.hpp"
#include "uplink/uplink.hpp"

namespace keel::remoting {
namespace {

constexpr std::chrono::milliseconds period{250};
/// It outlasts a failover. After that, a user who may have been deleted must not be let in.
constexpr std::chrono::seconds lifetime{15};

/// The copy of one broker group's accounts.
class Copy {
 public:
  Copy(const RemotingContext& context, const std::string& broker)
      : context_(context),
        broker_(broker),
        failures_(context.host, "copy the users of broker group " + broker) {}

  void refresh(const std::string& master, const std::stop_token& stop) {
    if (std::exchange(address_, master) != master || !client_) {
      client_ = std::make_unique<NodeClient>(context_, master, stop);
      version_.clear();
    }
    const Status copied =
        client_->call(requests::CopyAccounts{version_}, std::bind_front(&Copy::take, this));
    if (!stop.stop_requested()) failures_.note(copied);
  }

  bool has_lapsed() const { return std::chrono::steady_clock::now() - confirmed_at_ > lifetime; }

 private:
  Status take(const Command& answer) {
    requests::CopyAccounts::Reply reply;
    Status read = client_->check_success(answer);
    if (read) read = read_fields(answer, reply);
    if (!read) return read;
    if (!reply.body.empty()) {
      Result<std::vector<Account>> accounts = read_accounts(reply.body);
      if (!accounts) return accounts.error();
      context_.account_copies.replace(broker_, std::move(*accounts));
    }
    version_ = reply.version;
    confirmed_at_ = std::chrono::steady_clock::now();
    return {};
  }

  const RemotingContext& context_;
  const std::string broker_;
  FailureLog failures_;
  std::string address_;
  std::unique_ptr<NodeClient> client_;
  std::string version_;
  std::chrono::steady_clock::time_point confirmed_at_ = std::chrono::steady_clock::now();
};

}  // namespace

void keep_accounts_copied(const std::stop_token& stop, const RemotingContext& context) {
  std::map<std::string, Copy> copies;
  std::mutex mutex;
  std::unique_lock lock{mutex};
  while (!stop.stop_requested()) {
    // This keeps the route fresh, and the next line uses it once it has come.
    context.routing.find_route(context.cluster, [](const auto& /*route*/) {});
    for (const RoutePart& part :
         context.routing.whole_route(context.cluster).value_or(std::vector<RoutePart>{})) {
      const auto master = part.brokers.addresses.find(master_id);
      if (master == part.brokers.addresses.end()) continue;
      const std::string& broker = part.brokers.identity.name;
      copies.try_emplace(broker, context, broker).first->second.refresh(master->second, stop);
    }
    std::erase_if(copies, [&](const auto& entry) {
      const bool has_lapsed = entry.second.has_lapsed();
      if (has_lapsed) context.account_copies.replace(entry.first, {});
      return has_lapsed;
    });
    std::condition_variable_any{}.wait_for(lock, stop, period, [] { return false; });
  }
}

}  // namespace keel::remoting
