// [archive.s3] against a real server.

#include "support/s3_server.hpp"
#include "plugins/archive/fixture.hpp"
#include "tls/authority.hpp"

namespace keel::test {
namespace {

class RealS3 : public S3Fixture {
 protected:
  std::unique_ptr<Archive> open(Settings settings = {}) {
    settings.insert({{"access_key_id", fmt::format("'{}'", S3Server::access_key_id)},
                     {"secret_access_key", fmt::format("'{}'", S3Server::secret_access_key)}});
    return must(create(server.endpoint(), std::move(settings)));
  }

  S3Server server;
};

TEST_F(RealS3, PassesTheConformanceSuiteAndLeavesTheBucketAsItWas) {
  server.overwrite("cold/kept", "bytes");
  const TempDir folder;
  const Finished checked =
      run_keel({"plugin", "check", "archive.s3", "--timeout", "4m", "--set", "bucket=keel", "--set",
                "endpoint=" + server.endpoint(), "--set", "prefix=cold"},
               folder.path(),
               {fmt::format("AWS_ACCESS_KEY_ID={}", S3Server::access_key_id),
                fmt::format("AWS_SECRET_ACCESS_KEY={}", S3Server::secret_access_key)});
  EXPECT_EQ(checked.exit_code, 0) << checked.output << checked.errors;
  EXPECT_THAT(checked.output, HasSubstr("ok      NeverShowsAPartOfAnObject"));
  EXPECT_THAT(server.objects(), ElementsAre("cold/kept"));
}

TEST_F(RealS3, ListsPastOnePageAndOnlyItsOwnPrefix) {
  const auto archive = open({{"prefix", "'broker'"}, {"checksum", "'md5'"}});
  must(open({{"prefix", "'broker-2'"}})->put("a/other", "theirs"));
  std::vector<std::string> names;
  for (int i = 0; i < 1'010; ++i) {
    names.push_back(fmt::format("a/{}/{:04}", i / 600, i));
    must(archive->put(names.back(), i == 0 ? "first" : ""));
  }
  EXPECT_EQ(names_in(*archive), names);
  EXPECT_EQ(server.objects().size(), 1'011U);
  EXPECT_EQ(server.get("broker/a/0/0000"), "first");
}

TEST_F(RealS3, NamesAWrongKeyAWrongSecretAndAMissingBucket) {
  EXPECT_TRUE(fails(open({{"access_key_id", "'stranger'"}})->read("a", 0, 1), Cause::io,
                    "Correct access_key_id"));
  EXPECT_TRUE(fails(open({{"secret_access_key", "'wrong'"}})->put("a", std::string(4 << 20, 'x')),
                    Cause::io, "Correct secret_access_key"));
  const auto nowhere = open({{"bucket", "'typo'"}});
  EXPECT_TRUE(fails(nowhere->read("a", 0, 1), Cause::not_found, "no bucket \"typo\""));
  EXPECT_TRUE(fails(try_list(*nowhere), Cause::not_found, "no bucket \"typo\""));
}

TEST_F(RealS3, FailsWhileTheServerIsDownOrFrozenAndThenGoesOn) {
  const auto archive = open();
  must(archive->put("a", "before"));

  server.stop();
  EXPECT_TRUE(fails(archive->read("a", 0, 6), Cause::io, "that the server runs"));
  server.start();
  server.freeze();
  EXPECT_TRUE(fails(open({{"timeout", "'200ms'"}})->read("a", 0, 6), Cause::io, "silent"));
  server.thaw();

  must(archive->put("b", "after"));
  EXPECT_EQ(must(archive->read("a", 0, 6)), "before");
  server.remove("a");
  EXPECT_THAT(names_in(*archive), ElementsAre("b"));
}

TEST_F(RealS3, TrustsOnlyTheAuthorityInItsCaFile) {
  Authority authority;
  const Authority stranger{"another CA"};
  const Identity own =
      authority.issue({.subject = "/O=Keel", .names = "IP:127.0.0.1", .usage = "serverAuth"});
  server.stop();
  server.start({"-cert.file=" + own.certificate, "-key.file=" + own.key});
  const std::string endpoint = "'https" + server.endpoint().substr(4) + "'";

  must(open({{"endpoint", endpoint}, {"ca_file", "'" + authority.file() + "'"}})->put("a", "x"));
  for (const std::string& ca_file : {"'" + stranger.file() + "'", std::string{}}) {
    EXPECT_TRUE(fails(open({{"endpoint", endpoint}, {"ca_file", ca_file}})->read("a", 0, 1),
                      Cause::io, "not trusted"));
  }
}

}  // namespace
}  // namespace keel::test
