#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdint>
#include <keel/bytes.hpp>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "remoting/command.hpp"
#include "remoting/frame_writer.hpp"
#include "sdk/property.hpp"
#include "support/results.hpp"

namespace keel::remoting {
namespace {

using namespace std::string_literals;
using test::fails;
using test::holds_for_all;
using test::must;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using FieldMap = std::map<std::string, std::string>;

std::string prefix(std::uint32_t size_of_rest, std::uint32_t encoding, std::uint32_t header_size) {
  std::string bytes;
  append_big_endian<std::uint32_t>(bytes, size_of_rest);
  append_big_endian<std::uint32_t>(bytes, encoding << 24 | header_size);
  return bytes;
}

std::string frame_of(Encoding encoding, const std::string& header, const std::string& body = {}) {
  return prefix(static_cast<std::uint32_t>(4 + header.size() + body.size()),
                static_cast<std::uint32_t>(encoding), static_cast<std::uint32_t>(header.size())) +
         header + body;
}

/// Holds the frame in a block of exactly its size, so that a sanitizer sees any read past it.
struct Decoded {
  explicit Decoded(const std::string& frame)
      : bytes(frame.begin(), frame.end()), status(decode_frame(bytes, command)) {}

  FieldMap fields() const {
    FieldMap all;
    for (const auto& [name, value] : command.fields) all[std::string{name}] = value;
    return all;
  }

