// The settings of [archive.s3]. These tests make no request.

#include "plugins/archive/fixture.hpp"

namespace keel::test {
namespace {

using S3Settings = S3Fixture;

TEST_F(S3Settings, NamesTheBucketInTheHostOnlyWhereThatWorks) {
  const auto location = [&](const std::string& endpoint, Settings settings = {}) {
    return must(create(endpoint, std::move(settings)))->traits().location;
  };
  const std::string aws = "https://s3.eu-west-1.amazonaws.com";
  EXPECT_EQ(location(aws, {{"prefix", "'a/b'"}}), "https://keel.s3.eu-west-1.amazonaws.com/a/b/");
  EXPECT_EQ(location(aws, {{"bucket", "'acme.keel'"}}), aws + "/acme.keel/");
  EXPECT_EQ(location(aws, {{"addressing", "'path'"}}), aws + "/keel/");
  EXPECT_EQ(location(" HTTP://Store.test:9000/ "), "http://store.test:9000/keel/");
  EXPECT_EQ(location("https://store.test:9000", {{"addressing", "'virtual_host'"}}),
            "https://keel.store.test:9000/");
}

TEST_F(S3Settings, RefusesAnEndpointThatIsNotJustAServer) {
  for (const char* endpoint : {"", "store.test:9000", "s3://keel", "file:///keel", "https://a b"})
    EXPECT_TRUE(fails(create(endpoint), Cause::invalid_argument, "must be a URL")) << endpoint;
  for (const char* endpoint : {"https://store.test/keel", "https://me:hunter2@store.test"}) {
    const auto created = create(endpoint);
    ASSERT_TRUE(fails(created, Cause::invalid_argument, "only a host and a port"));
    EXPECT_THAT(created.error().message, Not(HasSubstr("hunter2")));
  }
  EXPECT_TRUE(
      fails(create("https://keel.s3.amazonaws.com"), Cause::invalid_argument, "Remove \"keel.\""));
}

TEST_F(S3Settings, NamesEachOtherWrongSetting) {
  const std::vector<std::pair<Settings, std::string>> cases{
      {{{"bucket", ""}}, "only the bucket's name"},
      {{{"bucket", "'s3://keel/cold'"}}, "only the bucket's name"},
      {{{"prefix", "'a/../b'"}}, "prefix is"},
      {{{"prefix", "'a?b'"}}, "prefix is"},
      {{{"region", "'EU (Ireland)'"}}, "not a region's code"},
      {{{"addressing", "'virtual_host'"}}, "is an IP address"},
      {{{"ca_file", "'missing.pem'"}}, "\"missing.pem\" cannot be read"},
      {{{"secret_access_key", ""}}, "AWS_SECRET_ACCESS_KEY"},
      {{{"access_key_id", ""}, {"secret_access_key", ""}}, "AWS_ACCESS_KEY_ID"},
      {{{"session_token", R"("two\r\nlines")"}}, "line break"}};
  for (const auto& [settings, cause] : cases)
    EXPECT_TRUE(fails(create("https://127.0.0.1", settings), Cause::invalid_argument, cause));
  EXPECT_TRUE(fails(create("http://127.0.0.1", {{"ca_file", "'ca.pem'"}}), Cause::invalid_argument,
                    "has no TLS"));
}

}  // namespace
}  // namespace keel::test
