// A node with a thread that is stuck.

#include "operations/fixture.hpp"

namespace keel::test {
namespace {

TEST(Liveness, HealthzNamesWhatIsStuckAndSigtermStillEndsTheProcess) {
  BrokerProcess broker{node_toml({}, R"(
      threads = 1
      [transport.grpc]
      listen = "127.0.0.1:0"
      [storage.faulty])")};
  const std::string healthz = "http://" + broker.address("http") + "/healthz";
  EXPECT_EQ(fetch(healthz).status, 200);

  Shell{broker.address("nameserver")}.keel({"fault", "set", "--send-delay", "1m"});
  RemotingClient producer{broker.address("remoting")};
  producer.start(requests::send("orders", 0, "held up under the write lock"));
  ASSERT_TRUE(
      becomes([&] { return fetch(healthz).text; }, HasSubstr("the write lock has been stuck")));
  const Page page = fetch(healthz);
  EXPECT_EQ(page.status, 503);
  EXPECT_THAT(page.text, HasSubstr("thread 1 of transport.remoting has been stuck"));
  EXPECT_THAT(page.text, Not(HasSubstr("transport.grpc"))) << "it is idle, not stuck";

  EXPECT_EQ(broker.terminate(), 1);
  EXPECT_THAT(broker.log(), HasSubstr("has not stopped within 8 s"));
}

TEST(FileSizeLimit, IsNamedWhenAPluginCannotBeCopied) {
  const TempDir folder;
  write_file(folder.path() / "keel.toml", node_toml());
  KeelProcess node{{"-c", "ulimit -f 8 && exec \"$0\" serve -c keel.toml", KEEL_EXECUTABLE},
                   folder.path(),
                   {},
                   "/bin/sh"};
  ASSERT_EQ(node.read_line(), "");
  EXPECT_EQ(node.wait(), 1);
  EXPECT_THAT(node.errors(), HasSubstr("ulimit -f"));
}

}  // namespace
}  // namespace keel::test
