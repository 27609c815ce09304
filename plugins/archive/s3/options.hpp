// The settings of [archive.s3], checked.
#pragma once

#include <chrono>
#include <keel/host.hpp>
#include <keel/result.hpp>
#include <span>
#include <string>

namespace keel::archive {

struct Credentials {
  std::string access_key_id;
  std::string secret_access_key;
  /// Empty unless the credentials are temporary.
  std::string session_token;
  bool is_from_environment = false;
};

struct S3Options {
  /// With no slash at its end.
  std::string bucket_url;
  /// What follows `bucket_url` in a request about the bucket itself.
  std::string bucket_path;
  std::string bucket;
  /// Empty, or with one slash at its end. It needs no escaping in a path.
  std::string prefix;
  std::string region;
  Credentials credentials;
  std::string ca_file;
  bool uses_md5 = false;
  std::chrono::milliseconds timeout{};
};

std::span<const keel_setting> s3_settings();

Result<S3Options> read_s3_options(Host host);

}  // namespace keel::archive
