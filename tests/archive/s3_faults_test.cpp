// Real brokers on a real S3 server, which goes down, freezes, loses objects and is shared.

#include "operations/fixture.hpp"
#include "support/s3_server.hpp"

namespace keel::test {
namespace {

using ::testing::Contains;
using ::testing::Gt;
using ::testing::IsEmpty;

/// A broker with a log of 256 KiB, which keeps the topic "audit" for ever.
class BrokerOnS3 {
 public:
  BrokerOnS3(const S3Server& s3, std::string name) : s3_(s3), name_(std::move(name)) { start(); }

  void start() {
    process_ =
        std::make_unique<BrokerProcess>(fmt::format(R"(
        [broker]
        test_controls = true
        [storage.commitlog]
        path = '{}'
        flush = 'async'
        retention_size = '256KiB'
        [replication.standalone]
        [filter.tag]
        [topics.audit]
        queues = 1
        retention = 'forever'
        [transport.http]
        listen = '127.0.0.1:0'
        [transport.remoting]
        listen = '127.0.0.1:0'
        nameserver_listen = '127.0.0.1:0'
        {})",
                                                    folder_.path().c_str(), s3_.table("shared")));
  }

  BrokerProcess& process() { return *process_; }
  RemotingClient client() const { return RemotingClient{process_->address("remoting")}; }
  Shell shell() const { return Shell{process_->address("nameserver")}; }

  std::string body_at(QueueOffset offset) const {
    return fmt::format("{} {:<4000}", name_, offset);
  }

  /// Twice what the log may hold.
  void overfill() {
    RemotingClient producer = client();
    for (const QueueOffset end = sent_ + 128; sent_ < end; ++sent_) {
      ASSERT_EQ(producer.send("audit", 0, body_at(sent_), fmt::format("KEYS\1k{}\2", sent_)),
                sent_);
    }
  }

  std::string metrics() const { return fetch(process_->address("http") + "/metrics").text; }

  double metric(const std::string& name) const {
    const std::string text = metrics();
    const std::size_t end = text.find('\n', text.find("\n" + name) + 1);
    return std::stod(text.substr(text.rfind(' ', end)));
  }

