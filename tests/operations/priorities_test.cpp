// The commands that move messages keep their priorities.

#include "operations/fixture.hpp"

namespace keel::test {
namespace {

struct PriorityCommands : ::testing::Test {
  PriorityCommands() {
    shell.keel({"topic", "create", "jobs", "--queues", "4", "--message-type", "priority"});
    shell.keel({"send", "jobs", "--property", "_SYS_MSG_PRIORITY_=2"}, numbered_lines(0, 8));
  }

  std::vector<std::int64_t> queue_ends(const std::string& topic) {
    std::vector<std::int64_t> ends;
    for (const char* queue : {"0", "1", "2", "3"}) {
      ends.push_back(
          client.call_ok({RequestCode::max_offset, {{"topic", topic}, {"queueId", queue}}})
              .number("offset"));
    }
    return ends;
  }

  BrokerProcess broker{node_toml()};
  RemotingClient client{broker.address("remoting")};
  const Shell shell{broker.address("nameserver")};
};

TEST_F(PriorityCommands, SendAndCopy) {
  EXPECT_THAT(queue_ends("jobs"), ElementsAre(0, 0, 8, 0));
  shell.keel({"send", "jobs", "--property", "_SYS_MSG_PRIORITY_=9"}, numbered_lines(0, 5));
  shell.keel({"topic", "copy", "jobs", "copy", "--queues", "4"});
  EXPECT_THAT(queue_ends("copy"), ElementsAre(0, 0, 8, 5));
}

TEST_F(PriorityCommands, RedriveToTheTopic) {
  const Frame pulled = client.pull("workers", "jobs", 2, 0);
  for (const Message& message : pulled.messages())
    client.call_ok(send_back("workers", message.position, -1));
  shell.keel({"dlq", "redrive", "workers", "--to-topic"});
  EXPECT_THAT(queue_ends("jobs"), ElementsAre(0, 0, 16, 0));
}

}  // namespace
}  // namespace keel::test
