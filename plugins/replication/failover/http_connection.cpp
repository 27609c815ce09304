#include "failover/http_connection.hpp"

#include <curl/curl.h>

#include <array>
#include <string_view>

namespace keel::replication {
namespace {

constexpr std::size_t max_answer_bytes = std::size_t{8} << 20;

std::size_t append_answer(char* data, std::size_t /*one*/, std::size_t size, void* answer) {
  auto& body = *static_cast<std::string*>(answer);
  if (body.size() + size > max_answer_bytes) return 0;
  body.append(data, size);
  return size;
}

void set_pem(CURL* handle, CURLoption option, const std::string& pem) {
  curl_blob blob{const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_COPY};
  if (!pem.empty()) curl_easy_setopt(handle, option, &blob);
}

}  // namespace

HttpConnection::HttpConnection(Duration timeout, const TlsPem* tls)
    : handle_(curl_easy_init(), curl_easy_cleanup) {
  CURL* const handle = handle_.get();
  if (handle == nullptr) throw std::bad_alloc{};
  curl_easy_setopt(handle, CURLOPT_PROXY, "");  // Or else it would obey http_proxy and the like.
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, static_cast<long>(timeout.count()));
  curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  curl_easy_setopt(handle, CURLOPT_SSLVERSION, static_cast<long>(CURL_SSLVERSION_TLSv1_2));
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, append_answer);
  if (tls == nullptr) return;
  set_pem(handle, CURLOPT_SSLCERT_BLOB, tls->chain);
  set_pem(handle, CURLOPT_SSLKEY_BLOB, tls->key);
  set_pem(handle, CURLOPT_CAINFO_BLOB, tls->authorities);
  if (tls->authorities.empty()) return;
  // The system's authorities would otherwise be trusted as well.
  for (const CURLoption option : {CURLOPT_CAINFO, CURLOPT_CAPATH})
    curl_easy_setopt(handle, option, static_cast<const char*>(nullptr));
}

Result<HttpConnection::Answer> HttpConnection::post(const std::string& url, const std::string& body,
                                                    const std::string& authorization) {
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers{
      curl_slist_append(nullptr, "Content-Type: application/json"), curl_slist_free_all};
  if (!headers) throw std::bad_alloc{};
  if (!authorization.empty())
    curl_slist_append(headers.get(), ("Authorization: " + authorization).c_str());

  Answer answer;
  std::array<char, CURL_ERROR_SIZE> detail{};
  CURL* const handle = handle_.get();
  curl_easy_setopt(handle, CURLOPT_URL, url.c_str());
  curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(handle, CURLOPT_POSTFIELDS, body.c_str());
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, &answer.body);
  curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, detail.data());
  const CURLcode outcome = curl_easy_perform(handle);
  curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, static_cast<char*>(nullptr));
  curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &answer.status);
  if (outcome == CURLE_OK) return answer;

  const std::string_view text = detail.data();
  if (outcome == CURLE_PEER_FAILED_VERIFICATION || outcome == CURLE_SSL_CONNECT_ERROR ||
      text.find("alert") != std::string_view::npos) {
    return Error{Cause::forbidden, std::string{text}};
  }
  // The other details hold timings, and a line that differs each time would be logged each time.
  return Error{Cause::unavailable, curl_easy_strerror(outcome)};
}

}  // namespace keel::replication
