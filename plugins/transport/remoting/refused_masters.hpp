#pragma once

#include <keel/types.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace keel::remoting {

/// The masters that have told this name server that they serve nothing, because another has their
/// name. They are in no route, so operators can find them only here.
///
/// Threading: any thread.
class RefusedMasters {
 public:
  struct Entry {
    std::string cluster;
    std::string broker;
    std::string address;
    std::string reason;
    TimeMs reported_at = 0;
    /// The entry ends with the connection that it came on.
    std::weak_ptr<const void> connection = {};
  };

  /// Beyond 256 masters, it drops the new ones.
  void put(Entry entry) {
    constexpr std::size_t max_entries = 256;
    const std::scoped_lock lock{mutex_};
    drop_ended(entry.reported_at);
    const std::string address = entry.address;
    if (by_address_.size() < max_entries || by_address_.contains(address))
      by_address_[address] = std::move(entry);
  }

  std::vector<Entry> list(TimeMs now) {
    const std::scoped_lock lock{mutex_};
    drop_ended(now);
    std::vector<Entry> all;
    all.reserve(by_address_.size());
    for (const auto& [address, entry] : by_address_) all.push_back(entry);
    return all;
  }

 private:
  void drop_ended(TimeMs now) {
    constexpr TimeMs lifetime_ms = 6'000;
    std::erase_if(by_address_, [&](const auto& one) {
      return one.second.connection.expired() || now - one.second.reported_at > lifetime_ms;
    });
  }

  std::mutex mutex_;
  std::map<std::string, Entry> by_address_;
};

}  // namespace keel::remoting
