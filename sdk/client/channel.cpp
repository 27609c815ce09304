#include "client/channel.hpp"

#include <fmt/core.h>

#include <limits>
#include <utility>

#include "remoting/requests/membership.hpp"
#include "remoting/signature.hpp"

namespace keel::client {
namespace {

// The limits of a monitored channel. Long polls leave room for other requests.
constexpr std::size_t max_in_flight = 65'536;
constexpr std::size_t max_in_flight_for_polls = 49'152;
constexpr std::size_t max_unwritten_bytes = std::size_t{64} << 20;

/// Silence is counted in ticks, so that a stall of this process is not held against the server.
constexpr int ticks_of_silence = 4;

}  // namespace

std::shared_ptr<Channel> Channel::open(EventLoop& loop, Options options) {
  auto channel = std::make_shared<Channel>(loop, std::move(options));
  if (channel->options_.monitoring) loop.post([channel] { channel->monitor(); });
  return channel;
}

std::int32_t Channel::next_opaque() {
  return static_cast<std::int32_t>(++requests_ & std::numeric_limits<std::int32_t>::max());
}

void Channel::sign(std::string& frame) const {
  if (!options_.credentials.user.empty()) remoting::sign_frame(frame, 0, options_.credentials);
}

void Channel::submit(const Frame& frame, OnReply on_reply, Duration hold) {
  std::unique_lock lock{mutex_};
  if (is_closed_) {
    lock.unlock();
    return on_reply(Error{Cause::unavailable, "the client has been closed"});
  }
  if (const Status admitted = check_admission(frame, hold); !admitted) {
    return loop_.post([admitted, on_reply = std::move(on_reply)] { on_reply(admitted.error()); });
  }
  const Duration timeout = options_.timeout + hold;
  const Clock::time_point deadline = Clock::now() + timeout;
  pending_.emplace(frame.opaque, Pending{std::move(on_reply), timeout, deadline});
  deadlines_.emplace(deadline, frame.opaque);
  if (frame.is_one_way) queued_one_way_.push_back(frame.opaque);
  enqueue(frame.bytes);
  expire_at(deadline);
}

Status Channel::check_admission(const Frame& frame, Duration hold) const {
  if (!options_.monitoring) return {};
  if (!is_up_) return last_failure_;
  // The server would close the connection, and so fail the requests of all other clients.
  if (const auto size = remoting::frame_size(frame.bytes); !size) return size.error();
  const std::size_t unwritten = queued_.size() + writing_bytes_;
  if (pending_.size() < (hold > Duration{} ? max_in_flight_for_polls : max_in_flight) &&
      unwritten + frame.bytes.size() <= max_unwritten_bytes) {
    return {};
  }
  return Error{Cause::limit_reached,
               fmt::format("{} has {} requests to answer and {} bytes to read. Try again later.",
                           options_.peer.name, pending_.size(), unwritten)};
}

void Channel::enqueue(std::string_view bytes) {
  queued_ += bytes;
  if (!std::exchange(will_flush_, true)) loop_.post([self = shared_from_this()] { self->flush(); });
}

void Channel::flush() {
  std::unique_lock lock{mutex_};
  will_flush_ = !is_closed_ && (!queued_.empty() || !queued_one_way_.empty());
  if (!will_flush_) return;
  if (!socket_) return open_socket();
  if (!socket_->is_writable()) return;
  std::string bytes = std::exchange(queued_, std::move(spare_));
  writing_bytes_ = bytes.size();
  writing_one_way_ = std::exchange(queued_one_way_, {});
  lock.unlock();
  socket_->write(bytes);
  spare_ = std::move(bytes);
}

// The socket's events keep this channel alive until `fail` drops the socket.
void Channel::open_socket() {
  silent_ticks_ = 0;
  const auto self = shared_from_this();
  socket_ = FrameSocket::open(loop_, options_.peer,
                              {.on_writable = [self] { self->finish_write(); },
                               .on_input =
                                   [this] {
                                     last_heard_ = Clock::now();
                                     silent_ticks_ = 0;
                                   },
                               .on_frame = std::bind_front(&Channel::receive, this),
                               .on_failure = std::bind_front(&Channel::fail, this)});
}

void Channel::finish_write() {
  writing_bytes_ = 0;
  for (const std::int32_t opaque : std::exchange(writing_one_way_, {})) answer(opaque, nullptr);
  flush();
}

void Channel::receive(const remoting::Command& frame) {
  if (!is_up_) {
    is_up_ = true;
    options_.monitoring->on_change({});
  }
  if (frame.is_reply()) return answer(frame.opaque, &frame);
  std::string reply;
  if (options_.on_request && !is_closed_) options_.on_request(frame, reply);
  if (frame.is_one_way()) return;
  if (reply.empty()) {
    remoting::FrameWriter{reply, reply_header(frame, remoting::ResponseCode::unknown_request),
                          "Keel's client does not serve this request"}
        .finish();
  }
  const std::scoped_lock lock{mutex_};
  enqueue(reply);
}

void Channel::answer(std::int32_t opaque, const Result<const remoting::Command*>& reply) {
  std::unique_lock lock{mutex_};
  const auto request = pending_.extract(opaque);
  if (!request) return;
  deadlines_.erase({request.mapped().deadline, opaque});
  lock.unlock();
  request.mapped().on_reply(reply);
}

void Channel::expire_at(Clock::time_point deadline) {
  if (deadline >= next_expiry_) return;
  next_expiry_ = deadline;
  loop_.after(deadline - Clock::now(), [weak = weak_from_this(), deadline] {
    if (const auto self = weak.lock()) self->expire(deadline);
  });
}

/// Fails the requests that are overdue, and sets a timer for the next deadline.
void Channel::expire(Clock::time_point due) {
  std::unique_lock lock{mutex_};
  if (due != next_expiry_) return;  // An earlier timer has replaced this one.
  while (!deadlines_.empty() && deadlines_.begin()->first <= Clock::now()) {
    const auto [deadline, opaque] = *deadlines_.begin();
    const Duration timeout = pending_.at(opaque).timeout;
    lock.unlock();
    const Error late{Cause::unavailable, fmt::format("{} did not answer within {} ms",
                                                     options_.peer.name, timeout.count())};
    // If nothing at all has come, the server may be gone. TCP would take minutes to notice.
    const bool is_silent = !options_.monitoring && last_heard_ < deadline - timeout;
    is_silent ? fail(late) : answer(opaque, late);
    lock.lock();
  }
  next_expiry_ = Clock::time_point::max();
  if (!deadlines_.empty()) expire_at(deadlines_.begin()->first);
}

void Channel::fail(Error error) {
  if (options_.monitoring) error.message += ". Try again.";
  std::unique_lock lock{mutex_};
  const std::shared_ptr<FrameSocket> socket = std::exchange(socket_, nullptr);
  const std::map<std::int32_t, Pending> failed = std::exchange(pending_, {});
  deadlines_.clear();
  queued_.clear();
  queued_one_way_.clear();
  writing_one_way_.clear();
  writing_bytes_ = 0;
  will_flush_ = false;
  last_failure_ = error;
  const bool goes_down = options_.monitoring && is_up_.exchange(false);
  lock.unlock();

  if (socket) socket->close();
  if (goes_down && !is_closed_) options_.monitoring->on_change(error);
  for (const auto& [opaque, request] : failed) request.on_reply(error);
  const bool was_open = socket && socket->is_connected() && !is_closed_;
  if (was_open && options_.on_disconnect) options_.on_disconnect();
}

void Channel::monitor() {
  if (is_closed_) return;
  const Monitoring& monitoring = *options_.monitoring;
  if (!socket_ || ++silent_ticks_ == ticks_of_silence / 2) {
    // Any reply will do, so nothing waits for it.
    const Frame probe = encode(remoting::requests::Heartbeat{monitoring.client_id}, 0);
    const std::scoped_lock lock{mutex_};
    enqueue(probe.bytes);
  } else if (silent_ticks_ > ticks_of_silence) {
    fail({Cause::unavailable, fmt::format("{} has been silent for {} ms", options_.peer.name,
                                          monitoring.longest_silence.count())});
  }
  loop_.after(monitoring.longest_silence / ticks_of_silence,
              [self = shared_from_this()] { self->monitor(); });
}

bool Channel::is_unused() {
  const std::scoped_lock lock{mutex_};
  return !socket_ && pending_.empty();
}

void Channel::close() {
  const std::scoped_lock lock{mutex_};
  if (is_closed_.exchange(true)) return;
  loop_.post([self = shared_from_this()] {
    self->fail({Cause::unavailable,
                fmt::format("the connection to {} has been closed", self->options_.peer.name)});
  });
}

}  // namespace keel::client
