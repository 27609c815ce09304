// The connection between two replicas.
//
// A packet is: u8 kind, u64 number, u32 size, bytes. The side that dials says `hello`, and the
// other answers with its own. The one that wants the other's log says `fetch`; from then on it is
// sent `data` without waiting, and answers with `confirm`.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "common/history.hpp"
#include "common/link_security.hpp"
#include "common/socket.hpp"

namespace keel::replication {

enum class Kind : std::uint8_t {
  /// The protocol's name and version, and a ReplicaStatus.
  hello = 1,
  /// The position from which to send.
  fetch = 2,
  /// The committed position, and the next appends. With no appends, it is a heartbeat.
  data = 3,
  /// The position below which the log is stored. It has one byte if the follower has no disk space
  /// to keep unread messages past the default retention.
  confirm = 4,
  /// Why the sender is closing the link.
  refusal = 5,
  /// Random bytes, for the other side to sign.
  challenge = 6,
  proof = 7,
};

struct Packet {
  Kind kind = Kind::refusal;
  std::uint64_t number = 0;
  /// Valid until the next packet is asked for.
  std::string_view bytes;
};

/// A framed connection to another replica. Every call fails once the other side has been silent, or
/// has taken nothing, for `timeout`. A refusal from it is an error with the cause `forbidden`.
///
/// Threading: one caller at a time, except for `wake` and `hang_up`.
class Link {
 public:
  Link(Socket socket, Duration timeout) : socket_(std::move(socket)), timeout_(timeout) {}

  /// Each side sends something at least this often.
  Duration heartbeat() const { return timeout_ / 8; }
  bool is_heartbeat_due() const { return Clock::now() - sent_at_ >= heartbeat(); }

  Status send(Kind kind, std::uint64_t number, std::string_view bytes = {});
  /// Gives nothing if no packet has come by then, or if it was woken. Another kind is an error.
  Result<std::optional<Packet>> receive(Kind kind, Duration wait);
  Result<Packet> await(Kind kind);

  /// Call one of these first. They start TLS as the mode says. If there is a secret, each side then
  /// proves to the other that it knows it. A mismatch of the settings has the cause `forbidden`.
  Status open_as_dialler(const LinkSecurity& settings, const std::string& dialled_host);
  Status open_as_listener(const LinkSecurity& settings);

  Status send_hello(const ReplicaStatus& own);
  Result<ReplicaStatus> await_hello();
  /// Tells the other side, if it can, and returns the error.
  Error refuse(const Error& error);

  /// Ends the present or the next wait of `receive`.
  void wake();
  /// Fails the present call and all later ones.
  void hang_up();

 private:
  Status dial_tls(const LinkSecurity& settings, const std::string& host);
  Status accept_tls(const LinkSecurity& settings);
  Result<char> await_first_byte();
  Status finish_handshake();
  void await_close();
  Status exchange_proofs(const LinkSecurity& settings, bool has_dialled);
  Result<std::optional<Packet>> take_buffered(Kind kind);
  Status check(TimePoint last_progress) const;

  Socket socket_;
  const Duration timeout_;
  Interrupter interrupter_;
  std::atomic<bool> is_woken_ = false;
  std::atomic<bool> is_hung_up_ = false;

  TimePoint received_at_ = Clock::now();
  TimePoint sent_at_ = Clock::now();
  std::vector<char> input_;
  std::size_t taken_ = 0;
  std::size_t received_ = 0;
};

}  // namespace keel::replication
