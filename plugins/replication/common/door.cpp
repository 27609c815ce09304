#include "common/door.hpp"

#include <pthread.h>

#include <utility>

namespace keel::replication {
namespace {

constexpr std::size_t max_links = 32;

}  // namespace

Door::Door(Socket listener, Duration patience, Welcome welcome)
    : listener_(std::move(listener)),
      patience_(patience),
      welcome_(std::move(welcome)),
      thread_(std::bind_front(&Door::accept_all, this)) {}

void Door::accept_all(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "keel-replicas");
  const Interrupter interrupter;
  const std::stop_callback on_stop{stop, [&] { interrupter.interrupt(); }};
  while (!stop.stop_requested()) {
    listener_.wait(Socket::Readiness::readable, Clock::now() + patience_, interrupter);
    std::erase_if(visits_, [](const Visit& visit) { return visit.is_over.load(); });
    Result<Socket> accepted = listener_.accept();
    if (!accepted) {
      // With no descriptor left, the listener stays readable.
      std::this_thread::sleep_for(Duration{10});
    } else if (visits_.size() < max_links) {
      Visit& visit = visits_.emplace_back();
      visit.thread = std::jthread{
          [this, &visit, socket = std::move(*accepted)](const std::stop_token& own_stop) mutable {
            receive(own_stop, std::move(socket));
            visit.is_over.store(true);
          }};
    }
  }
}

void Door::receive(const std::stop_token& stop, Socket socket) const {
  Link link{std::move(socket), patience_};
  const std::stop_callback on_stop{stop, [&] { link.hang_up(); }};
  welcome_(link);
}

}  // namespace keel::replication
