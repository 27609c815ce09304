#include "s3/errors.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>

namespace keel::archive {
namespace {

/// A server's words may repeat the request, and may be of any length.
std::string safe_to_show(const std::string& text, const Credentials& credentials) {
  std::string shown = absl::StrReplaceAll(text, {{credentials.session_token, "(hidden)"},
                                                 {credentials.secret_access_key, "(hidden)"},
                                                 {credentials.access_key_id, "(hidden)"}});
  std::ranges::replace_if(shown, [](char one) { return !absl::ascii_isprint(one); }, '?');
  return shown.substr(0, 200);
}

/// libcurl's own details hold timings, and a line that differs each time is logged each time.
std::string explain_transfer(CURLcode outcome, const S3Options& options) {
  switch (outcome) {
    case CURLE_ABORTED_BY_CALLBACK:
      return "the node is stopping.";
    case CURLE_OPERATION_TIMEDOUT:
      return fmt::format(
          "the server is silent or too slow, and timeout is {} ms. Check the server and the "
          "network.",
          options.timeout.count());
    case CURLE_PEER_FAILED_VERIFICATION:
      return "the server's certificate is not trusted, has expired, or is for another host. Check "
             "endpoint, or name its authority in ca_file.";
    case CURLE_SSL_CACERT_BADFILE:
      return "the trusted authorities cannot be read. Name a PEM file of certificates in ca_file, "
             "or install the system's ca-certificates.";
    case CURLE_SSL_CONNECT_ERROR:
      return "the TLS handshake failed. Check that endpoint names a port that serves HTTPS.";
    case CURLE_WRITE_ERROR:
      return "the answer is longer than what was asked for. Check that endpoint is an S3 server.";
    default:
      return fmt::format("{}. Check endpoint, and that the server runs.",
                         curl_easy_strerror(outcome));
  }
}

std::string advice_on_refusal(const S3Answer& answer, const S3Options& options) {
  const std::string& code = answer.code;
  const bool is_from_environment = options.credentials.is_from_environment;
  const auto named = [&](const std::string& setting) {
    return is_from_environment ? "AWS_" + absl::AsciiStrToUpper(setting) : setting;
  };
  if (!answer.region.empty() && answer.region != options.region) {
    return fmt::format(
        "The bucket is in the region {0}, not {1}. Set region = \"{0}\", and that region's "
        "endpoint.",
        safe_to_show(answer.region, options.credentials), options.region);
  }
  if (answer.status / 100 == 3)
    return "Keel follows no redirect. Set endpoint and region to those of the bucket.";
  if (code == "NoSuchBucket")
    return fmt::format("There is no bucket \"{}\". Create it, or correct bucket.", options.bucket);
  if (code == "InvalidAccessKeyId")
    return fmt::format("The server does not know the key. Correct {}.", named("access_key_id"));
  if (code == "SignatureDoesNotMatch")
    return fmt::format("The secret does not fit the key. Correct {}.", named("secret_access_key"));
  if (code == "ExpiredToken" || code == "InvalidToken" || code == "TokenRefreshRequired")
    return fmt::format("Renew {} and its keys, and restart the node.", named("session_token"));
  if (code == "RequestTimeTooSkewed")
    return "This machine's clock differs too much from the server's. Set both clocks right.";
  if (code == "AuthorizationHeaderMalformed") return "Check region.";
  if (code == "InvalidObjectState")
    return "The object is in cold storage. Restore it, and remove the lifecycle rule that moved "
           "it.";
  if (code == "AccessDenied")
    return "Allow the key s3:GetObject, s3:PutObject, s3:DeleteObject and s3:ListBucket.";
  if (code == "BadDigest") return "The bytes changed on their way. Check the network.";
  if (answer.status == 501) return "If the server knows no CRC32, set checksum = \"md5\".";
  if (answer.status >= 500 || answer.status == 429) return "The server is failing or overloaded.";
  return "Check endpoint and the other settings under [archive.s3].";
}

}  // namespace

std::string explain_failure(const S3Answer& answer, const S3Options& options) {
  if (answer.transfer != CURLE_OK) return explain_transfer(answer.transfer, options);
  const std::string description =
      answer.code.empty() ? ""
                          : fmt::format(" {} ({})", safe_to_show(answer.code, options.credentials),
                                        safe_to_show(answer.message, options.credentials));
  return fmt::format("the server answers {}{}. {}", answer.status, description,
                     advice_on_refusal(answer, options));
}

}  // namespace keel::archive
