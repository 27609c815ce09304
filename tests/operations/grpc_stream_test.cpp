// A gRPC client's Telemetry stream, spoken as bare HTTP/2 so that the test sees when it ends.

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <keel/bytes.hpp>

#include "operations/users_fixture.hpp"
#include "security/signing.hpp"
#include "support/raw_connection.hpp"

namespace keel::test {
namespace {

/// The stream of a producer with no topics, which the client never closes.
class ProducerStream {
 public:
  ProducerStream(const std::string& address, const std::string& user)
      : connection_(must(RawConnection::open(address, std::chrono::seconds{10}))) {
    connection_->output() = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
    add_frame(settings, 0, 0, "");
    add_frame(headers, end_headers, 1, headers_of(user));
    add_frame(data, 0, 1, {"\0\0\0\0\x06\x12\x04\x08\x01\x2a\0", 11});
    must(connection_->flush());
  }

  /// The broker's next message, or "ended" once it has ended the stream.
  std::string next() {
    while (true) {
      const std::string head = read_bytes(9);
      std::string payload = read_bytes(load_big_endian<std::uint32_t>(head.data()) >> 8);
      if (head[3] == data && !payload.empty()) return payload;
      if (head[3] == headers && (head[4] & end_stream) != 0) return "ended";
    }
  }

 private:
  static constexpr char data = 0, headers = 1, settings = 4;
  static constexpr char end_stream = 1, end_headers = 4;

  static std::string headers_of(const std::string& user) {
    const std::string time = fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(std::time(nullptr)));
    std::string authorization =
        "MQv2-HMAC-SHA1 Credential=" + user + ", SignedHeaders=x-mq-date-time, Signature=";
    for (const char byte :
         security::hmac_sha1(user + "-secret", std::array{std::string_view{time}}))
      authorization += fmt::format("{:02X}", static_cast<unsigned char>(byte));
    std::string block;
    for (const auto& [name, value] : std::vector<std::pair<std::string, std::string>>{
             {":method", "POST"},
             {":scheme", "http"},
             {":path", "/apache.rocketmq.v2.MessagingService/Telemetry"},
             {":authority", "localhost"},
             {"content-type", "application/grpc"},
             {"te", "trailers"},
             {"x-mq-client-id", "client-of-" + user},
             {"x-mq-date-time", time},
             {"authorization", authorization}}) {
      block += '\0';  // A literal field. Each length must be under 127.
      append_sized<std::uint8_t>(block, name);
      append_sized<std::uint8_t>(block, value);
    }
    return block;
  }

  void add_frame(char type, char flags, std::uint32_t stream, std::string_view payload) {
    std::string& out = connection_->output();
    append_big_endian<std::uint32_t>(out, static_cast<std::uint32_t>(payload.size() << 8) | type);
    out += flags;
    append_big_endian<std::uint32_t>(out, stream);
    out += payload;
  }

  std::string read_bytes(std::size_t count) const {
    std::string bytes(count, '\0');
    for (std::size_t at = 0; at < count;) {
      pollfd readable{.fd = connection_->descriptor(), .events = POLLIN, .revents = 0};
      const ssize_t got =
          poll(&readable, 1, 20'000) == 1 ? ::read(readable.fd, &bytes[at], count - at) : -1;
      if (got <= 0) throw std::runtime_error("the broker has sent nothing more");
      at += got;
    }
    return bytes;
  }

  std::unique_ptr<RawConnection> connection_;
};

TEST(GrpcStream, IsEndedOnceItsUserIsRemoved) {
  const std::string tables = std::string{"[transport.grpc]\nlisten = '127.0.0.1:0'\n"} + root_table;
  ReloadableBroker broker{node_toml("", tables + "[users.shop]\nsecret = 'shop-secret'")};
  ProducerStream stream{broker.address("grpc"), "shop"};
  ASSERT_THAT(stream.next(), HasSubstr("OK"));

  broker.reload(node_toml("", tables));
  EXPECT_THAT(stream.next(), HasSubstr("shop"));
  EXPECT_EQ(stream.next(), "ended");
}

}  // namespace
}  // namespace keel::test
