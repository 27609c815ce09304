#include "common/replica_listener.hpp"

#include <pthread.h>

#include <utility>

namespace keel::replication {
namespace {

constexpr std::size_t max_links = 32;

}  // namespace

ReplicaListener::ReplicaListener(Socket listener, Duration timeout, LinkHandler handle_link)
    : socket_(std::move(listener)),
      timeout_(timeout),
      handle_link_(std::move(handle_link)),
      thread_(std::bind_front(&ReplicaListener::accept_all, this)) {}

void ReplicaListener::accept_all(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "keel-replicas");
  const Interrupter interrupter;
  const std::stop_callback on_stop{stop, [&] { interrupter.interrupt(); }};
  while (!stop.stop_requested()) {
    socket_.wait(Socket::Readiness::readable, Clock::now() + timeout_, interrupter);
    std::erase_if(connections_,
                  [](const Connection& connection) { return connection.is_over.load(); });
    Result<Socket> accepted = socket_.accept();
    if (!accepted) {
      // With no descriptor left, the listener stays readable.
      std::this_thread::sleep_for(Duration{10});
    } else if (connections_.size() < max_links) {
      Connection& connection = connections_.emplace_back();
      connection.thread = std::jthread{[this, &connection, socket = std::move(*accepted)](
                                           const std::stop_token& own_stop) mutable {
        serve(own_stop, std::move(socket));
        connection.is_over.store(true);
      }};
    }
  }
}

void ReplicaListener::serve(const std::stop_token& stop, Socket socket) const {
  Link link{std::move(socket), timeout_};
  const std::stop_callback on_stop{stop, [&] { link.hang_up(); }};
  handle_link_(link);
}

}  // namespace keel::replication
