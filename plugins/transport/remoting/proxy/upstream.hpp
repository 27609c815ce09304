#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "context.hpp"
#include "proxy/owned_frame.hpp"
#include "proxy/proxy.hpp"

namespace keel::remoting {

/// One client's connection to one master. After a failure it is of no further use.
///
/// Ownership: close it before dropping it.
/// Threading: the proxy's loop.
class Upstream : public std::enable_shared_from_this<Upstream> {
 public:
  /// The reply is valid during the call. An error means that none will come.
  using OnReply = std::function<void(const Result<const Command*>&)>;
  using OnRequest = std::function<void(const std::shared_ptr<Upstream>&, const Command&)>;

  struct Client {
    IpEndpoint address;
    bool is_encrypted = false;
    std::string certificate_name;
  };

  Upstream(const RemotingContext& context, std::string address, OnRequest on_request)
      : context_(context), address_(std::move(address)), on_request_(std::move(on_request)) {}

  /// Connects, and tells the master who the client is.
  void open(const std::string& broker, const Client& client);
  void close(const Error& reason);

  const std::string& address() const { return address_; }
  bool is_open() const { return socket_ != nullptr; }

  /// While it is paused, replies wait at the master.
  void pause_reading(bool is_paused);

  /// `on_reply` is empty for a frame that gets none. `kept` is dropped once the frame is written.
  void send(const OwnedFrame& frame, OnReply on_reply, std::shared_ptr<void> kept = {});

 private:
  struct Batch {
    std::string bytes;
    std::vector<std::shared_ptr<void>> kept;
  };

  std::int32_t expect(OnReply on_reply);
  void flush();
  void finish_write();
  void receive(const Command& frame);
  void watch_for_stall();

  const RemotingContext& context_;
  const std::string address_;
  const OnRequest on_request_;
  std::shared_ptr<client::FrameSocket> socket_;

  std::int32_t last_opaque_ = 0;
  std::map<std::int32_t, OnReply> waiting_;
  /// Nothing else is sent until the master has accepted this. It would otherwise apply the client's
  /// rights to the proxy's address.
  Batch introduction_;
  bool is_introduced_ = false;
  Batch queued_;
  std::vector<std::shared_ptr<void>> writing_;
  std::uint64_t finished_writes_ = 0;
  bool is_watched_ = false;
  bool is_paused_ = false;
};

}  // namespace keel::remoting
