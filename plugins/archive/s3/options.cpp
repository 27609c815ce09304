#include "s3/options.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <memory>

namespace keel::archive {
namespace {

constexpr std::size_t max_prefix_bytes = 512;

constexpr std::array declared_settings{
    keel_setting{.name = "endpoint",
                 .type = KEEL_SETTING_TEXT,
                 .help = "The server's URL, as in https://s3.eu-west-1.amazonaws.com. Required."},
    keel_setting{.name = "bucket",
                 .type = KEEL_SETTING_TEXT,
                 .help = "The name of an existing bucket. All replicas of a broker group must "
                         "share it. Required."},
    keel_setting{.name = "prefix",
                 .type = KEEL_SETTING_TEXT,
                 .default_value = R"("")",
                 .help = "The folder within the bucket, as in keel/broker-a."},
    keel_setting{.name = "region",
                 .type = KEEL_SETTING_TEXT,
                 .help = "The bucket's region. If unset, Keel uses AWS_REGION, then "
                         "AWS_DEFAULT_REGION, then us-east-1."},
    keel_setting{.name = "access_key_id",
                 .type = KEEL_SETTING_SECRET,
                 .help = "The id of the access key. If this table sets no credential, Keel uses "
                         "AWS_ACCESS_KEY_ID."},
    keel_setting{.name = "secret_access_key",
                 .type = KEEL_SETTING_SECRET,
                 .help = "The secret of the access key. If this table sets no credential, Keel "
                         "uses AWS_SECRET_ACCESS_KEY."},
    keel_setting{.name = "session_token",
                 .type = KEEL_SETTING_SECRET,
                 .help = "The session token of temporary credentials. If this table sets no "
                         "credential, Keel uses AWS_SESSION_TOKEN."},
    keel_setting{.name = "addressing",
                 .type = KEEL_SETTING_TEXT,
                 .default_value = R"("auto")",
                 .help = "Whether requests name the bucket in the URL's path or in its host name. "
                         "With auto, Keel uses the host name only for AWS.",
                 .choices = "auto|path|virtual_host"},
    keel_setting{
        .name = "ca_file",
        .type = KEEL_SETTING_TEXT,
        .help = "A PEM file with the certificate authorities to trust instead of the system's."},
    keel_setting{.name = "checksum",
                 .type = KEEL_SETTING_TEXT,
                 .default_value = R"("crc32")",
                 .help = "The checksum that the server checks each upload against. md5 is slower, "
                         "but more servers support it.",
                 .choices = "crc32|md5"},
    keel_setting{.name = "timeout",
                 .type = KEEL_SETTING_DURATION,
                 .default_value = R"("20s")",
                 .help = "A request fails when no byte has been sent or received for this long.",
                 .min = 100,
                 .max = 600'000}};

Error bad_setting(std::string message) { return {Cause::invalid_argument, std::move(message)}; }

std::string without_spaces(std::string_view text) {
  return std::string{absl::StripAsciiWhitespace({text.data(), text.size()})};
}

std::string setting_text(Host host, const char* name) {
  return without_spaces(host.find_text(name).value_or(""));
}

std::string variable_text(const char* name) {
  const char* const value = std::getenv(name);
  return without_spaces(value == nullptr ? "" : value);
}

/// Whether `text` has only letters, digits and these `marks`.
bool is_plain(std::string_view text, std::string_view marks) {
  return std::ranges::all_of(text, [&](char one) {
    return absl::ascii_isalnum(one) || marks.find(one) != std::string_view::npos;
  });
}

struct Endpoint {
  std::string scheme;
  std::string host;
  /// Empty, or a colon and a number.
  std::string port;
};

/// No error quotes the text, which may hold a password.
Result<Endpoint> parse_endpoint(const std::string& text) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url{curl_url(), curl_url_cleanup};
  const auto part = [&](CURLUPart which) {
    char* found = nullptr;
    curl_url_get(url.get(), which, &found, 0);
    const std::unique_ptr<char, decltype(&curl_free)> owned{found, curl_free};
    return absl::AsciiStrToLower(found == nullptr ? "" : found);
  };
  const bool is_url = curl_url_set(url.get(), CURLUPART_URL, text.c_str(), 0) == CURLUE_OK;
  if (!is_url || (part(CURLUPART_SCHEME) != "https" && part(CURLUPART_SCHEME) != "http")) {
    return bad_setting(
        "endpoint must be a URL that starts with https:// or http://, as in endpoint = "
        "\"https://s3.eu-west-1.amazonaws.com\".");
  }
  if (text.find_first_of("@?#") != std::string::npos || part(CURLUPART_PATH) != "/") {
    return bad_setting(
        "endpoint must have only a host and a port after its scheme. Put the rest into bucket, "
        "prefix, access_key_id and secret_access_key.");
  }
  const std::string port = part(CURLUPART_PORT);
  return Endpoint{part(CURLUPART_SCHEME), part(CURLUPART_HOST), port.empty() ? "" : ":" + port};
}

Status locate_bucket(Host host, S3Options& options) {
  const Result<Endpoint> endpoint = parse_endpoint(setting_text(host, "endpoint"));
  if (!endpoint) return endpoint.error();
  const std::string& bucket = options.bucket = setting_text(host, "bucket");
  if (bucket.empty() || bucket.size() > 255 || !absl::ascii_isalnum(bucket.front()) ||
      !is_plain(bucket, ".-_")) {
    return bad_setting(fmt::format(
        "bucket is \"{:.255}\", but must be only the bucket's name, as in bucket = \"acme-keel\". "
        "A folder within it goes into prefix.",
        bucket));
  }

  const bool is_aws =
      endpoint->host.ends_with(".amazonaws.com") || endpoint->host.ends_with(".amazonaws.com.cn");
  if (is_aws && endpoint->host.starts_with(bucket + ".s3")) {
    return bad_setting(
        fmt::format("endpoint names the bucket too. Remove \"{}.\" from it.", bucket));
  }
  // AWS's certificates cover only one more label.
  const bool is_one_label = is_plain(bucket, "-") && bucket == absl::AsciiStrToLower(bucket);
  const std::string_view addressing = host.text("addressing");
  const auto& [scheme, server, port] = *endpoint;
  if (addressing == "path" || (addressing == "auto" && !(is_aws && is_one_label))) {
    options.bucket_url = fmt::format("{}://{}{}/{}", scheme, server, port, bucket);
    return {};
  }
  if (server.starts_with('[') || server.find_first_not_of("0123456789.") == std::string::npos) {
    return bad_setting(
        "addressing is virtual_host, but endpoint is an IP address. Give it a host name, or set "
        "addressing = \"path\".");
  }
  options.bucket_url = fmt::format("{}://{}.{}{}", scheme, bucket, server, port);
  options.bucket_path = "/";
  return {};
}

Result<std::string> read_prefix(Host host) {
  const std::string given = setting_text(host, "prefix");
  std::string prefix;
  bool is_valid = given.size() <= max_prefix_bytes;
  const std::vector<std::string> parts = absl::StrSplit(given, '/', absl::SkipEmpty{});
  for (const std::string& part : parts) {
    is_valid = is_valid && is_plain(part, ".-_") && part != "." && part != "..";
    prefix += part + '/';
  }
  if (is_valid) return prefix;
  return bad_setting(fmt::format(
      "prefix is \"{:.200}\". Use up to {} letters, digits, dots, dashes, underscores and "
      "slashes, with no part that is \".\" or \"..\".",
      given, max_prefix_bytes));
}

Result<std::string> read_region(Host host) {
  for (const std::string& region : {setting_text(host, "region"), variable_text("AWS_REGION"),
                                    variable_text("AWS_DEFAULT_REGION")}) {
    if (region.empty()) continue;
    if (region.size() <= 64 && is_plain(region, "-_.")) return region;
    return bad_setting(fmt::format(
        "\"{:.64}\" is not a region's code. Set one, as in region = \"eu-west-1\".", region));
  }
  return std::string{"us-east-1"};
}

/// All come from one place, since a token belongs to its own key.
Result<Credentials> read_credentials(Host host) {
  Credentials found{setting_text(host, "access_key_id"), setting_text(host, "secret_access_key"),
                    setting_text(host, "session_token")};
  const auto joined = [&] {
    return found.access_key_id + found.secret_access_key + found.session_token;
  };
  if (joined().empty()) {
    found = {variable_text("AWS_ACCESS_KEY_ID"), variable_text("AWS_SECRET_ACCESS_KEY"),
             variable_text("AWS_SESSION_TOKEN"), true};
  }
  if (found.access_key_id.empty() || found.secret_access_key.empty()) {
    return bad_setting(
        "the credentials are missing or incomplete. Set both access_key_id and secret_access_key, "
        "or set no credential here and both of the environment variables AWS_ACCESS_KEY_ID and "
        "AWS_SECRET_ACCESS_KEY.");
  }
  if (!std::ranges::all_of(joined(), [](char one) { return absl::ascii_isprint(one); })) {
    return bad_setting(
        "a credential holds a line break, or another character that is not printable ASCII. Copy "
        "it again, as one line.");
  }
  return found;
}

}  // namespace

std::span<const keel_setting> s3_settings() { return declared_settings; }

Result<S3Options> read_s3_options(Host host) {
  S3Options options{.ca_file = std::string{host.find_text("ca_file").value_or("")},
                    .uses_md5 = host.text("checksum") == "md5",
                    .timeout = std::chrono::milliseconds{host.number("timeout")}};
  if (const Status located = locate_bucket(host, options); !located) return located.error();
  auto prefix = read_prefix(host);
  if (!prefix) return prefix.error();
  auto region = read_region(host);
  if (!region) return region.error();
  auto credentials = read_credentials(host);
  if (!credentials) return credentials.error();
  if (!options.ca_file.empty() && options.bucket_url.starts_with("http:"))
    return bad_setting("ca_file is set, but endpoint has no TLS. Start it with https://.");
  if (!options.ca_file.empty() && std::ifstream{options.ca_file}.peek() == EOF) {
    return bad_setting(fmt::format(
        "ca_file \"{}\" cannot be read. Name a PEM file of certificates.", options.ca_file));
  }
  options.prefix = std::move(*prefix);
  options.region = std::move(*region);
  options.credentials = std::move(*credentials);
  return options;
}

}  // namespace keel::archive