  std::vector<char> bytes;
  Command command;
  Status status;
};

Decoded decode_json(const std::string& header) { return Decoded{frame_of(Encoding::json, header)}; }

TEST(FrameSize, AsksForThePrefixAndThenForTheWholeFrame) {
  const std::string frame = frame_of(Encoding::json, "{}", "body");
  EXPECT_EQ(must(frame_size("")), 8U);
  EXPECT_EQ(must(frame_size(frame.substr(0, 7))), 8U);
  EXPECT_EQ(must(frame_size(frame.substr(0, 8))), 14U);
  EXPECT_EQ(must(frame_size(frame + frame)), 14U);
}

TEST(FrameSize, AcceptsUpToTheLimitsAndRefusesMore) {
  EXPECT_EQ(must(frame_size(prefix(16'777'212, 0, 1'048'576))), 16'777'216U);
  EXPECT_TRUE(fails(frame_size(prefix(16'777'213, 0, 2)), Cause::invalid_argument,
                    "frame of 16777217 bytes is over the limit"));
  EXPECT_TRUE(
      fails(frame_size(prefix(0xFFFFFFFF, 0, 2)), Cause::invalid_argument, "over the limit"));
  EXPECT_TRUE(fails(frame_size(prefix(2'000'000, 0, 1'048'577)), Cause::invalid_argument,
                    "header of 1048577 bytes is over the limit"));
}

TEST(FrameSize, RefusesWhatIsNotAFrame) {
  EXPECT_TRUE(fails(frame_size(prefix(10, 0, 7)), Cause::invalid_argument, "does not fit"));
  EXPECT_TRUE(fails(frame_size(prefix(0, 0, 0)), Cause::invalid_argument, "does not fit"));
  EXPECT_TRUE(fails(frame_size("GET / HTTP/1.1\r\n"), Cause::invalid_argument, "plain Remoting"));
}

TEST(JsonHeader, ReadsAJavaSend) {
  const Decoded send{
      frame_of(Encoding::json,
               R"({"code":310,"extFields":{"b":"orders","i":"TAGS\u0001a\u0002"},"flag":2,)"
               R"("language":"JAVA","opaque":-7,"serializeTypeCurrentRPC":"JSON","version":479})",
               "paid")};
  must(send.status);
  EXPECT_EQ(send.command.request_code(), RequestCode::send_v2);
  EXPECT_EQ(send.command.language, Language::java);
  EXPECT_EQ(send.command.version, 479);
  EXPECT_EQ(send.command.opaque, -7);
  EXPECT_TRUE(send.command.is_one_way());
  EXPECT_FALSE(send.command.is_reply());
  EXPECT_EQ(send.command.fields.find("b"), "orders");
  EXPECT_EQ(send.command.fields.find("i"), "TAGS\1a\2");
  EXPECT_EQ(send.command.fields.find("a"), std::nullopt);
  EXPECT_EQ(send.command.body, "paid");
}

TEST(JsonHeader, ReadsTheHabitsOfOtherClients) {
  const Decoded send =
      decode_json(R"( { "code" : 10, "language" : "CPP", "remark" : null, "extra" : [{1:{}}],)"
                  R"( "extFields" : { "queueId" : -1, "batch" : false, "keys" : null } })"
                  "\n");
  must(send.status);
  EXPECT_EQ(send.command.language, Language::cpp);
  EXPECT_EQ(send.command.remark, "");
  EXPECT_THAT(send.fields(), ElementsAre(Pair("batch", "false"), Pair("queueId", "-1")));

  EXPECT_TRUE(decode_json(R"({"code":34,"extFields":null})").status.ok());
  EXPECT_EQ(decode_json(R"({"language":"COBOL"})").command.language, Language::other);
  EXPECT_EQ(decode_json(R"({"language":9})").command.language, Language::go);
}

TEST(JsonHeader, SaysWhereItIsMalformed) {
  const auto refuses = [](const std::string& header, std::string_view text) {
    return fails(decode_json(header).status, Cause::invalid_argument, text);
  };
  EXPECT_TRUE(refuses(R"({"code" 1})", "header at byte 8 of 10: expected ':'"));
  EXPECT_TRUE(refuses(R"({"code":2147483648})", "32-bit integer"));
  EXPECT_TRUE(refuses(R"({"extFields":{"a":[]}})", "byte 18"));
  EXPECT_TRUE(refuses(R"({"x":)" + std::string(100'000, '['), "nested"));
  EXPECT_TRUE(refuses("{}{}", "expected the end"));
  EXPECT_TRUE(refuses("", "expected '{'"));
}

TEST(BinaryHeader, HasApachesLayout) {
  const std::string frame = frame_of(Encoding::binary,
                                     "\x01\x36"
                                     "\x09"
                                     "\x01\x3D"
                                     "\0\0\0\x05"
                                     "\0\0\0\x01"
                                     "\0\0\0\x02ok"
                                     "\0\0\0\x09"
                                     "\0\x01k"
                                     "\0\0\0\x02vw"s,
                                     "body");
  std::string written;
  const Header header{.code = 310,
                      .opaque = 5,
                      .flag = 1,
                      .version = 317,
                      .language = Language::go,
                      .encoding = Encoding::binary};
  FrameWriter{written, header, "ok"}.field("k", "vw").finish("body");
  EXPECT_EQ(written, frame);
}

TEST(Command, KeepsNothingOfThePreviousFrame) {
  Decoded first = decode_json(R"({"code":1,"flag":1,"remark":"r","extFields":{"a":"1","ab":"2"}})");
  std::string second = frame_of(Encoding::json, "{}");
  must(decode_frame(second, first.command));
  EXPECT_EQ(first.command.flag, 0);
  EXPECT_EQ(first.command.remark, "");
  EXPECT_EQ(first.command.fields.find("a"), std::nullopt);
  EXPECT_EQ(first.command.fields.find("ab"), std::nullopt);
}

TEST(Command, HoldsSixtyFourFieldsAndRefusesMore) {
  for (const Encoding encoding : {Encoding::json, Encoding::binary}) {
    const auto with_fields = [&](int count) {
      std::string frame;
      FrameWriter writer{frame, {.encoding = encoding}};
      for (int field = 0; field < count; ++field) writer.field(std::to_string(field), field);
      writer.finish();
      return Decoded{frame};
    };
    EXPECT_EQ(with_fields(64).command.fields.find("63"), "63");
    EXPECT_TRUE(fails(with_fields(65).status, Cause::invalid_argument, "more than 64 fields"));
  }
}

TEST(Fields, FindsTheLaterOfTwoWithOneName) {
  const Decoded twice = decode_json(R"({"extFields":{"a":"1","ab":"1","a":"2","ab":"2"}})");
  EXPECT_EQ(twice.command.fields.find("a"), "2");
  EXPECT_EQ(twice.command.fields.find("ab"), "2");
}

TEST(FieldReader, ReadsTypedValues) {
  const Decoded request =
      decode_json(R"({"extFields":{"t":"x","n":"-9000000000","yes":"true","no":"0","empty":""}})");
  FieldReader read{request.command.fields};
  EXPECT_EQ(read.text("t"), "x");
  EXPECT_EQ(read.text_or("absent", "fallback"), "fallback");
  EXPECT_EQ(read.required<std::int64_t>("n"), -9'000'000'000);
  EXPECT_TRUE(read.required<bool>("yes"));
  EXPECT_EQ(read.optional<bool>("no"), false);
  EXPECT_EQ(read.optional<int>("absent"), std::nullopt);
  EXPECT_EQ(read.optional<int>("empty"), std::nullopt);
  EXPECT_TRUE(read.ok());
}

TEST(FieldReader, KeepsTheFirstErrorAndNamesItsField) {
  const Decoded request = decode_json(R"({"extFields":{"queueId":"2147483648","batch":"maybe"}})");
  FieldReader missing{request.command.fields};
  EXPECT_EQ(missing.required<int>("offset"), 0);
  EXPECT_EQ(missing.required<int>("queueId"), 0);
  EXPECT_TRUE(fails(missing, Cause::invalid_argument, R"(lacks the required field "offset")"));

  FieldReader too_large{request.command.fields};
  EXPECT_EQ(too_large.optional<std::int32_t>("queueId"), std::nullopt);
  EXPECT_EQ(too_large.text("topic"), "");
  EXPECT_TRUE(
      fails(too_large, Cause::invalid_argument,
            R"("queueId" is "2147483648", but must be a whole number from -2147483648 to)"));

  FieldReader not_boolean{request.command.fields};
  EXPECT_FALSE(not_boolean.required<bool>("batch"));
  EXPECT_TRUE(fails(not_boolean, Cause::invalid_argument, "must be true or false"));
}

TEST(FrameWriter, WritesEveryFieldAsAString) {
  std::string frame;
  FrameWriter{frame, reply_header({.opaque = 9}, ResponseCode::not_found), "no \"x\""}
      .field("offset", std::numeric_limits<std::int64_t>::min())
      .field("on", true)
      .field("text", "a")
      .finish();
  EXPECT_EQ(
      frame,
      frame_of(
          Encoding::json,
          R"({"code":22,"flag":1,"opaque":9,"version":479,"language":"CPP","remark":"no \"x\"",)"
          R"("extFields":{"offset":"-9223372036854775808","on":"true","text":"a"}})"));
}

TEST(FrameWriter, UsesJsonForACodeThatTheBinaryHeaderCannotHold) {
  std::string frame;
  FrameWriter{frame, request_header(RequestCode::pop, 1, Encoding::binary)}.finish();
  EXPECT_THAT(frame, HasSubstr(R"("code":200050)"));
}

TEST(BodyFirst, LeavesTheBodyOfAPullReplyWhereItIs) {
  constexpr std::int64_t large = 1'000'000'000'000'000;
  std::string out = "earlier";
  const BodyFirst body{out};
  const std::size_t written_at = out.size();
  out += "records";
  EXPECT_EQ(body.size(), 7U);
  FrameWriter{body, reply_header({.opaque = 2'000'000'000}), "FOUND"}
      .field("nextBeginOffset", large)
      .field("minOffset", large)
      .field("maxOffset", large)
      .field("suggestWhichBrokerId", 0)
      .finish();
  EXPECT_EQ(out.substr(written_at), "records");
}

TEST(BodyFirst, CanBeDiscarded) {
  std::string out = "earlier";
  BodyFirst body{out};
  out += "records";
  body.discard();
  EXPECT_EQ(out, "earlier");
}

struct Sample {
  static Sample arbitrary() {
    const auto text = rc::gen::container<std::string>(rc::gen::arbitrary<char>());
    Sample sample{.header = {.code = *rc::gen::arbitrary<std::int16_t>(),
                             .opaque = *rc::gen::arbitrary<std::int32_t>(),
                             .flag = *rc::gen::arbitrary<std::int32_t>(),
                             .version = *rc::gen::arbitrary<std::int16_t>(),
                             .language = static_cast<Language>(*rc::gen::inRange(0, 14)),
                             .encoding = *rc::gen::element(Encoding::json, Encoding::binary)},
                  .remark = *text,
                  .body = *text};
    for (int left = *rc::gen::inRange(0, 8); left > 0; --left) sample.fields[*text] = *text;
    return sample;
  }

  void finish(FrameWriter writer, bool add_body) const {
    for (const auto& [name, value] : fields) writer.field(name, value);
    if (add_body) writer.body() += body;
    writer.finish();
  }

  std::string frame() const {
    std::string out;
    finish({out, header, remark}, true);
    return out;
  }

  bool matches(const Decoded& decoded) const {
    const Command& got = decoded.command;
    return decoded.status.ok() && got.code == header.code && got.opaque == header.opaque &&
           got.flag == header.flag && got.version == header.version &&
           got.language == header.language && got.encoding == header.encoding &&
           got.remark == remark && decoded.fields() == fields && got.body == body;
  }

  Header header;
  std::string remark;
  FieldMap fields = {};
  std::string body;
};

TEST(FrameProperty, WhatIsWrittenDecodesToTheSame) {
  EXPECT_TRUE(holds_for_all([] {
    const Sample sample = Sample::arbitrary();
    RC_ASSERT(sample.matches(Decoded{sample.frame()}));
  }));
}

TEST(FrameProperty, WritingTheBodyFirstMakesNoDifference) {
  EXPECT_TRUE(holds_for_all([] {
    const Sample sample = Sample::arbitrary();
    std::string out = "earlier";
    const BodyFirst body{out};
    out += sample.body;
    sample.finish({body, sample.header, sample.remark}, false);
    RC_ASSERT(out.starts_with("earlier"));
    RC_ASSERT(sample.matches(Decoded{out.substr(7)}));
  }));
}

TEST(FrameProperty, ATruncatedFrameOrHeaderIsRefused) {
  EXPECT_TRUE(holds_for_all([] {
    Sample sample = Sample::arbitrary();
    sample.body.clear();
    const std::string frame = sample.frame();
    const std::string cut = frame.substr(0, *test::any_below(frame.size()));
    RC_ASSERT(!Decoded{cut}.status.ok());
    if (cut.size() < frame_prefix_size) return;
    RC_ASSERT(
        !Decoded{frame_of(sample.header.encoding, cut.substr(frame_prefix_size))}.status.ok());
  }));
}

TEST(FrameProperty, AMutatedFrameIsRefusedOrStaysWithinItsBytes) {
  EXPECT_TRUE(holds_for_all([] {
    const Decoded decoded{test::mutated(Sample::arbitrary().frame())};
    if (!decoded.status.ok()) return;
    const auto inside = [&](std::string_view view) {
      const char* const begin = decoded.bytes.data();
      return view.empty() ||
             (view.data() >= begin && view.data() + view.size() <= begin + decoded.bytes.size());
    };
    RC_ASSERT(inside(decoded.command.remark) && inside(decoded.command.body));
    for (const Field& field : decoded.command.fields) {
      RC_ASSERT(inside(field.name) && inside(field.value));
    }
  }));
}

}  // namespace
}  // namespace keel::remoting
