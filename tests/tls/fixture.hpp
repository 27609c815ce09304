#pragma once

#include "operations/fixture.hpp"
#include "tls/authority.hpp"

namespace keel::test {

inline constexpr const char* grpc_table = "\n[transport.grpc]\nlisten = '127.0.0.1:0'\n";

inline ::testing::AssertionResult logs(const BrokerProcess& node, const std::string& text) {
  return becomes([&] { return node.log(); }, HasSubstr(text));
}

/// The raw answer to gRPC's QueryRoute for "orders". If it succeeds, it names "broker-a".
inline std::string grpc_route(const BrokerProcess& node, Arguments curl_options) {
  const TempDir folder;
  write_file(folder.path() / "request", std::string{"\0\0\0\0\x0a\x0a\x08\x12\x06orders", 15});
  curl_options.insert(curl_options.end(),
                      {"--http2", "--header", "content-type: application/grpc", "--header",
                       "te: trailers", "--header", "x-mq-client-id: test", "--data-binary",
                       "@" + (folder.path() / "request").string()});
  return fetch(fmt::format("https://{}/apache.rocketmq.v2.MessagingService/QueryRoute",
                           node.address("grpc")),
               curl_options)
      .text;
}

/// A node with no storage, with a port of every kind for clients.
inline std::string access_point_toml(const std::string& name_server) {
  return fmt::format(R"(
      [broker]
      secret = "shared"
      nameservers = ["{}"]
      [transport.remoting]
      proxy_listen = "127.0.0.1:0"
      [transport.http]
      listen = "127.0.0.1:0"
      {})",
                     name_server, grpc_table);
}

/// A real etcd with one member. With an identity, it serves clients only over TLS.
class EtcdProcess {
 public:
  explicit EtcdProcess(const Identity* own = nullptr, Arguments more = {})
      : url_((own == nullptr ? "http://" : "https://") + own_address(22379)),
        process_(arguments(own, std::move(more)), folder_.path(), {}, "etcd") {
    EXPECT_TRUE(becomes([&] { return process_.errors(); }, HasSubstr("ready to serve client")));
  }

  const std::string& url() const { return url_; }

 private:
  Arguments arguments(const Identity* own, Arguments all) const {
    const std::string peers = "http://" + own_address(22380);
    all.insert(all.end(),
               {"--data-dir=etcd", "--listen-client-urls=" + url_, "--bcrypt-cost=4",
                "--advertise-client-urls=" + url_, "--listen-peer-urls=" + peers,
                "--initial-advertise-peer-urls=" + peers, "--initial-cluster=default=" + peers});
    if (own != nullptr)
      all.insert(all.end(), {"--cert-file=" + own->certificate, "--key-file=" + own->key});
    return all;
  }

  TempDir folder_;
  std::string url_;
  KeelProcess process_;
};

}  // namespace keel::test
