// [archive.s3] against the answers that a real server does not give on demand.

#include <future>

#include "plugins/archive/fixture.hpp"
#include "plugins/archive/mock_server.hpp"
#include "support/becomes.hpp"

namespace keel::test {
namespace {

using Answer = MockServer::Answer;

Answer stored() { return MockServer::answer(200, "", "ETag: \"1\"\r\n"); }

Answer partial(const std::string& range, const std::string& body) {
  return MockServer::answer(206, body, "ETag: \"1\"\r\nContent-Range: bytes " + range + "\r\n");
}

Answer refusal(int status, const std::string& code, const std::string& more = "") {
  return MockServer::answer(status, fmt::format("<Error><Code>{}</Code>{}</Error>", code, more));
}

Answer page(const std::string& inside) {
  return MockServer::answer(200, "<ListBucketResult>" + inside + "</ListBucketResult>");
}

class S3Mock : public S3Fixture {
 protected:
  std::unique_ptr<Archive> open(Settings settings = {}) {
    return must(create(server.endpoint(), std::move(settings)));
  }

  MockServer server;
};

TEST_F(S3Mock, ContactsNothingUntilItIsUsedAndThenKeepsOneConnection) {
  const auto archive = open({{"prefix", "'/cold//a.b/'"}});
  EXPECT_EQ(server.connections(), 0);
  server.prepare({stored(), partial("1-2/5", "yt"), refusal(404, "NoSuchKey"), page("")});

  must(archive->put("x/y", "bytes"));
  EXPECT_EQ(must(archive->read("x/y", 1, 2)), "yt");
  must(archive->remove("x/y"));
  EXPECT_THAT(names_in(*archive, "x/"), IsEmpty());

  EXPECT_THAT(server.requests(),
              ElementsAre(StartsWith("PUT /keel/cold/a.b/x/y "),
                          AllOf(StartsWith("GET /keel/cold/a.b/x/y "), HasSubstr("bytes=1-2\r\n")),
                          AllOf(StartsWith("DELETE /keel/cold/a.b/x/y "), Not(HasSubstr("Range"))),
                          StartsWith("GET /keel?list-type=2&prefix=cold%2Fa.b%2Fx%2F ")));
  EXPECT_EQ(server.connections(), 1);
}

// The values are the published ones for "123456789": cbf43926, and
// 25f9e794323b453885f5181f1b624d0b.
TEST_F(S3Mock, SignsAChecksumOfEachUpload) {
  server.prepare({stored(), stored()});
  must(open()->put("a", "123456789"));
  must(open({{"checksum", "'md5'"}})->put("a", "123456789"));

  EXPECT_THAT(server.requests(),
              ElementsAre(AllOf(HasSubstr("x-amz-checksum-crc32: y/Q5Jg==\r\n"),
                                HasSubstr("=host;x-amz-checksum-crc32;x-amz-content-sha256;")),
                          AllOf(HasSubstr("Content-MD5: JfnnlDI7RTiF9RgfG2JNCw==\r\n"),
                                HasSubstr("=content-md5;host;x-amz-content-sha256;"))));
}

TEST_F(S3Mock, TakesAllCredentialsFromTheEnvironmentOrNone) {
  set_variable("AWS_ACCESS_KEY_ID", "temporary-key");
  set_variable("AWS_SECRET_ACCESS_KEY", "temporary-secret");
  set_variable("AWS_SESSION_TOKEN", "to/ken+==\r\n");
  set_variable("AWS_REGION", "eu-west-1");
  server.prepare({stored(), stored()});

  must(open({{"access_key_id", ""}, {"secret_access_key", ""}})->put("a", ""));
  must(open({{"region", "'ap-east-1'"}})->put("a", ""));

  EXPECT_THAT(server.requests(),
              ElementsAre(AllOf(HasSubstr("Credential=temporary-key/"), HasSubstr("/eu-west-1/s3/"),
                                HasSubstr("x-amz-security-token: to/ken+==\r\n"),
                                HasSubstr(";x-amz-security-token, "), Not(HasSubstr("-secret"))),
                          AllOf(HasSubstr("Credential=the-key/"), HasSubstr("/ap-east-1/s3/"),
                                Not(HasSubstr("token")))));
}

TEST_F(S3Mock, SendsTheWholeObjectAgainAfterAPassingFailure) {
  const auto archive = open();
  const std::string bytes(600'000, 'x');
  const Answer hangs_up{.then_closes = true};
  for (const Answer& failure : {hangs_up, refusal(500, "InternalError"), refusal(503, "SlowDown"),
                                refusal(400, "RequestTimeout"), refusal(400, "BadDigest")}) {
    server.prepare({failure, stored()});
    must(archive->put("a", bytes));
  }
  EXPECT_EQ(rig.counter("retries"), 5U);

  // On a connection that was kept, libcurl itself starts again.
  server.prepare({hangs_up, stored()});
  must(archive->put("a", bytes));
  EXPECT_EQ(server.requests().size(), 12U);
  for (const std::string& request : server.requests()) EXPECT_TRUE(request.ends_with(bytes));
}

TEST_F(S3Mock, GivesUpAfterThreeAttempts) {
  server.prepare(std::vector<Answer>(4, refusal(503, "SlowDown")));
  EXPECT_TRUE(fails(open()->read("a", 0, 1), Cause::io, "503 SlowDown"));
  EXPECT_EQ(server.requests().size(), 3U);
}

TEST_F(S3Mock, ReadsAgainWhenAnAnswerIsCutOff) {
  Answer cut = partial("0-4/5", "bytes");
  cut.bytes.resize(cut.bytes.size() - 2);
  cut.then_closes = true;
  server.prepare({cut, partial("0-4/5", "bytes")});
  EXPECT_EQ(must(open()->read("a", 0, 5)), "bytes");
}

TEST_F(S3Mock, AcceptsOnlyTheRangeThatItAskedFor) {
  const auto archive = open();
  const Answer whole = MockServer::answer(200, "bytes", "ETag: \"1\"\r\n");
  for (const Answer& wrong : {partial("0-1/5", "by"), partial("1-2/5", "y"), partial("1-1/5", "y"),
                              partial("1-2/5", "yte"), partial("1-2/5", std::string(100'000, 'x')),
                              whole, MockServer::answer(206, "yt"), MockServer::answer(200)}) {
    server.prepare({wrong});
    EXPECT_TRUE(fails(archive->read("a", 1, 2), Cause::io, "asked for"))
        << wrong.bytes.substr(0, 99);
  }
  server.prepare({whole});
  EXPECT_EQ(must(archive->read("a", 0, 5)), "bytes");
}

TEST_F(S3Mock, BelievesNoServerThatIsNotS3) {
  const auto archive = open();
  const Answer welcome = MockServer::answer(200, "<html>Welcome</html>");
  server.prepare({welcome, welcome, MockServer::answer(404, "<html>Not found</html>")});
  EXPECT_TRUE(fails(archive->put("a", "bytes"), Cause::io, "is an S3 server"));
  EXPECT_TRUE(fails(try_list(*archive), Cause::io, "is an S3 server"));
  EXPECT_TRUE(fails(archive->read("a", 0, 1), Cause::io, "Check endpoint"));
}

TEST_F(S3Mock, FollowsPagesAndLeavesOutForeignKeys) {
  const auto archive = open();
  const auto entry = [](const char* key) {
    return fmt::format("<Contents><Key>{}</Key><Size>1</Size></Contents>", key);
  };
  const std::string truncated = "<IsTruncated>true</IsTruncated>";
  const std::string more = truncated + "<NextContinuationToken>1/a+b&amp;=</NextContinuationToken>";
  server.prepare({page(more + entry("a") + entry("b/") + entry("Notes.txt")), page(entry("c"))});
  EXPECT_THAT(names_in(*archive), ElementsAre("a", "c"));
  EXPECT_THAT(server.requests().back(),
              StartsWith("GET /keel?continuation-token=1%2Fa%2Bb%26%3D&list-type=2&prefix= "));

  server.prepare({page(truncated), page(more), page(more),
                  MockServer::answer(200, "<ListBucketResult>" + entry("a")),
                  page("<Contents><Key>a</Key></Contents>")});
  for (const char* flaw : {"no next page", "no next page", "not a list", "not a list"})
    EXPECT_TRUE(fails(try_list(*archive), Cause::io, flaw));
}

TEST_F(S3Mock, FollowsNoRedirectAndUsesNoProxy) {
  MockServer elsewhere;
  elsewhere.prepare({stored()});
  for (const char* name : {"http_proxy", "all_proxy"}) set_variable(name, elsewhere.endpoint());
  for (const char* name : {"no_proxy", "NO_PROXY"}) set_variable(name, "");
  server.prepare({MockServer::answer(307, "", "Location: " + elsewhere.endpoint() + "/a\r\n")});

  EXPECT_TRUE(fails(open()->put("a", "bytes"), Cause::io, "follows no redirect"));
  EXPECT_EQ(elsewhere.connections(), 0);
}

TEST_F(S3Mock, NamesTheFixForEachRefusalAndTriesOnlyOnce) {
  const auto archive = open();
  const std::vector<std::pair<Answer, std::string>> cases{
      {refusal(400, "AuthorizationHeaderMalformed", "<Region>eu-west-1</Region>"),
       "Set region = \"eu-west-1\""},
      {MockServer::answer(301, "", "x-amz-bucket-region: ap-east-1\r\n"),
       "Set region = \"ap-east-1\""},
      {refusal(403, "RequestTimeTooSkewed"), "clock"},
      {refusal(400, "ExpiredToken"), "Renew session_token"},
      {refusal(403, "AccessDenied"), "s3:ListBucket"},
      {refusal(403, "InvalidObjectState"), "lifecycle rule"}};
  for (const auto& [answer, fix] : cases) {
    server.prepare({answer});
    EXPECT_TRUE(fails(archive->read("a", 0, 1), Cause::io, fix));
  }
  EXPECT_EQ(server.requests().size(), cases.size());
}

TEST_F(S3Mock, RepeatsNoCredentialThatTheServerRepeats) {
  server.prepare({refusal(400, "Odd", "<Message>the-key the-secret\nthe-token</Message>")});
  EXPECT_TRUE(fails(open({{"session_token", "'the-token'"}})->remove("a"), Cause::io,
                    "400 Odd ((hidden) (hidden)?(hidden))"));
}

TEST_F(S3Mock, GivesUpOnASilentServer) {
  EXPECT_TRUE(fails(open({{"timeout", "'300ms'"}})->read("a", 0, max_object_bytes / 16), Cause::io,
                    "silent or too slow"));
  EXPECT_EQ(rig.counter("retries"), 0U);
}

TEST_F(S3Mock, AnInterruptEndsTheCallsThatWaitAndThoseThatFollow) {
  const auto archive = open({{"timeout", "'10m'"}});
  auto waiting = std::async(std::launch::async, [&] { return archive->put("a", "bytes"); });
  EXPECT_TRUE(becomes([&] { return server.requests().size(); }, 1U));

  archive->interrupt();

  EXPECT_TRUE(fails(waiting.get(), Cause::io, "stopping"));
  EXPECT_TRUE(fails(archive->read("a", 0, 1), Cause::io, "stopping"));
  EXPECT_EQ(server.requests().size(), 1U);
}

}  // namespace
}  // namespace keel::test
