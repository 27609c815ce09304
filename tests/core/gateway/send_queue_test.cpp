// The gateway's gathering of sends, on a loop that turns only when it is told to.

#include "gateway/send_queue.hpp"

#include "core/broker/test_broker.hpp"

namespace keel::test {
namespace {

struct GatheredSends : testing::Test {
  void send(const std::string& body) {
    const Outgoing outgoing{{.topic = orders.topic, .queue_id = orders.id, .body = body}};
    queue.send({&outgoing, 1}, [this](const std::vector<Result<Receipt>>& receipts) {
      offsets.push_back(must(receipts.at(0)).offset);
    });
  }

  void turn() {
    for (const auto& task : std::exchange(posted, {})) task();
  }

  TestBroker broker{{.storage = "memory"}};
  std::vector<std::function<void()>> posted;
  gateway::SendQueue queue{
      [this](auto messages, auto done) { broker->producing.send(messages, std::move(done)); },
      [this](auto task) { posted.push_back(std::move(task)); }};
  std::vector<QueueOffset> offsets;
};

TEST_F(GatheredSends, WaitForTheNextTurnAndEachGetsItsReceipt) {
  send("a");
  send("b");
  EXPECT_THAT(offsets, testing::IsEmpty());

  turn();
  EXPECT_THAT(offsets, testing::ElementsAre(0, 1));
}

TEST_F(GatheredSends, ALargeOneOvertakesNone) {
  const std::string large(20'000, 'x');
  send("small");
  send(large);
  turn();

  EXPECT_TRUE(broker.bodies(orders) == (Texts{"small", large}));
}

TEST_F(GatheredSends, DoNotPileUpBehindAStuckLoop) {
  constexpr std::size_t count = 500;
  const std::string body(10'000, 'x');
  for (std::size_t sent = 1; sent <= count; ++sent) {
    send(body);
    ASSERT_LE((sent - offsets.size()) * body.size(), gateway::SendQueue::max_queued_bytes);
  }
  turn();

  EXPECT_EQ(offsets.size(), count);
}

}  // namespace
}  // namespace keel::test
