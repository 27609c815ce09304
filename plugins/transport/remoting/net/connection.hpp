#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "common/acceptor.hpp"
#include "dispatcher.hpp"
#include "net/held_requests.hpp"
#include "peer.hpp"

namespace keel::remoting {

class Worker;

using Socket = transport::Acceptor::Socket;

/// Moves one client's bytes. When the client does not read its replies, or the broker is slow to
/// commit its sends, this stops reading, and TCP makes the client wait.
class ClientConnection final : public Peer {
 public:
  static constexpr std::chrono::seconds sweep_interval{15};

  /// The socket must belong to the worker's loop.
  ClientConnection(Worker& worker, const Dispatcher& dispatcher, Socket socket);

  void start();
  void close();

  /// Writes what it can of the output.
  void flush();

  /// Frees the buffers of a quiet connection, and closes one that has been silent for two minutes.
  void sweep();

  /// Frees what its buffers do not need. False if they are empty.
  bool trim_buffers();
  /// Closes it, to make room for the others.
  void evict();
  /// The worker's last turn in which a request began or ended, or the client took some output.
  std::uint64_t last_progress() const { return last_progress_; }

  std::uint64_t id() const override { return id_; }
  const IpEndpoint& address() const override { return address_; }
  bool is_encrypted() const override { return is_client_encrypted_.value_or(tls_ || is_local_); }
  void stand_for(const IpEndpoint& client, bool is_encrypted) override;
  std::string& output() override;
  std::string& output_for(const Header& request) override;
  bool is_congested() const override;
  void post(Task task) override;
  Status hold(const WaitPoint& point, std::chrono::milliseconds time, std::size_t bytes,
              Attempt attempt) override;
  void when_clear(std::string key, Task task) override;
  SendBatch& sends() override;
  AckBatch& acks() override;

 private:
  std::shared_ptr<ClientConnection> self() {
    return std::static_pointer_cast<ClientConnection>(shared_from_this());
  }
  bool must_pause() const;

  void read_when_ready();
  void read();
  std::size_t receive(std::span<char> into);
  std::size_t transmit(std::string_view bytes);
  void choose_encryption();
  void serve_own_input();
  /// Returns how many bytes it used.
  std::size_t serve(std::span<char> received);
  void drop(std::string_view reason);
  void write_when_ready();
  void resume();
  void count_buffers();

  Worker& worker_;
  const Dispatcher& dispatcher_;
  Socket socket_;
  const std::uint64_t id_;
  IpEndpoint address_;
  std::optional<security::TlsStream> tls_;
  /// Set on a proxy's connection.
  std::optional<bool> is_client_encrypted_;
  /// It comes from this process, so nobody can listen.
  bool is_local_ = false;
  bool has_sent_bytes_ = false;
  bool has_finished_handshake_ = false;
  HeldRequests held_;
  std::map<std::string, Task> waiting_tasks_;

  /// Received but not served: the start of a frame, or all that a pause left.
  std::string input_;
  std::string output_;
  std::size_t output_sent_ = 0;
  std::string discarded_;
  std::size_t counted_bytes_ = 0;
  std::uint64_t last_progress_ = 0;

  bool flush_is_due_ = false;
  bool awaits_room_to_write_ = false;
  bool is_paused_ = false;
  int silent_sweeps_ = 0;
};

}  // namespace keel::remoting
