#pragma once

#include <keel/host.hpp>
#include <keel/services/guarding.hpp>
#include <keel/services/master.hpp>
#include <map>
#include <mutex>

#include "client/channel.hpp"

namespace keel::remoting {

/// This node's connections to the masters of other broker groups. Their thread starts with the
/// first of them.
///
/// Threading: any thread.
class MasterLinks {
 public:
  MasterLinks(Host host, const Guard& guard, security::TlsProvider tls);

  /// For another transport's gateway. Both of these give null after `stop`.
  std::shared_ptr<Master> connect(const MasterAddress& master, OnCheck on_check);
  std::shared_ptr<client::Channel> channel_to(const std::string& address);

  /// Fails all that is under way.
  void stop();

 private:
  const Host host_;
  const Credentials credentials_;
  const security::TlsProvider tls_;
  /// The masters share it, since their gateways may outlive this transport.
  const std::shared_ptr<client::EventLoop> loop_ = std::make_shared<client::EventLoop>();

  std::mutex mutex_;
  std::vector<std::weak_ptr<Master>> masters_;
  std::map<std::string, std::shared_ptr<client::Channel>> channels_;
  bool is_stopped_ = false;
};

}  // namespace keel::remoting
