// The Remoting client's connection, against a broker that freezes, dies or holds requests.

#include <csignal>
#include <future>

#include "client/channel.hpp"
#include "remoting/requests/producing.hpp"
#include "sdk/client/fixture.hpp"

namespace keel::client {
namespace {

class OwnBrokerChannel : public testing::Test {
 protected:
  OwnBrokerChannel() { loop.start_thread(); }
  ~OwnBrokerChannel() override {
    channel->close();
    loop.stop_thread();
  }

  void open(Duration timeout, std::optional<Duration> longest_silence = {}) {
    Channel::Options options{{broker.address("remoting"), "the broker"}, timeout};
    options.on_disconnect = [this] { ++disconnects; };
    if (longest_silence) options.monitoring = {*longest_silence, "probe", [](const Status&) {}};
    channel = Channel::open(loop, options);
  }

  std::future<Status> start(const auto& request) {
    const auto promise = std::make_shared<std::promise<Status>>();
    channel->ask(request, [promise](const Result<const Command*>& reply) {
      promise->set_value(reply ? read_status(**reply) : reply.error());
    });
    return promise->get_future();
  }

  Status ping() { return start(requests::RuntimeInfo{.is_brief = true}).get(); }

  test::BrokerProcess broker{
      "transport.remoting.listen = '127.0.0.1:0'\nstorage.memory = {}\nreplication.standalone = "
      "{}"};
  std::atomic<int> disconnects = 0;
  EventLoop loop;
  std::shared_ptr<Channel> channel;
};

TEST_F(OwnBrokerChannel, ATimeoutWithNothingHeardReplacesTheConnection) {
  open(200ms);
  ASSERT_TRUE(becomes([&] { return ping().ok(); }, true));
  const int before = disconnects;
  test::freeze(broker.pid());
  EXPECT_TRUE(fails(ping(), Cause::unavailable, "the broker did not answer within 200 ms"));
  EXPECT_TRUE(becomes([&] { return disconnects.load(); }, testing::Gt(before)));

  kill(broker.pid(), SIGCONT);
  EXPECT_TRUE(becomes([&] { return ping().ok(); }, true));
}

TEST_F(OwnBrokerChannel, AMonitoredServerThatFallsSilentIsDownUntilItAnswersAProbe) {
  open(1h, 200ms);
  test::freeze(broker.pid());
  EXPECT_TRUE(fails(ping(), Cause::unavailable, "the broker has been silent for 200 ms"));
  EXPECT_FALSE(channel->is_up());

  kill(broker.pid(), SIGCONT);
  EXPECT_TRUE(becomes([&] { return channel->is_up(); }, true)) << "with no request to prompt it";
  EXPECT_TRUE(becomes([&] { return ping().ok(); }, true));
}

TEST_F(OwnBrokerChannel, AMonitoredChannelRefusesWhatWouldCloseItOrPileUp) {
  open(1h, 1h);
  must(ping());
  const std::string body(remoting::max_frame_size, 'x');
  EXPECT_TRUE(fails(start(requests::Send{.body = body}).get(), Cause::invalid_argument, "limit"));
  must(ping());
  EXPECT_EQ(disconnects, 0);

  test::freeze(broker.pid());
  const requests::Send large{.body = std::string_view{body}.substr(0, 15 << 20)};
  std::future<Status> last;
  for (int i = 0; i < 8; ++i) last = start(large);
  EXPECT_TRUE(fails(last.get(), Cause::limit_reached, "bytes to read"));
}

TEST_F(OwnBrokerChannel, ALostConnectionFailsWhatIsInFlight) {
  open(1h);
  must(ping());
  test::freeze(broker.pid());
  std::future<Status> unanswered = start(requests::RuntimeInfo{});
  broker.kill();
  EXPECT_TRUE(fails(unanswered.get(), Cause::unavailable, "the broker"));
  EXPECT_TRUE(fails(ping(), Cause::unavailable, "cannot connect to the broker"));
}

TEST_F(OwnBrokerChannel, ClosingFailsWhatIsInFlightAndAllThatFollows) {
  open(1h);
  must(ping());
  test::freeze(broker.pid());
  std::future<Status> unanswered = start(requests::RuntimeInfo{});
  channel->close();
  loop.stop_thread();
  EXPECT_TRUE(fails(unanswered.get(), Cause::unavailable, "closed"));
  EXPECT_TRUE(fails(ping(), Cause::unavailable, "closed"));
  EXPECT_EQ(disconnects, 0);
}

}  // namespace
}  // namespace keel::client