  ::testing::AssertionResult catches_up() const {
    return becomes([&] { return metric("rocketmq_storage_size_bytes"); }, ::testing::Lt(340'000))
           << process_->log();
  }

  std::string findings() const { return shell().run({"doctor", "--watch", "1ms"}).output; }

  Frame pull(QueueOffset offset) const { return client().pull("readers", "audit", 0, offset); }

  /// Reads and checks messages until a pull fails or none is left. Gives where that was.
  QueueOffset read_from(QueueOffset offset) const {
    for (RemotingClient reader = client();;) {
      const Frame reply = reader.pull("readers", "audit", 0, offset);
      if (reply.fields.contains("nextBeginOffset") && reply.body.empty()) {
        EXPECT_EQ(reply.number("nextBeginOffset"), offset) << "it skips";
        if (offset < sent_ && reply.number("nextBeginOffset") == offset) continue;
      }
      if (reply.response_code() != ResponseCode::success) return offset;
      for (const std::string& body : reply.bodies())
        EXPECT_TRUE(body == body_at(offset++)) << offset;
    }
  }

  QueueOffset sent() const { return sent_; }

 private:
  const S3Server& s3_;
  std::string name_;
  TempDir folder_;
  std::unique_ptr<BrokerProcess> process_;
  QueueOffset sent_ = 0;
};

std::vector<std::string> objects_holding(const S3Server& s3, const std::string& text) {
  std::vector<std::string> names = s3.objects();
  std::erase_if(
      names, [&](const std::string& name) { return s3.get(name).find(text) == std::string::npos; });
  return names;
}

struct RealS3Faults : ::testing::Test {
  RealS3Faults() {
    broker.overfill();
    EXPECT_TRUE(broker.catches_up());
  }

  S3Server s3;
  BrokerOnS3 broker{s3, "first"};
};

TEST_F(RealS3Faults, WhileItIsDownTheLogGrowsAndOldReadsFailAndOperatorsAreTold) {
  s3.stop();
  ASSERT_EQ(broker.process().terminate(), 0);
  broker.start();
  const QueueOffset recent = broker.sent();
  broker.overfill();
  EXPECT_EQ(broker.read_from(recent), broker.sent());
  EXPECT_TRUE(becomes([&] { return broker.pull(0).remark; }, HasSubstr(s3.endpoint())));
  EXPECT_EQ(broker.read_from(0), 0);
  EXPECT_THAT(broker.findings(), HasSubstr("archive down"));
  EXPECT_EQ(broker.metric("keel_archive_up"), 0);
  EXPECT_TRUE(becomes([&] { return broker.metric("keel_archive_waiting_bytes"); }, Gt(250'000)));
  EXPECT_THAT(broker.process().log() + broker.findings(),
              Not(HasSubstr(S3Server::secret_access_key)));

  s3.start();
  ASSERT_TRUE(broker.catches_up());
  EXPECT_TRUE(becomes([&] { return broker.metric("keel_archive_up"); }, 1));
  EXPECT_EQ(broker.read_from(0), broker.sent());
  EXPECT_THAT(broker.findings(), Not(HasSubstr("archive down")));
}

TEST_F(RealS3Faults, WhileItIsFrozenNothingElseWaitsAndAKillDuringAnUploadLosesNothing) {
  for (const int signal : {SIGKILL, SIGTERM}) {
    SCOPED_TRACE(signal);
    s3.freeze();
    const QueueOffset recent = broker.sent();
    broker.overfill();
    ASSERT_TRUE(becomes([&] { return broker.metric("keel_archive_longest_call_seconds"); }, Gt(0)));
    // Only several look-ups hold up their connection.
    std::deque<RemotingClient> seekers;
    RemotingClient client = broker.client();
    client.start({RequestCode::find_by_id, {{"topic", "audit"}, {"offset", "1000"}}});
    for (int i = 0; i < 20; ++i) {
      client.start(requests::pull(fmt::format("group{}", i), "audit", 0, i));
      seekers.emplace_back(broker.process().address("remoting"))
          .start({RequestCode::find_by_id, {{"topic", "audit"}, {"offset", "1000"}}});
    }
    EXPECT_THAT(client.pull("readers", "audit", 0, recent).bodies(),
                Contains(broker.body_at(recent)));
    EXPECT_EQ(broker.shell().report({"topic", "describe", "audit"})["messages"], broker.sent());
    EXPECT_EQ(broker.metric("keel_archive_up"), 1) << "something has waited for a call to give up";

    const auto stop_began = std::chrono::steady_clock::now();
    EXPECT_EQ(signal == SIGKILL ? broker.process().kill() : broker.process().terminate(),
              signal == SIGKILL ? 128 + SIGKILL : 0);
    // A call to the frozen server gives up after 20 s.
    EXPECT_LT(std::chrono::steady_clock::now() - stop_began, std::chrono::seconds{10});
    s3.thaw();
    broker.start();
    ASSERT_TRUE(broker.catches_up());
  }
  EXPECT_EQ(broker.read_from(0), broker.sent());
}

TEST_F(RealS3Faults, BadObjectsAreNamedAndASecondBrokerOnThePrefixIsLeftAlone) {
  BrokerOnS3 twin{s3, "second"};
  twin.overfill();
  ASSERT_TRUE(twin.catches_up());

  const std::string key = objects_holding(s3, "first 0 ").at(0);
  const std::string name = key.substr(key.find('/') + 1);
  const std::string content = s3.get(key);
  std::string flipped = content;
  flipped[100] ^= 1;
  for (const std::string& wrong : {flipped, content.substr(0, 50), std::string{}}) {
    wrong.empty() ? s3.remove(key) : s3.overwrite(key, wrong);
    EXPECT_THAT(broker.pull(0).remark, HasSubstr(name)) << wrong.size();
    EXPECT_EQ(broker.read_from(0), 0);
  }
  EXPECT_THAT(broker.findings(), HasSubstr(name));
  EXPECT_EQ(broker.metric("keel_archive_up"), 1);
  s3.overwrite(key, content);
  EXPECT_EQ(broker.read_from(0), broker.sent());
  EXPECT_THAT(broker.shell().keel({"message", "find", "audit", "--key", "k3"}),
              HasSubstr("first 3 "));

  broker.shell().keel({"topic", "purge", "audit"});
  EXPECT_EQ(broker.pull(0).number("nextBeginOffset"), broker.sent());
  EXPECT_TRUE(becomes(
      [&] {
        broker.shell().keel({"clock", "advance", "10m"});
        return s3.objects().size() - static_cast<std::size_t>(twin.metric("keel_archive_objects"));
      },
      2U))
      << "only a marker of each broker is left beside the twin's objects";
  EXPECT_THAT(objects_holding(s3, "first "), IsEmpty());
  EXPECT_EQ(twin.read_from(0), twin.sent());
}

}  // namespace
}  // namespace keel::test
