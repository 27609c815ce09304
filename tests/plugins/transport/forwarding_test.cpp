// A proxy's connection to a master on another node.

#include <future>

#include "common/forwarding/remote_master.hpp"
#include "served_broker.hpp"
#include "support/plugin_rig.hpp"

namespace keel::test {
namespace {

struct Forwarding : ServedBroker {
  Forwarding() { loop.start_thread(); }
  ~Forwarding() override {
    master->close();
    loop.stop_thread();
  }

  template <typename T>
  static std::future<T> begin(FunctionRef<void(const Done<T>&)> call) {
    const auto promise = std::make_shared<std::promise<T>>();
    std::future<T> answer = promise->get_future();
    call([promise](T outcome) { promise->set_value(std::move(outcome)); });
    return answer;
  }

  Result<TopicConfig> describe(const std::string& topic) const {
    return begin<Result<TopicConfig>>(
               [&](const auto& done) { master->describe_topic(topic, done); })
        .get();
  }

  std::future<Status> begin_creating(const std::string& topic, const char* type) const {
    const TopicConfig config{.attributes = {{message_type_attribute, type}}};
    return begin<Status>([&](const auto& done) { master->create_topic(topic, config, done); });
  }

  PluginRig rig;
  keel::client::EventLoop loop;
  const std::shared_ptr<Master> master = std::make_shared<transport::RemoteMaster>(
      MasterAddress{"broker-a", broker.address("remoting")}, loop,
      rig.host(PluginRig::load("transport.grpc"), ""), std::chrono::minutes{1}, Credentials{},
      [](const TransactionCheck&) {});
};

TEST_F(Forwarding, ADeletedTopicIsForgotten) {
  ASSERT_TRUE(describe("orders"));
  client.call_ok({RequestCode::delete_topic, {{"topic", "orders"}}});
  rig.advance(2'000);
  EXPECT_FALSE(describe("orders"));
  EXPECT_FALSE(describe("orders"));
}

TEST_F(Forwarding, CreatingATopicLeavesOneThatWasCreatedAMomentBefore) {
  // Both ask whether the topic exists before the loop lets either hear the answer.
  std::promise<void> both_begun;
  loop.post([&] { both_begun.get_future().wait(); });
  std::future<Status> first = begin_creating("new", "FIFO");
  std::future<Status> second = begin_creating("new", "MIXED");
  both_begun.set_value();
  ASSERT_TRUE(first.get());
  ASSERT_TRUE(second.get());
  EXPECT_EQ(describe("new")->attributes.at(message_type_attribute), "FIFO");
}

}  // namespace
}  // namespace keel::test
