// The least that a server must do for a Remoting send: read it, checksum it, append it to a file,
// perhaps sync that, and answer. It parses no header and keeps no index. One thread does it all,
// with one write and one sync for each turn of its loop.

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <libdeflate.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <keel/bytes.hpp>
#include <map>
#include <span>
#include <vector>

namespace {

template <typename Number>
Number checked(Number result, const char* call) {
  if (result >= 0) return result;
  std::perror(call);
  std::_Exit(1);
}

struct Peer {
  std::vector<char> input = std::vector<char>(std::size_t{1} << 20);
  std::size_t filled = 0;
  std::string output;
};

class MinimalServer {
 public:
  MinimalServer(const char* path, bool syncs)
      : file_(checked(open(path, O_WRONLY | O_CREAT, 0600), path)), syncs_(syncs) {
    sockaddr_in place{};
    place.sin_family = AF_INET;
    place.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof place;
    checked(bind(listener_, reinterpret_cast<sockaddr*>(&place), size), "bind");
    checked(listen(listener_, SOMAXCONN), "listen");
    checked(getsockname(listener_, reinterpret_cast<sockaddr*>(&place), &size), "getsockname");
    watch(listener_);
    address_ = fmt::format("127.0.0.1:{}", ntohs(place.sin_port));
    fmt::print("ready nameserver={}\n", address_);
    std::fflush(stdout);
  }

  void take_turn() {
    std::array<epoll_event, 64> events{};
    const std::span ready(events.data(), std::max(0, epoll_wait(poller_, events.data(), 64, -1)));
    for (const epoll_event& event : ready) {
      if (event.data.fd == listener_) {
        watch(checked(accept(listener_, nullptr, nullptr), "accept"));
      } else {
        receive(event.data.fd);
      }
    }
    if (!batch_.empty()) store();
    for (const epoll_event& event : ready) {
      const auto peer = peers_.find(event.data.fd);
      if (peer == peers_.end() || peer->second.output.empty()) continue;
      send(peer->first, peer->second.output.data(), peer->second.output.size(), MSG_NOSIGNAL);
      peer->second.output.clear();
    }
  }

 private:
  void watch(int socket) const {
    const int on = 1;
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    epoll_event event{.events = EPOLLIN, .data = {.fd = socket}};
    checked(epoll_ctl(poller_, EPOLL_CTL_ADD, socket, &event), "epoll_ctl");
  }

  void receive(int socket) {
    Peer& peer = peers_[socket];
    const ssize_t got = recv(socket, &peer.input[peer.filled], peer.input.size() - peer.filled, 0);
    if (got <= 0) {
      close(socket);
      peers_.erase(socket);
      return;
    }
    std::string_view rest{peer.input.data(), peer.filled + got};
    while (rest.size() >= 8) {
      keel::ByteReader sizes{rest};
      const std::size_t size = 4 + sizes.number<std::uint32_t>();
      const std::size_t header_size = sizes.number<std::uint32_t>();
      if (rest.size() < size) break;
      answer(rest.substr(8, header_size), rest.substr(0, size).substr(8 + header_size),
             peer.output);
      rest.remove_prefix(size);
    }
    std::memmove(peer.input.data(), rest.data(), rest.size());
    peer.filled = rest.size();
  }

  void answer(std::string_view header, std::string_view body, std::string& output) {
    // About what a broker stores of a message's header.
    constexpr std::size_t kept_header_bytes = 200;
    std::string cluster;
    if (header.starts_with(R"({"code":310,)")) {
      keel::append_big_endian<std::uint32_t>(batch_, libdeflate_crc32(0, body.data(), body.size()));
      batch_.append(header.substr(0, kept_header_bytes)).append(body);
    } else {
      cluster = R"({"brokerAddrTable":{"a":{"cluster":"c","brokerName":"a","brokerAddrs":{"0":")" +
                address_ + R"("}}},"clusterAddrTable":{"c":["a"]},)" +
                R"("readQueueNums":8,"writeQueueNums":8,"perm":6})";
    }
    constexpr std::string_view start = R"({"code":0,"flag":1,)";
    std::string_view opaque = header.substr(header.rfind(R"("opaque":)"));
    opaque = opaque.substr(0, opaque.find(','));
    const std::size_t header_size = start.size() + opaque.size() + 1;
    for (const std::size_t size : {4 + header_size + cluster.size(), header_size})
      keel::append_big_endian<std::uint32_t>(output, static_cast<std::uint32_t>(size));
    output.append(start).append(opaque).append("}").append(cluster);
  }

  void store() {
    constexpr off_t step_bytes = off_t{64} << 20;
    for (; allocated_ < end_ + std::ssize(batch_); allocated_ += step_bytes)
      checked(fallocate(file_, 0, allocated_, step_bytes), "fallocate");
    end_ += checked(pwrite(file_, batch_.data(), batch_.size(), end_), "pwrite");
    if (syncs_) checked(fdatasync(file_), "fdatasync");
    batch_.clear();
  }

  const int file_;
  const bool syncs_;
  const int listener_ = checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
  const int poller_ = checked(epoll_create1(0), "epoll_create1");
  std::string address_;
  std::map<int, Peer> peers_;
  std::string batch_;
  off_t end_ = 0;
  off_t allocated_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  const std::span arguments(argv, argc);
  if (arguments.size() != 3) {
    fmt::print(stderr, "usage: minimal_server FILE sync|async\n");
    return 2;
  }
  MinimalServer server{arguments[1], arguments[2] == std::string_view{"sync"}};
  while (true) server.take_turn();
}
