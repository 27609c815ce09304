#include "failover/etcd.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

namespace keel::replication {
namespace {

using EtcdAnswer = HttpConnection::Answer;

bool says(std::string_view text, std::string_view phrase) {
  return text.find(phrase) != std::string_view::npos;
}

/// A streamed call, such as a lease's renewal, reports its error inside a success.
bool is_etcd_success(const EtcdAnswer& answer) {
  return answer.status == 200 && !answer.body.starts_with(R"({"error")");
}

/// etcd has not carried out a request that it refuses in these words.
bool asks_for_login(const EtcdAnswer& answer) {
  return !is_etcd_success(answer) &&
         (says(answer.body, "user name is empty") || says(answer.body, "invalid auth token") ||
          says(answer.body, "revision of auth store is old"));
}

std::string explain_etcd_refusal(const EtcdAnswer& answer) {
  constexpr auto advice = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"user name is empty",
       "it requires a login. Set etcd_user and etcd_password under [replication.failover]"},
      {"invalid user ID or password",
       "it refuses the login. Check etcd_user and etcd_password under [replication.failover]"},
      {"permission denied",
       "etcd_user lacks a permission. Give it a role that may read and write the prefix /keel/"},
      {"CommonName of client",
       "with authentication on, its JSON gateway refuses a certificate that has a common name. "
       "Set etcd_certificate to one that has none, and set etcd_user and etcd_password"},
      {"HTTP request to an HTTPS server", "it speaks TLS. Write its address with https://"},
  });
  for (const auto& [phrase, explanation] : advice) {
    if (says(answer.body, phrase)) return std::string{explanation};
  }
  // The gateway's own "not found", as for a lease, is JSON.
  if (answer.status == 404 && !answer.body.starts_with('{')) {
    return "it has no JSON gateway. Start etcd with --enable-grpc-gateway=true, or set "
           "enable-grpc-gateway: true in its file";
  }
  return fmt::format("status {}, {:.200}", answer.status, answer.body);
}

std::string explain_etcd_failure(const Error& error, const EtcdMember& member) {
  const std::string& text = error.message;
  if (error.cause != Cause::forbidden) {
    // A port for TLS just closes a connection in plain text.
    const bool was_dropped = says(text, "returned nothing") || says(text, "receiving data");
    return was_dropped && !member.uses_tls
               ? text + ". If it speaks TLS, write its address with https://"
               : text;
  }
  if (says(text, "alert")) {
    return text +
           ". Set etcd_certificate and etcd_private_key to a certificate for clientAuth that its "
           "--trusted-ca-file accepts";
  }
  if (says(text, "certificate")) {
    return text +
           ". Its certificate must be current, name this host, and come from an authority in "
           "etcd_ca, or else in ca under [tls]";
  }
  return text + ". If it does not speak TLS, write its address without https://";
}

}  // namespace

Result<EtcdAnswer> Etcd::post_once(std::string_view path, const std::string& body) {
  // A handle keeps the files that it was given, so renewed ones need a new handle.
  std::shared_ptr<const TlsPem> pem = options_.tls ? options_.tls() : nullptr;
  if (!connection_ || pem != pem_) connection_.emplace(options_.timeout, pem.get());
  pem_ = std::move(pem);
  return connection_->post(options_.members.front().url().append(path), body, token_);
}

Result<EtcdAnswer> Etcd::post_as_user(std::string_view path, const std::string& body) {
  Result<EtcdAnswer> first = post_once(path, body);
  if (!first || options_.user.empty() || !asks_for_login(*first)) return first;

  token_.clear();
  const nlohmann::json user{{"name", options_.user}, {"password", options_.password}};
  Result<EtcdAnswer> login = post_once(
      "/v3/auth/authenticate", user.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  if (!login || !is_etcd_success(*login)) return login;
  const auto reply = nlohmann::json::parse(login->body, nullptr, /*allow_exceptions=*/false);
  const auto token = reply.find("token");
  // It goes into a header, so it must be one line.
  if (token == reply.end() || !token->is_string() ||
      token->get<std::string>().find_first_of("\r\n") != std::string::npos) {
    return Error{Cause::damaged, "its answer to a login has no token. Check that it is etcd"};
  }
  token_ = token->get<std::string>();
  return post_once(path, body);
}

Result<std::string> Etcd::post(std::string_view path, const std::string& body) {
  Result<EtcdAnswer> answer = post_as_user(path, body);
  if (answer && is_etcd_success(*answer)) return std::move(answer->body);

  const EtcdMember member = options_.members.front();
  connection_.reset();
  std::ranges::rotate(options_.members, options_.members.begin() + 1);
  return Error{Cause::unavailable,
               fmt::format("etcd at {} fails: {}", member.address.text(),
                           answer ? explain_etcd_refusal(*answer)
                                  : explain_etcd_failure(answer.error(), member))};
}

}  // namespace keel::replication
