// Parsers that need no broker.

#include <keel/properties.hpp>

#include "common/java_properties.hpp"
#include "compression/decompress.hpp"
#include "fuzz/targets.hpp"
#include "migration/conversion.hpp"
#include "plugins/filter/compiled_filter.hpp"
#include "receipt_handle.hpp"
#include "remoting/leases.hpp"
#include "remoting/replies.hpp"

namespace keel::fuzz {
namespace {

std::string encode_frame(const remoting::Command& command) {
  std::string bytes;
  remoting::FrameWriter frame{bytes, command, command.remark};
  for (const auto& [name, value] : command.fields) frame.field(name, value);
  frame.finish(command.body);
  return bytes;
}

void run_frames(std::string_view input) {
  const Result<std::size_t> size = remoting::frame_size(input);
  if (!size || *size > input.size()) return;
  std::vector<char> exact(input.begin(), input.begin() + static_cast<std::ptrdiff_t>(*size));
  remoting::Command first;
  if (!remoting::decode_frame(exact, first)) return;

  std::string again = encode_frame(first);
  remoting::Command second;
  require(remoting::decode_frame(again, second).ok(), "what was read can be written");
  require(second.code == first.code && second.opaque == first.opaque && second.body == first.body &&
              second.fields.size() == first.fields.size(),
          "a frame reads back the same");
  std::ignore = remoting::read_popped(first, [](const Message&, const Lease&) {});
  std::ignore = remoting::read_hidden(first, {});
}

Inputs sample_frames() {
  std::string record;
  append_record(record,
                {.topic = "t",
                 .body = "body",
                 .properties = "POP_CK\1"
                               "0 1 2 3 0 b 0\2"},
                {});
  remoting::Command command{{.code = 0, .opaque = 7}, "a \"remark\" \xC3\xA9", {}, record};
  for (const char* name : {"a", "popTime", "invisibleTime", "reviveQid"}) {
    std::ignore = command.fields.add(name, "12");
  }
  std::ignore = command.fields.add("startOffsetInfo", "0 0 0");
  Inputs inputs{encode_frame(command)};
  command.encoding = remoting::Encoding::binary;
  inputs.push_back(encode_frame(command));
  return inputs;
}

void walk(remoting::JsonValue value) {
  std::ignore = value.as<double>();
  std::ignore = value.as<std::int64_t>();
  for (const remoting::JsonValue item : value.items()) walk(item);
  for (const auto& [key, member] : value.members()) {
    walk(key);
    walk(member);
  }
}

void run_json(std::string_view input) {
  const auto document = remoting::JsonDocument::parse(input);
  if (!document) return;
  walk(document->root());
  remoting::read_route(document->root());
}

Inputs sample_json() {
  return {R"({"brokerDatas":[{"brokerAddrs":{0:"127.0.0.1:1"},"brokerName":"a","cluster":"c"}],)"
          R"("queueDatas":[{"brokerName":"a","perm":6,"readQueueNums":8,"writeQueueNums":8}]})",
          R"({{"topic":"t"}:[-1.5e3,true,null,"\u00e9\ud83d\ude00\n"]})"};
}

void run_texts(std::string_view input) {
  for (std::string_view rest = input; next_property(rest);) {
  }
  if (const auto handle = rpc::ReceiptHandle::read(input, 5)) {
    const auto again = rpc::ReceiptHandle::read(handle->text(), 5);
    require(again && again->text() == handle->text(), "a handle reads back the same");
  }
  Lease lease;
  remoting::adopt_handle(input, lease);
  std::ignore = remoting::read_position(input);
  for (const std::int32_t codec : {0, system_flag::codec_lz4, system_flag::codec_zstd}) {
    compression::decompress({.system_flags = system_flag::compressed | codec, .body = input});
  }
  compression::to_zlib(input);
  migration::Conversion conversion;
  std::ignore = migration::convert_broker_conf(input, {}, conversion);
}

// NOLINTBEGIN(bugprone-suspicious-missing-comma): some samples span lines.
Inputs sample_texts() {
  using namespace std::string_literals;
  return {"TAGS\1a\2KEYS\1b c\2",
          "1 2 3 4 5 6 7 8 9 broker-a",
          "7F00000100002A9F0000000000000010",
          "\x78\x9c\x4b\x04\x00\x00\x62\x00\x62"s,
          "\x04\x22\x4d\x18\x60\x40\x82\x01\x00\x00\x80\x61\x00\x00\x00\x00"s,
          "\x28\xb5\x2f\xfd\x20\x01\x09\x00\x00\x61"s,
          "\xEF\xBB\xBF# c\r\nbrokerName : a\\u00e9\\\n b\nlistenPort=10911\nbrokerRole=SLAVE\n"
          "brokerId=1\nfileReservedTime=48\nmessageDelayLevel=1s 2m\nnamesrvAddr=a:1;b:2\n"};
}
// NOLINTEND(bugprone-suspicious-missing-comma)

void run_sql92(std::string_view input) {
  const auto filter = test::sql92(take_until(input, part_separator));
  if (filter) filter->matches({{"a", std::string{input}}, {"b", "2.5"}, {"TAGS", "t"}});
}

Inputs sample_sql92() {
  return {
      "a BETWEEN -1 AND 0x10 OR NOT (b >= 2.5e0 AND c IS NOT NULL)\x1e"
      "7",
      "TAGS IN ('t', 'it''s') AND a NOT CONTAINS 'x' AND a STARTSWITH 'y' OR a = TRUE\x1eyes"};
}

}  // namespace

const Target frames{"frames", run_frames, sample_frames};
const Target json{"json", run_json, sample_json};
const Target texts{"texts", run_texts, sample_texts};
const Target sql92{"sql92", run_sql92, sample_sql92};

}  // namespace keel::fuzz
