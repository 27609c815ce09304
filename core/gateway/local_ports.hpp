#pragma once

#include <mutex>
#include <utility>

#include "common/services/local_ports.hpp"

namespace keel::gateway {

/// Passes requests for a connection from one transport to the one that serves Remoting.
class LocalPortTable final : public LocalPorts {
 public:
  void serve(Connect connect) override {
    const std::scoped_lock lock{mutex_};
    connect_ = std::move(connect);
  }

  std::optional<int> connect(std::string_view address) override {
    const std::scoped_lock lock{mutex_};
    return connect_ ? connect_(address) : std::nullopt;
  }

 private:
  std::mutex mutex_;
  Connect connect_;
};

}  // namespace keel::gateway
