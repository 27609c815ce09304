#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdint>
#include <limits>
#include <string>

#include "remoting/json_reader.hpp"
#include "remoting/json_writer.hpp"
#include "sdk/property.hpp"
#include "support/results.hpp"

namespace keel::remoting {
namespace {

using namespace std::string_literals;
using test::fails;
using test::holds_for_all;
using test::must;

JsonDocument parse(std::string_view text) { return must(JsonDocument::parse(text)); }

std::string string_in(std::string_view text) { return std::string{parse(text).root().text()}; }

testing::AssertionResult refuses(std::string_view text, std::string_view message) {
  return fails(JsonDocument::parse(text), Cause::invalid_argument, message);
}

TEST(JsonReader, ReadsBareIntegerKeys) {
  const JsonDocument route = parse(R"({"brokerAddrs":{0:"a:1",-1:"b:2","2":"c:3"}})");
  EXPECT_EQ(route["brokerAddrs"]["0"].text(), "a:1");
  const auto members = route["brokerAddrs"].members();
  ASSERT_EQ(members.size(), 3U);
  EXPECT_EQ(members[1].key.as<int>(), -1);
  EXPECT_EQ(members[2].key.as<int>(), 2);
}

TEST(JsonReader, ReadsObjectKeys) {
  const JsonDocument table = parse(R"({{"queueId":3,"topic":"t"}:5,"after":[1,[2],3]})");
  const auto members = table.root().members();
  ASSERT_EQ(members.size(), 2U);
  EXPECT_EQ(members[0].key["topic"].text(), "t");
  EXPECT_EQ(members[0].value.as<int>(), 5);
  EXPECT_EQ(table["after"].items().size(), 3U);
}

TEST(JsonReader, ReadsScalarsQuotedOrNot) {
  const JsonDocument values = parse(R"({"a":"9000000000","b":-1.5e2,"c":true,"d":"false"})");
  EXPECT_EQ(values["a"].as<std::int64_t>(), 9'000'000'000);
  EXPECT_EQ(values["a"].as<std::int32_t>(), std::nullopt);
  EXPECT_EQ(values["b"].as<double>(), -150.0);
  EXPECT_EQ(values["b"].as<int>(), std::nullopt);
  EXPECT_EQ(values["c"].as<bool>(), true);
  EXPECT_EQ(values["d"].as<bool>(), false);
}

TEST(JsonReader, ReadsWhatIsMissingAsNull) {
  const JsonDocument document = parse(R"({"null":null,"list":["a","b"],"map":{"a":"b"}})");
  EXPECT_TRUE(document["x"]["y"].is_null());
  EXPECT_TRUE(document["list"]["a"].is_null());
  EXPECT_TRUE(document["list"].members().empty());
  EXPECT_TRUE(document["map"].items().empty());
  EXPECT_EQ(document["null"].text(), "");
  EXPECT_EQ(document["x"].as<int>(), std::nullopt);
}

TEST(JsonReader, UndoesEscapesAndAcceptsRawControlCharacters) {
  EXPECT_EQ(string_in(R"("\"\\\/\b\f\n\r\t\u0000")"), "\"\\/\b\f\n\r\t\0"s);
  EXPECT_EQ(string_in(R"("\u00e9 \u6D88 \ud83d\uDE80")"), "é 消 🚀");
  EXPECT_EQ(string_in("\"a\1b\n\""), "a\1b\n");
}

TEST(JsonReader, ReplacesHalfASurrogatePair) {
  EXPECT_EQ(string_in(R"("\ud83dx")"), "\uFFFDx");
  EXPECT_EQ(string_in(R"("\ud83d\u0078")"), "\uFFFDx");
  EXPECT_EQ(string_in(R"("\ude80")"), "\uFFFD");
}

TEST(JsonReader, SaysWhereATextIsMalformed) {
  EXPECT_TRUE(refuses("", "byte 0 of 0: expected a value"));
  EXPECT_TRUE(refuses("[1,]", "byte 3 of 4: expected a value"));
  EXPECT_TRUE(refuses("[1 2]", "byte 3 of 5: expected ',' or ']'"));
  EXPECT_TRUE(refuses("[1.]", "byte 1 of 4: expected a value"));
  EXPECT_TRUE(refuses("[nil]", "byte 1 of 5: expected a value"));
  EXPECT_TRUE(refuses(R"("a\q")", "byte 3 of 5: unknown escape"));
  EXPECT_TRUE(refuses(R"("\u12g4")", "byte 3 of 8: expected four hexadecimal digits"));
  EXPECT_TRUE(refuses(R"("open\)", "no closing quote"));
  EXPECT_TRUE(refuses("1\0"s, "byte 1 of 2: expected the end"));
}

TEST(JsonReader, LimitsDepthAndSize) {
  EXPECT_TRUE(JsonDocument::parse(std::string(32, '[') + std::string(32, ']')).ok());
  EXPECT_TRUE(refuses(std::string(33, '[') + std::string(33, ']'), "more than 32 deep"));

  std::string items = "[0";
  for (std::size_t values = 2; values < JsonDocument::max_values; ++values) items += ",0";
  EXPECT_TRUE(JsonDocument::parse(items + "]").ok());
  EXPECT_TRUE(refuses(items + ",0]", "more than a million values"));
}

TEST(JsonWriter, WritesTheDialectWithoutWhitespace) {
  std::string out;
  JsonWriter json{out};
  json.begin_object().member("text", "\"\\\1é").member(0, true);
  json.begin_object().member("queueId", 3).end_object().value(5);
  json.key("list").begin_array().value(1.5).value(std::numeric_limits<double>::infinity());
  json.begin_object().end_object().end_array().end_object();
  EXPECT_EQ(out, R"({"text":"\"\\\u0001é",0:true,{"queueId":3}:5,"list":[1.5,null,{}]})");
}

void write_arbitrary(JsonWriter& json, int depth_left);

void write_arbitrary_object(JsonWriter& json, int depth_left) {
  json.begin_object();
  for (auto left = 2 * *test::any_below(4); left > 0; --left) write_arbitrary(json, depth_left - 1);
  json.end_object();
}

void write_arbitrary(JsonWriter& json, int depth_left) {
  switch (*test::any_below(depth_left > 0 ? 6 : 4)) {
    case 0:
      json.null();
      break;
    case 1:
      json.value(*rc::gen::arbitrary<bool>());
      break;
    case 2:
      json.value(*rc::gen::arbitrary<std::int64_t>());
      break;
    case 3:
      json.value(*rc::gen::container<std::string>(rc::gen::arbitrary<char>()));
      break;
    case 4:
      write_arbitrary_object(json, depth_left);
      break;
    default:
      json.begin_array();
      for (auto left = *test::any_below(4); left > 0; --left) write_arbitrary(json, depth_left - 1);
      json.end_array();
  }
}

std::string arbitrary_text() {
  std::string text;
  JsonWriter json{text};
  write_arbitrary_object(json, 3);
  return text;
}

void copy(JsonValue value, JsonWriter& json) {
  switch (value.kind()) {
    case JsonKind::null:
      json.null();
      break;
    case JsonKind::boolean:
      json.value(value.as<bool>().value());
      break;
    case JsonKind::number:
      json.value(value.as<std::int64_t>().value_or(0));
      break;
    case JsonKind::string:
      json.value(value.text());
      break;
    case JsonKind::array:
      json.begin_array();
      for (const JsonValue item : value.items()) copy(item, json);
      json.end_array();
      break;
    case JsonKind::object:
      json.begin_object();
      for (const JsonMember& member : value.members()) {
        copy(member.key, json);
        copy(member.value, json);
      }
      json.end_object();
  }
}

std::string rewritten(std::string_view text) {
  std::string out;
  JsonWriter json{out};
  copy(parse(text).root(), json);
  return out;
}

TEST(JsonProperty, WhatIsWrittenReadsBackTheSame) {
  EXPECT_TRUE(holds_for_all([] {
    const std::string text = arbitrary_text();
    RC_ASSERT(rewritten(text) == text);
  }));
}

TEST(JsonProperty, ATruncatedTextIsRefused) {
  EXPECT_TRUE(holds_for_all([] {
    const std::string text = arbitrary_text();
    RC_ASSERT(!JsonDocument::parse(text.substr(0, *test::any_below(text.size()))).ok());
  }));
}

TEST(JsonProperty, AMutatedTextIsRefusedOrGivesAWholeTree) {
  EXPECT_TRUE(holds_for_all([] {
    const std::string text = test::mutated(arbitrary_text());
    if (!JsonDocument::parse(text).ok()) return;
    const std::string once = rewritten(text);
    RC_ASSERT(rewritten(once) == once);
  }));
}

}  // namespace
}  // namespace keel::remoting
