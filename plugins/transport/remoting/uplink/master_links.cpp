#include "uplink/master_links.hpp"

#include "common/forwarding.hpp"
#include "common/forwarding/remote_master.hpp"

namespace keel::remoting {
namespace {

/// Less than the 3 s that clients wait.
constexpr std::chrono::seconds longest_master_silence{2};

}  // namespace

MasterLinks::MasterLinks(Host host, const Guard& guard, security::TlsProvider tls)
    : host_(host),
      credentials_(guard.has_cluster_secret() ? forwarding_credentials(guard) : Credentials{}),
      tls_(std::move(tls)) {}

std::shared_ptr<Master> MasterLinks::connect(const MasterAddress& master, OnCheck on_check) {
  const std::scoped_lock lock{mutex_};
  if (is_stopped_) return nullptr;
  loop_->start_thread();
  auto connected =
      std::make_shared<transport::RemoteMaster>(master, *loop_, host_, longest_master_silence,
                                                credentials_, std::move(on_check), nullptr, tls_);
  std::erase_if(masters_, [](const auto& old) { return old.expired(); });
  masters_.push_back(connected);
  return {connected.get(),
          [loop = loop_, connected](Master* /*master*/) mutable { connected.reset(); }};
}

std::shared_ptr<client::Channel> MasterLinks::channel_to(const std::string& address) {
  const std::scoped_lock lock{mutex_};
  if (is_stopped_) return nullptr;
  if (const auto found = channels_.find(address); found != channels_.end()) return found->second;
  std::erase_if(channels_, [](const auto& entry) {
    const bool is_unused = entry.second.use_count() == 1 && entry.second->is_unused();
    if (is_unused) entry.second->close();
    return is_unused;
  });
  loop_->start_thread();
  return channels_[address] =
             client::Channel::open(*loop_, {.peer = {.address = address, .tls = tls_},
                                            .timeout = longest_master_silence,
                                            .credentials = credentials_});
}

void MasterLinks::stop() {
  {
    const std::scoped_lock lock{mutex_};
    if (std::exchange(is_stopped_, true)) return;
  }
  for (const auto& listed : masters_) {
    if (const std::shared_ptr<Master> master = listed.lock()) master->close();
  }
  for (const auto& [address, channel] : channels_) channel->close();
  loop_->stop_thread();
}

}  // namespace keel::remoting
