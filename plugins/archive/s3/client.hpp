#pragma once

#include <curl/curl.h>

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "s3/options.hpp"

namespace keel::archive {

struct S3Request {
  enum class Method { get, put, remove };

  Method method = Method::get;
  /// Debian 12's libcurl signs the path and the query as they are written. So the query must be
  /// sorted by name, and escaped with `escape_for_query`.
  std::string url;
  std::string_view body = {};
  /// One more, as "Name: value".
  std::string header = {};
  /// "FIRST-LAST", or empty.
  std::string range = {};
  /// How long the body of a successful answer may be.
  std::size_t max_answer_bytes = 0;
};

struct S3Answer {
  /// Unless this is CURLE_OK, the answer is incomplete.
  CURLcode transfer = CURLE_OK;
  long status = 0;
  std::string body;
  std::string content_range;
  bool has_etag = false;
  /// From S3's description of an error.
  std::string code;
  std::string message;
  std::string region;

  bool is_success() const { return transfer == CURLE_OK && status / 100 == 2; }
};

std::string escape_for_query(std::string_view text);

/// Sends signed requests to one endpoint, over connections that it keeps.
///
/// Threading: any thread, many at once.
class S3Client {
 public:
  /// `options` must outlive this.
  S3Client(const S3Options& options, Counter retries) : options_(options), retries_(retries) {}

  /// Tries up to three times while the failure is a passing one.
  S3Answer send(const S3Request& request);

  /// Within about a second, each call ends with CURLE_ABORTED_BY_CALLBACK. Later ones do so at
  /// once.
  void interrupt();

 private:
  using Handle = std::unique_ptr<CURL, decltype(&curl_easy_cleanup)>;

  Handle take_handle();
  void keep_handle(Handle handle);
  S3Answer send_once(CURL* handle, const S3Request& request) const;
  void wait_before_retry(int attempt);

  const S3Options& options_;
  const Counter retries_;
  std::mutex mutex_;
  std::condition_variable interruption_;
  std::atomic<bool> is_interrupted_ = false;
  /// Each holds a connection.
  std::vector<Handle> idle_;
};

}  // namespace keel::archive
