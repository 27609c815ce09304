#include "s3/client.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <pugixml.hpp>
#include <random>
#include <utility>

namespace keel::archive {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr int max_attempts = 3;
constexpr std::size_t max_idle_connections = 16;
constexpr std::size_t max_error_bytes = std::size_t{64} << 10;
constexpr long buffer_bytes = 512L << 10;
constexpr milliseconds max_connect_time{5'000};
/// 64 kB/s. Without such a limit, a server that trickles could hold a call for ever.
constexpr std::size_t least_bytes_per_ms = 64;

/// What libcurl's callbacks share during one request.
struct Transfer {
  const S3Request& request;
  const std::atomic<bool>& is_interrupted;
  milliseconds timeout;
  S3Answer answer = {};
  std::size_t sent = 0;
  curl_off_t moved = 0;
  Clock::time_point moved_at = Clock::now();
  bool has_stalled = false;
};

std::size_t on_received(char* data, std::size_t /*one*/, std::size_t size, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  const std::size_t limit = std::max(transfer.request.max_answer_bytes, max_error_bytes);
  if (transfer.answer.body.size() + size > limit) return 0;
  transfer.answer.body.append(data, size);
  return size;
}

std::size_t on_room_to_send(char* room, std::size_t /*one*/, std::size_t size, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  const std::size_t copied = transfer.request.body.copy(room, size, transfer.sent);
  transfer.sent += copied;
  return copied;
}

/// libcurl starts again by itself when a kept connection turns out to be closed.
int on_rewind(void* context, curl_off_t offset, int origin) {
  if (origin != SEEK_SET || offset != 0) return CURL_SEEKFUNC_FAIL;
  static_cast<Transfer*>(context)->sent = 0;
  return CURL_SEEKFUNC_OK;
}

/// libcurl calls this at least once a second.
int on_progress(void* context, curl_off_t /*to_receive*/, curl_off_t received,
                curl_off_t /*to_send*/, curl_off_t sent) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  if (std::exchange(transfer.moved, received + sent) != received + sent)
    transfer.moved_at = Clock::now();
  transfer.has_stalled = Clock::now() - transfer.moved_at > transfer.timeout;
  return transfer.has_stalled || transfer.is_interrupted ? 1 : 0;
}

void set_connection_options(CURL* handle, const S3Options& options) {
  // It would otherwise obey http_proxy and the like. It follows no redirect unless it is told to.
  curl_easy_setopt(handle, CURLOPT_PROXY, "");
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_USERAGENT, "keel/" KEEL_VERSION);
  curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  curl_easy_setopt(handle, CURLOPT_SSLVERSION, static_cast<long>(CURL_SSLVERSION_TLSv1_2));
  curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS,
                   static_cast<long>(std::min(options.timeout, max_connect_time).count()));
  curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, buffer_bytes);
  curl_easy_setopt(handle, CURLOPT_UPLOAD_BUFFERSIZE, buffer_bytes);
  curl_easy_setopt(handle, CURLOPT_AWS_SIGV4, ("aws:amz:" + options.region + ":s3").c_str());
  curl_easy_setopt(handle, CURLOPT_USERNAME, options.credentials.access_key_id.c_str());
  curl_easy_setopt(handle, CURLOPT_PASSWORD, options.credentials.secret_access_key.c_str());
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_received);
  curl_easy_setopt(handle, CURLOPT_READFUNCTION, on_room_to_send);
  curl_easy_setopt(handle, CURLOPT_SEEKFUNCTION, on_rewind);
  curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, on_progress);
  if (options.ca_file.empty()) return;
  curl_easy_setopt(handle, CURLOPT_CAINFO, options.ca_file.c_str());
  curl_easy_setopt(handle, CURLOPT_CAPATH, static_cast<const char*>(nullptr));
}

/// Sets each option that any request sets, since the handle has served others.
void set_request_options(CURL* handle, Transfer& transfer) {
  const S3Request& request = transfer.request;
  const milliseconds time_for_bytes{(request.body.size() + request.max_answer_bytes) /
                                    least_bytes_per_ms};
  curl_easy_setopt(handle, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(handle, CURLOPT_UPLOAD, request.method == S3Request::Method::put ? 1L : 0L);
  curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST,
                   request.method == S3Request::Method::remove ? "DELETE" : nullptr);
  curl_easy_setopt(handle, CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
  curl_easy_setopt(handle, CURLOPT_RANGE, request.range.empty() ? nullptr : request.range.c_str());
  curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS,
                   static_cast<long>((2 * transfer.timeout + time_for_bytes).count()));
  for (const CURLoption option :
       {CURLOPT_WRITEDATA, CURLOPT_READDATA, CURLOPT_SEEKDATA, CURLOPT_XFERINFODATA})
    curl_easy_setopt(handle, option, &transfer);
}

