#include "common/follower.hpp"

#include <fmt/core.h>
#include <pthread.h>

#include <functional>
#include <utility>

#include "common/shipper.hpp"

namespace keel::replication {
namespace {

constexpr Duration redial_pause{100};

}  // namespace

Follower::Follower(Site& site, Copier& copier, Lead lead)
    : site_(site),
      copier_(copier),
      lead_(std::move(lead)),
      complaints_(site.host),
      thread_(std::bind_front(&Follower::run, this)) {}

void Follower::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "keel-follow");
  for (Bell silence; !stop.stop_requested(); silence.pause(stop, redial_pause)) {
    const Status ended = follow(stop);
    if (is_linked_.exchange(false)) site_.attention.ring();
    if (!ended && !stop.stop_requested()) {
      complaints_.add(fmt::format("cannot follow the master at {}: {}", lead_.address.text(),
                                  ended.error().message));
    }
  }
}

Status Follower::follow(const std::stop_token& stop) {
  const Result<Standing> own = copier_.standing();
  if (!own) return own.error();
  Result<Socket> socket = Socket::dial(lead_.address);
  if (!socket) return socket.error();
  Link link{std::move(*socket), site_.rules.ack_timeout};
  const std::stop_callback on_stop{stop, [&] { link.hang_up(); }};

  if (Status proved = link.exchange_proofs(site_.secret, /*has_dialled=*/true); !proved)
    return proved;
  if (Status greeted = link.greet(*own); !greeted) return greeted;
  const Result<Standing> other = link.await_greeting();
  if (!other) return other.error();
  if (!other->leads) return lend_log(link);
  if (lead_.epoch && lead_.epoch != other->log.epoch) {
    return link.refuse({Cause::forbidden, fmt::format("epoch {} is not the present one, {}",
                                                      other->log.epoch, *lead_.epoch)});
  }

  is_linked_.store(true);
  Status ended = copier_.copy(link, *other, end_of_log);
  if (site_.storage.bounds().end != own->log.end) complaints_.clear();
  return ended;
}

/// A master that starts takes back what it has lost, and then hangs up.
Status Follower::lend_log(Link& link) const {
  const Result<Packet> fetch = link.await(Kind::fetch);
  if (!fetch) return {};
  for (Shipper shipper{site_.storage, link, fetch->number};;) {
    if (Status shipped = shipper.ship(site_.committed.load()); !shipped) return shipped;
    if (!shipper.listen()) return {};
  }
}

}  // namespace keel::replication
