// Input for a whole node: requests over a socket, and a RocketMQ store.

#include <fmt/core.h>

#include "broker/components.hpp"
#include "broker/state/queue_keys.hpp"
#include "common/text.hpp"
#include "fuzz/served_node.hpp"
#include "fuzz/targets.hpp"
#include "migration/importer.hpp"
#include "support/files.hpp"
#include "support/remoting_client.hpp"
#include "support/results.hpp"
#include "support/temp_dir.hpp"

namespace keel::fuzz {
namespace {

using remoting::RequestCode;
using test::must;

/// "CODE NAME=VALUE|NAME=VALUE\nBODY", which survives more changes than a frame does.
test::Request read_request(std::string_view text) {
  std::string_view head = take_until(text, '\n');
  test::Request request{
      static_cast<RequestCode>(parse_number<int>(take_until(head, ' ')).value_or(0))};
  while (!head.empty() && request.fields.size() < remoting::Fields::capacity) {
    std::string_view field = take_until(head, '|');
    const std::string name{take_until(field, '=')};
    request.fields[name] = field;
  }
  request.body = text;
  return request;
}

void run_requests(std::string_view input) {
  static const std::unique_ptr<node::Node> served = start_node();
  for (const auto& [name, address] : served->endpoints()) {
    test::RemotingClient client{address};
    for (std::string_view rest = input; !rest.empty();) {
      client.start(read_request(take_until(rest, part_separator)));
    }
    // A long poll has no answer yet, but this one is answered after the rest were handled.
    client.call({RequestCode::cluster_info});
  }
  must(served->components()->test_controls.reset());
}

// NOLINTBEGIN(bugprone-suspicious-missing-comma): some samples span lines.
Inputs sample_requests() {
  const std::string send =
      "310 a=p|b=t|c=TBW102|d=4|e=0|f=0|g=1|h=0|j=0|i=TAGS\1a\2KEYS\1k\2UNIQ_KEY\1u\2";
  const std::string queue = " consumerGroup=g|topic=t|queueId=0|";
  const std::string join =
      "34 \n"
      R"({"clientID":"c","producerDataSet":[{"groupName":"p"}],"consumerDataSet":[{"groupName":"g",)"
      R"("messageModel":"CLUSTERING","subscriptionDataSet":[{"topic":"t","subString":"a > 1",)"
      R"("expressionType":"SQL92","subVersion":1}]}]})";
  const std::string pop =
      "200050" + queue + "maxMsgNums=1|invisibleTime=9|pollTime=5|initMode=0|order=false";
  const std::string handle = queue + "offset=0|invisibleTime=5|extraInfo=0 1 9 0 0 broker-a 0 0";
  const std::string queues =
      R"({"consumerGroup":"g","clientId":"c","mqSet":[{"topic":"t","brokerName":"broker-a","queueId":0}]})";
  const std::string broker =
      " brokerName=b|brokerAddr=127.0.0.1:1|clusterName=c|haServerAddr=127.0.0.1:2|brokerId=0\n";
  const std::vector<Inputs> talks{
      {"320 a=p|b=t|c=TBW102|d=4|e=-1|f=0|g=1|h=0|m=true\n" +
       test::requests::send_batch("t", 0, {"a", "b"}).body},
      {send + "TIMER_DELAY_MS\1"
              "50\2DELAY\1"
              "2\2\nx",
       "555002 millis=60", "370 topic=t|producerGroup=p|recallHandle=djEgdCAxIGJyb2tlci1hIHU"},
      {send + "TRAN_MSG\1true\2PGROUP\1p\2\nx",
       "37 producerGroup=p|tranStateTableOffset=0|commitLogOffset=0|commitOrRollback=8"},
      {join, "11" + queue +
                 "queueOffset=0|maxMsgNums=32|sysFlag=7|commitOffset=0|suspendTimeoutMillis=9|"
                 "subscription=a|subVersion=1|maxMsgBytes=9"},
      {pop, "200051" + handle, "200053" + handle,
       "200151 \n"
       R"({"acks":[{"c":"g","t":"t","so":0,"q":0,"pt":1,"b":"Aw=="}]})"},
      {"15" + queue + "commitOffset=1", "14" + queue, "29" + queue + "timestamp=5", "30" + queue,
       "32" + queue, "208" + queue, "202" + queue},
      {join, "222 topic=t|group=g|timestamp=0|isForce=true|queueId=0|offset=0", "38" + queue,
       "203" + queue, "35 clientID=c|consumerGroup=g"},
      {"41 \n" + queues, "42 \n" + queues, "36 offset=0|group=g|delayLevel=0|maxReconsumeTimes=1"},
      {"12 topic=t|key=k|maxNum=8|beginTimestamp=0|endTimestamp=9000000000000", "33 offset=0",
       "555005 topic=t|id=u", "555020 consumerGroup=g|topic=t|exp=a|fifo=true",
       "555021 consumerGroup=g|queueId=0|from=0|end=9|toTopic=true",
       "555022 consumerGroup=g|queueId=0", "555102 consumerGroup=g|queueId=0\n0 0 ",
       "555100 key=k|count=8|mark=0", "555101 topic=t|count=8|newestFirst=true|time=9|exp=a",
       "555023 consumerGroup=g|topic=t|queueId=0|offset=0|extraInfo=0"},
      {join,
       "401 \n"
       R"({"topic":"t","consumerGroup":"g","mode":"POP","popShareQueueNum":1})",
       "400 \n"
       R"({"topic":"t","consumerGroup":"g","clientId":"c","strategyName":"AVG","messageModel":"CLUSTERING"})"},
      {"17 "
       "topic=u|readQueueNums=2|writeQueueNums=2|perm=6|order=false|attributes=+message.type=FIFO",
       "21 ", "215 topic=u",
       "200 \n"
       R"({"groupName":"g","retryMaxTimes":1,"retryQueueNums":1})",
       "207 groupName=g", "25 \nautoCreateTopicEnable=true"},
      {"103" + broker +
           R"({"topicConfigSerializeWrapper":{"topicConfigTable":{"t":{"readQueueNums":1,"writeQueueNums":1,"perm":6}}}})",
       "105 topic=t", "904" + broker, "104" + broker, "100 namespace=n|key=k|value=v",
       "102 namespace=n|key=k"}};

  Inputs inputs;
  for (const Inputs& talk : talks) {
    inputs.push_back(send + "\nbody");
    for (const std::string& request : talk) inputs.back() += part_separator + request;
  }
  return inputs;
}
// NOLINTEND(bugprone-suspicious-missing-comma)

/// The five files of config/, then messages as "TOPIC QUEUE OFFSET TIME PROPERTIES\nBODY". A part
/// that starts with a zero byte goes into the log as it is.
void run_importer(std::string_view input) {
  const test::TempDir store;
  for (const char* folder : {"config", "commitlog"}) create_directory(store.path() / folder);
  for (const std::string name :
       {"topics", "subscriptionGroup", "consumerOffset", "delayOffset", "messageRequestMode"}) {
    test::write_file(store.path() / "config" / (name + ".json"), take_until(input, part_separator));
  }
  std::string log;
  while (!input.empty()) {
    std::string_view body = take_until(input, part_separator);
    if (body.starts_with('\0')) {
      log += body;
      continue;
    }
    std::string_view head = take_until(body, '\n').substr(0, max_properties_bytes);
    Message message{.topic = take_until(head, ' ').substr(0, max_topic_bytes), .body = body};
    take_numbers(head, message.queue_id, message.offset, message.store_time);
    message.properties = head;
    message.position = log.size();
    message.body_crc = broker::crc32(body) & 0x7FFF'FFFF;
    append_record(log, message, {});
  }
  test::write_file(store.path() / "commitlog/00000000000000000000", log);
  test::write_file(store.path() / "abort", "");

  static const node::Plan plan = plan_node();
  std::ignore = migration::import_rocketmq(store.path(), plan, [](std::int64_t, std::int64_t) {});
}

// NOLINTBEGIN(bugprone-suspicious-missing-comma): some samples span lines.
Inputs sample_stores() {
  const std::string real =
      "REAL_TOPIC\1a\2REAL_QID\1"
      "0\2";
  const Inputs parts{
      R"({"topicConfigTable":{"a":{"readQueueNums":2,"writeQueueNums":2,"perm":6,"attributes":{}}}})",
      R"({"subscriptionGroupTable":{"g":{"retryMaxTimes":3,"retryQueueNums":1}}})",
      R"({"offsetTable":{"a@g":{0:1},"%RETRY%g_a@g":{0:0}}})",
      R"({"offsetTable":{1:0}})",
      R"({"messageRequestModeMap":{"a":{"g":{"mode":"POP","popShareQueueNum":1}}}})",
      "a 0 5 1000 UNIQ_KEY\1u\2\nfirst",
      "a 0 6 1001 \nsecond",
      "SCHEDULE_TOPIC_XXXX 0 0 1002 " + real + "\ndelayed",
      "rmq_sys_wheel_timer 0 0 1003 TIMER_OUT_MS\1"
      "2000\2" +
          real + "\ntimed",
      "RMQ_SYS_TRANS_HALF_TOPIC 0 0 1004 PGROUP\1p\2" + real + "\nhalf",
      "RMQ_SYS_TRANS_OP_HALF_TOPIC 0 0 1005 \n1,2,",
      "rmq_sys_REVIVE_LOG_c 0 0 1006 TAGS\1ck\2\n"
      R"({"c":"g","t":"a","q":0,"so":5,"n":2,"bm":0,"d":[0,1],"pt":1,"it":9})"};
  std::string input;
  for (const std::string& part : parts) input += part + part_separator;
  return {input};
}
// NOLINTEND(bugprone-suspicious-missing-comma)

}  // namespace

const Target requests{"requests", run_requests, sample_requests};
const Target importer{"importer", run_importer, sample_stores};

}  // namespace keel::fuzz
