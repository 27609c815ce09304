// What an S3 server answers. libcurl reads the HTTP around it, so that is left whole.

#include <fmt/core.h>

#include <keel/archive.hpp>

#include "common/text.hpp"
#include "fuzz/targets.hpp"
#include "plugins/archive/mock_server.hpp"
#include "support/plugin_rig.hpp"
#include "support/results.hpp"

namespace keel::fuzz {
namespace {

using test::MockServer;

void require_no_secret(const auto& outcome) {
  require(outcome || outcome.error().message.find("the-secret") == std::string::npos,
          "an error shows the secret key");
}

/// The input is "STATUS CONTENT-RANGE\nBODY". It answers each kind of request in turn.
void run_s3_answer(std::string_view input) {
  std::string_view head = take_until(input, '\n');
  const int status = parse_number<int>(take_until(head, ' ')).value_or(0);
  // The other statuses would only make the client pause and ask again.
  if (status < 200 || status > 416 || status == 204 || status == 304 || status == 408) return;
  std::string range{head};
  std::erase_if(range, [](char one) { return one < ' '; });
  const MockServer::Answer answer = MockServer::answer(
      status, std::string{input}, fmt::format("ETag: 1\r\nContent-Range: {}\r\n", range));

  static MockServer server;
  static test::PluginRig rig;
  static const auto archive = test::must(rig.create<Archive>(
      "archive.s3", fmt::format("endpoint = '{}'\nbucket = 'keel'\nregion = 'here'\n"
                                "access_key_id = 'the-key'\nsecret_access_key = 'the-secret'",
                                server.endpoint())));
  // The second is for a retry, or for a list's next page.
  const auto prepare = [&] { server.start_over({answer, MockServer::answer(404)}); };

  prepare();
  require_no_secret(archive->put("a", "bytes"));
  prepare();
  require_no_secret(archive->remove("a"));
  prepare();
  require_no_secret(archive->list("a", [](const ListedObject& object) {
    require(object.name.starts_with('a'), "a list has a name without the prefix");
  }));
  prepare();
  const Result<std::string> read = archive->read("a", 1, 2);
  require_no_secret(read);
  require(!read || read->size() == 2, "a read gives another size than was asked for");
}

// NOLINTBEGIN(bugprone-suspicious-missing-comma): one sample spans lines.
Inputs sample_s3_answers() {
  return {"206 bytes 1-2/5\nyt",
          "200 \n<ListBucketResult><Contents><Key>a/b</Key><Size>5</Size></Contents><IsTruncated>"
          "true</IsTruncated><NextContinuationToken>a+b</NextContinuationToken></ListBucketResult>",
          "403 \n<Error><Code>SignatureDoesNotMatch</Code><Message>the-secret</Message></Error>",
          "301 \n<Error><Code>PermanentRedirect</Code><Region>there</Region></Error>"};
}
// NOLINTEND(bugprone-suspicious-missing-comma)

}  // namespace

const Target s3_answers{"s3", run_s3_answer, sample_s3_answers};

}  // namespace keel::fuzz
