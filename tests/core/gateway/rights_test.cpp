// What any transport can do through the services and the gateway, on a node with users.

#include <keel/services/finding.hpp>

#include "core/broker/test_broker.hpp"
#include "gateway/gateway.hpp"
#include "services/services.hpp"

namespace keel::test {
namespace {

/// Runs what is posted at once, and has no timers.
struct InlineExecutor final : Executor {
  void post(Task task) override { task(); }
  void post_after(std::chrono::milliseconds /*delay*/, Task /*task*/) override {}
  Timer after(std::chrono::milliseconds /*delay*/, Task /*task*/) override { return {}; }
};

struct Rights : testing::Test {
  Rights() {
    must(users.add(
        "clerk",
        broker.rig.host(
            access::user_settings(),
            "secret = 's'\npublish = ['orders']\nsubscribe = ['orders']\ngroups = ['billing']")));
    clerk.user = must(users.authenticate({"clerk", {}, "s"}));
  }
  ~Rights() override {
    gateway->close();
    broker.stop();
  }

  TestBroker broker{{.storage = "memory"}};
  const Host host = broker.rig.host(std::span<const keel_setting>{});
  access::Users users{std::nullopt};
  const std::shared_ptr<const BrokerServices> node =
      services::make_services(broker.engine().components(), users, broker.routes(), host);
  InlineExecutor executor;
  const std::unique_ptr<Gateway> gateway =
      gateway::GatewayFactory{broker.routes(), users, node.get()}.open({host, executor});
  Caller clerk;
};

TEST_F(Rights, ACallerThatWasNeverAuthenticatedIsRefused) {
  const Position position = must(broker.send(orders, "x")).position;
  const Caller nobody;
  const auto refused = [](const auto& outcome) {
    return !outcome && outcome.error().cause == Cause::forbidden;
  };
  EXPECT_TRUE(refused(node->catalog.find_topic(nobody, "orders")));
  EXPECT_TRUE(refused(node->membership.open_session(nobody, std::make_shared<Client>())));
  EXPECT_TRUE(refused(
      node->pulling.pull(nobody, {.group = "billing", .queue = orders}, [](const Message&) {})));
  EXPECT_TRUE(refused(answer_of<Result<OwnedMessage>>(
      [&](const auto& done) { node->finding.by_position(nobody, position, done); })));
  const Acknowledgement unnamed{"billing", "orders", {}};
  EXPECT_TRUE(refused(node->popping.ack({&unnamed, 1}).at(0)));
  EXPECT_TRUE(refused(gateway->permit_route(nobody, "orders")));
  EXPECT_TRUE(refused(gateway->client_left(nobody)));
}

TEST_F(Rights, EachMessageOfOneSendIsJudgedByItsOwnCallerAndABatchAsAWhole) {
  const auto message = [](std::string_view body, const Caller* caller, bool continues = false) {
    return Outgoing{.message = {.topic = "orders", .body = body},
                    .continues_batch = continues,
                    .caller = caller};
  };
  const std::vector all{message("unnamed", nullptr), message("first", &clerk),
                        message("head", &clerk), message("tail", nullptr, true),
                        message("second", &clerk)};
  std::vector<bool> stored;
  for (const auto& receipt : answer_of<std::vector<Result<Receipt>>>(
           [&](const auto& done) { node->producing.send(all, done); }))
    stored.push_back(receipt.ok());
  EXPECT_THAT(stored, testing::ElementsAre(false, true, false, false, true));
  EXPECT_EQ(broker.bodies(orders), (Texts{"first", "second"}));
}

TEST_F(Rights, AnotherUserWithTheSameClientIdCannotEndItsLeases) {
  must(users.add("other", broker.rig.host(access::user_settings(), "secret = 's'")));
  clerk.client_id = "id";
  must(broker.send(orders, "paid"));
  const ReadPermit reader = must(gateway->permit_read(clerk, "billing", "orders"));
  const auto received_soon = [&] {
    broker.advance(5'000);
    return must(answer_of<Result<Deliveries>>([&](const auto& done) {
             gateway->receive(
                 {.permit = reader, .invisible_ms = renewed_lease_ms, .max_messages = 1},
                 {.renews_leases = true}, {}, done);
           }))
        .messages.size();
  };
  ASSERT_EQ(received_soon(), 1U);
  for (const char* id : {"id", "clerk/id"})
    must(gateway->client_left({must(users.authenticate({"other", {}, "s"})), {}, id}));
  EXPECT_EQ(received_soon(), 0U);
  must(gateway->client_left(clerk));
  EXPECT_EQ(received_soon(), 1U);
}

TEST_F(Rights, APermitCarriesItsCallerFromASendToItsAck) {
  EXPECT_FALSE(gateway->permit_send(clerk, "salaries"));
  EXPECT_FALSE(gateway->permit_read(clerk, "audit", "orders"));

  const SendPermit sender = must(gateway->permit_send(clerk, "orders"));
  const TopicRoute route = must(
      answer_of<Result<TopicRoute>>([&](const auto& done) { gateway->describe(sender, done); }));
  const Message message{.topic = "salaries", .body = "paid"};
  const auto receipts = must(answer_of<Result<std::vector<RoutedReceipt>>>(
      [&](const auto& done) { gateway->send(sender, route, {&message, 1}, done); }));
  must(receipts.at(0).receipt);

  const ReadPermit reader = must(gateway->permit_read(clerk, "billing", "orders"));
  const Deliveries found = must(answer_of<Result<Deliveries>>([&](const auto& done) {
    gateway->receive({.permit = reader, .invisible_ms = minutes, .max_messages = 1}, {}, {}, done);
  }));
  EXPECT_EQ(found.messages.at(0).message.body, "paid")
      << "the permit's topic is the one that counts";
  const ClientLease lease{found.origin.broker, found.messages.at(0).lease};
  EXPECT_TRUE(answer_of<std::vector<Status>>([&](const auto& done) {
                gateway->ack(reader, {&lease, 1}, done);
              }).at(0));
}

}  // namespace
}  // namespace keel::test
