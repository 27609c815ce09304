// Writing and reading requests from their descriptions.

#include <gmock/gmock.h>

#include <map>

#include "remoting/requests/consuming.hpp"
#include "remoting/requests/membership.hpp"
#include "remoting/requests/producing.hpp"
#include "support/results.hpp"

namespace keel::remoting {
namespace {

using testing::Pair;
using testing::UnorderedElementsAre;

/// A frame that has been written and decoded again.
struct WrittenFrame {
  template <typename Request>
  explicit WrittenFrame(const Request& request) {
    write_frame({bytes, request_header(request.code, 1)}, request);
    test::must(decode_frame(bytes, command));
  }

  std::map<std::string_view, std::string_view> fields() const {
    std::map<std::string_view, std::string_view> all;
    for (const auto& [name, value] : command.fields) all.emplace(name, value);
    return all;
  }

  std::string bytes;
  Command command;
};

Command command_with(std::initializer_list<Field> fields) {
  Command command;
  for (const auto& [name, value] : fields) EXPECT_TRUE(command.fields.add(name, value));
  return command;
}

TEST(Description, WritesNestedFieldsAndLeavesOutThoseThatAreNotSet) {
  const WrittenFrame frame{requests::QueryOffset{.group = "g", .queue = {"orders", 0}}};
  EXPECT_THAT(frame.fields(),
              UnorderedElementsAre(Pair("consumerGroup", "g"), Pair("topic", "orders"),
                                   Pair("queueId", "0"), Pair("setZeroIfNotFound", "true")));
}

TEST(Description, AnOptionalThatHoldsZeroIsWritten) {
  EXPECT_FALSE(WrittenFrame{requests::SendBack{}}.fields().contains("maxReconsumeTimes"));
  EXPECT_EQ(WrittenFrame{requests::SendBack{.max_retries = 0}}.fields()["maxReconsumeTimes"], "0");
}

TEST(Description, ASendReadsBackAsViewsOfItsFrame) {
  const WrittenFrame frame{
      requests::Send{.topic = "orders", .queue_id = 3, .born_time = 7, .body = "paid"}};
  requests::Send send;
  test::must(read_fields(frame.command, send));
  EXPECT_EQ(send.topic.data(), frame.fields()["b"].data());
  EXPECT_EQ(std::int32_t{send.queue_id}, 3);
  EXPECT_EQ(send.body, "paid");

  requests::SendWithLongNames other;
  EXPECT_TRUE(test::fails(read_fields(frame.command, other), Cause::invalid_argument, "\"topic\""));
}

TEST(Description, AnAbsentFieldKeepsItsDefaultAndAWriteOnlyOneIsNotRead) {
  const Command command = command_with({{"topic", "orders"},
                                        {"queueId", "-1"},
                                        {"consumerGroup", "g"},
                                        {"maxMsgNums", "1"},
                                        {"invisibleTime", "1"},
                                        {"bornTime", "yesterday"}});
  requests::Pop pop;
  test::must(read_fields(command, pop));
  EXPECT_EQ(std::int32_t{pop.start}, requests::Pop::from_last);
}

TEST(Description, AMalformedFieldIsNamedEvenIfItIsOptional) {
  requests::Ack::Reply reply;
  EXPECT_TRUE(test::fails(read_fields(command_with({{"replaced", "maybe"}}), reply),
                          Cause::invalid_argument, R"("replaced" is "maybe")"));
}

TEST(Description, AJsonBodyIsWrittenInOrderAndReadLeniently) {
  const requests::MessageQueue queue{"east", 2, "orders"};
  EXPECT_EQ(WrittenFrame(requests::LockQueues{"g", "me", {queue}}).command.body,
            R"({"consumerGroup":"g","clientId":"me",)"
            R"("mqSet":[{"brokerName":"east","queueId":2,"topic":"orders"}]})");

  const JsonDocument body =
      test::must(JsonDocument::parse(R"({"mqSet":[{"queueId":"x","topic":"orders"}],"new":1})"));
  const auto request = from_json<requests::LockQueues>(body.root());
  ASSERT_EQ(request.queues.size(), 1);
  EXPECT_EQ(std::string_view{request.queues[0].topic}, "orders");
  EXPECT_EQ(std::int32_t{request.queues[0].id}, -1);
}

TEST(Description, AnAbsentListDiffersFromAnEmptyOne) {
  using Reply = requests::QueryAssignment::Reply;
  for (const std::string_view text : {"{}", R"({"messageQueueAssignments":[]})"}) {
    std::string again;
    JsonWriter json{again};
    to_json(json, from_json<Reply>(test::must(JsonDocument::parse(text)).root()));
    EXPECT_EQ(again, text);
  }
}

}  // namespace
}  // namespace keel::remoting
