#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <keel/testing/test_broker.hpp>

namespace {

constexpr const char* library = "transport.my_plugin.library=" PLUGIN_LIBRARY;

class LineClient {
 public:
  explicit LineClient(const std::string& address) {
    const auto port = static_cast<std::uint16_t>(std::stoi(address.substr(address.find(':') + 1)));
    const sockaddr_in server{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
    EXPECT_EQ(connect(socket_, reinterpret_cast<const sockaddr*>(&server), sizeof server), 0);
  }
  LineClient(const LineClient&) = delete;
  LineClient& operator=(const LineClient&) = delete;
  ~LineClient() { close(socket_); }

  std::string ask(std::string request) const {
    request += '\n';
    send(socket_, request.data(), request.size(), MSG_NOSIGNAL);
    std::string answer;
    for (char next = 0; recv(socket_, &next, 1, 0) == 1 && next != '\n';) answer += next;
    return answer;
  }

 private:
  const int socket_ = socket(AF_INET, SOCK_STREAM, 0);
};

TEST(Transport, SendsReceivesAndAcknowledges) {
  keel::testing::TestBroker broker{
      {library, "transport.my_plugin.listen=127.0.0.1:0", "topics.orders.queues=1"}};
  const LineClient client{broker.address("my_plugin")};

  EXPECT_EQ(client.ask("SEND orders paid in full"), "OK broker-a");
  EXPECT_EQ(client.ask("RECV orders billing"), "MSG 12 paid in full");
  broker.advance_clock(std::chrono::minutes{1});
  EXPECT_EQ(client.ask("RECV orders billing"), "MSG 12 paid in full");
  EXPECT_EQ(client.ask("ACK"), "OK");
  broker.advance_clock(std::chrono::minutes{1});
  EXPECT_EQ(client.ask("RECV orders billing"), "NONE");
}

TEST(Transport, KeepsToTheRightsOfUsers) {
  const keel::testing::TestBroker broker{{library, "transport.my_plugin.listen=127.0.0.1:0",
                                          "topics.orders.queues=1", "users.shop.secret=sesame",
                                          R"(users.shop.publish=["orders"])"}};
  const LineClient client{broker.address("my_plugin")};

  EXPECT_TRUE(client.ask("SEND orders paid").starts_with("ERR"));
  EXPECT_TRUE(client.ask("LOGIN shop wrong").starts_with("ERR"));
  EXPECT_EQ(client.ask("LOGIN shop sesame"), "OK");
  EXPECT_EQ(client.ask("SEND orders paid"), "OK broker-a");
  EXPECT_TRUE(client.ask("RECV orders billing").starts_with("ERR"));
}

}  // namespace