std::string answer_header(CURL* handle, const char* name) {
  curl_header* header = nullptr;
  const bool has_it = curl_easy_header(handle, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK;
  return has_it ? header->value : "";
}

void read_error(CURL* handle, S3Answer& answer) {
  pugi::xml_document document;
  document.load_buffer(answer.body.data(), std::min(answer.body.size(), max_error_bytes));
  const pugi::xml_node error = document.child("Error");
  answer.code = error.child_value("Code");
  answer.message = error.child_value("Message");
  answer.region = answer_header(handle, "x-amz-bucket-region");
  if (answer.region.empty()) answer.region = error.child_value("Region");
}

/// A timeout is not among these, since the caller has waited long enough by then.
bool is_passing_failure(const S3Answer& answer) {
  constexpr std::array broken_connections{
      CURLE_COULDNT_RESOLVE_HOST, CURLE_COULDNT_CONNECT, CURLE_SSL_CONNECT_ERROR, CURLE_SEND_ERROR,
      CURLE_RECV_ERROR,           CURLE_GOT_NOTHING,     CURLE_PARTIAL_FILE};
  constexpr std::array statuses{408L, 429L, 500L, 502L, 503L, 504L};
  constexpr auto codes =
      std::to_array<std::string_view>({"BadDigest", "OperationAborted", "RequestTimeout"});
  if (answer.transfer != CURLE_OK)
    return std::ranges::count(broken_connections, answer.transfer) > 0;
  return std::ranges::count(statuses, answer.status) > 0 ||
         std::ranges::count(codes, answer.code) > 0;
}

}  // namespace

std::string escape_for_query(std::string_view text) {
  const std::unique_ptr<char, decltype(&curl_free)> escaped{
      curl_easy_escape(nullptr, std::string{text}.c_str(), 0), curl_free};
  if (!escaped) throw std::bad_alloc{};
  return escaped.get();
}

S3Answer S3Client::send(const S3Request& request) {
  Handle handle = take_handle();
  S3Answer answer = send_once(handle.get(), request);
  for (int attempt = 1; attempt < max_attempts && is_passing_failure(answer); ++attempt) {
    wait_before_retry(attempt);
    retries_.add();
    answer = send_once(handle.get(), request);
  }
  keep_handle(std::move(handle));
  return answer;
}

void S3Client::interrupt() {
  const std::scoped_lock lock{mutex_};
  is_interrupted_ = true;
  interruption_.notify_all();
}

S3Client::Handle S3Client::take_handle() {
  const std::scoped_lock lock{mutex_};
  if (!idle_.empty()) {
    Handle handle = std::move(idle_.back());
    idle_.pop_back();
    return handle;
  }
  Handle handle{curl_easy_init(), curl_easy_cleanup};
  if (!handle) throw std::bad_alloc{};
  set_connection_options(handle.get(), options_);
  return handle;
}

void S3Client::keep_handle(Handle handle) {
  const std::scoped_lock lock{mutex_};
  if (idle_.size() < max_idle_connections) idle_.push_back(std::move(handle));
}

S3Answer S3Client::send_once(CURL* handle, const S3Request& request) const {
  if (is_interrupted_) return {.transfer = CURLE_ABORTED_BY_CALLBACK};

  // S3 requires this header. libcurl 7.88 does not add it, but signs its value. An upload has a
  // signed checksum instead, which is much cheaper than SHA-256.
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers{
      curl_slist_append(nullptr, "x-amz-content-sha256: UNSIGNED-PAYLOAD"), curl_slist_free_all};
  const auto add_header = [&](const std::string& line) {
    if (!headers || curl_slist_append(headers.get(), line.c_str()) == nullptr)
      throw std::bad_alloc{};
  };
  const std::string& token = options_.credentials.session_token;
  if (!token.empty()) add_header("x-amz-security-token: " + token);
  if (!request.header.empty()) add_header(request.header);

  Transfer transfer{request, is_interrupted_, options_.timeout};
  S3Answer& answer = transfer.answer;
  if (!request.range.empty()) answer.body.reserve(request.max_answer_bytes);
  set_request_options(handle, transfer);
  curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
  answer.transfer = curl_easy_perform(handle);
  // Closing a connection later would report progress to a transfer that is gone.
  curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 1L);

  if (transfer.has_stalled) answer.transfer = CURLE_OPERATION_TIMEDOUT;
  curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &answer.status);
  answer.content_range = answer_header(handle, "Content-Range");
  answer.has_etag = !answer_header(handle, "ETag").empty();
  if (answer.status >= 300) read_error(handle, answer);
  return std::move(answer);
}

void S3Client::wait_before_retry(int attempt) {
  // The random half keeps the threads that failed together from trying again together.
  const unsigned half = attempt == 1 ? 50 : 200;
  const milliseconds pause{half + std::random_device{}() % half};
  std::unique_lock lock{mutex_};
  interruption_.wait_for(lock, pause, [&] { return is_interrupted_.load(); });
}

}  // namespace keel::archive
