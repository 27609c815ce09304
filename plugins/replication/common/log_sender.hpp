#pragma once

#include <keel/storage.hpp>
#include <optional>

#include "common/link.hpp"

namespace keel::replication {

/// The sending end of a link. It sends straight from the storage's own bytes, and never waits for a
/// confirmation: what is appended during one write goes out in the next.
class LogSender {
 public:
  LogSender(const Storage& storage, Link& link, Position from)
      : storage_(storage), link_(link), next_(from) {}

  bool has_more() const { return next_ < storage_.bounds().end; }

  /// Sends a batch if there is one, or else news of a commit or a heartbeat if either is due.
  Status send_next(Position committed) {
    Status sent;
    bool has_sent = false;
    Status read = storage_.read_raw(next_, batch_bytes, [&](std::string_view appends) {
      sent = link_.send(Kind::data, committed, appends);
      next_ += appends.size();
      has_sent = true;
    });
    if (!read) return read;
    if (!has_sent && (committed != told_ || link_.is_heartbeat_due())) {
      sent = link_.send(Kind::data, committed);
    }
    told_ = committed;
    return sent;
  }

  /// The latest confirmation that has come. It waits for one only if there is nothing to send.
  Result<std::optional<Position>> listen() {
    std::optional<Position> latest;
    Duration wait = has_more() ? Duration{} : link_.heartbeat();
    while (true) {
      const auto packet = link_.receive(Kind::confirm, std::exchange(wait, {}));
      if (!packet) return packet.error();
      const std::optional<Packet>& confirmation = *packet;
      if (!confirmation) return latest;
      if (confirmation->number > next_) {
        return Error{Cause::invalid_argument, "it confirms more than it was sent"};
      }
      latest = confirmation->number;
      has_spare_space_ = confirmation->bytes.empty();
    }
  }

  /// As the receiver said in its latest confirmation.
  bool receiver_has_spare_space() const { return has_spare_space_; }

 private:
  static constexpr std::size_t batch_bytes = std::size_t{1} << 20;

  const Storage& storage_;
  Link& link_;
  Position next_;
  Position told_ = 0;
  bool has_spare_space_ = true;
};

}  // namespace keel::replication
