#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <keel/testing/test_broker.hpp>

TEST(Authenticator, LetsAUserSendToItsOwnTopicsOnly) {
  std::string folder = testing::TempDir() + "secrets-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  std::ofstream{folder + "/shop"} << "open sesame\r\n";
  const keel::testing::TestBroker broker{{"authenticator.my_plugin.library=" PLUGIN_LIBRARY,
                                          "authenticator.my_plugin.folder=" + folder,
                                          "topics.shop-orders.queues=1", "topics.audit.queues=1"}};
  const auto can_send = [&](const char* user, const char* secret, const char* topic) {
    keel::client::Connection connection = broker.connection();
    connection.user = user;
    connection.secret = secret;
    auto producer = keel::client::Producer::create({.connection = connection, .retries = 0});
    return producer->send({.topic = topic, .body = "paid"}).ok();
  };

  EXPECT_TRUE(can_send("shop", "open sesame", "shop-orders"));
  EXPECT_FALSE(can_send("shop", "open sesame", "audit"));
  EXPECT_FALSE(can_send("shop", "wrong", "shop-orders"));
  EXPECT_FALSE(can_send("stranger", "open sesame", "shop-orders"));
  std::filesystem::remove_all(folder);
}
