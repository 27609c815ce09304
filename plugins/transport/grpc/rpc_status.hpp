// Failures travel in each reply's own status, and the call itself succeeds.
#pragma once

#include <fmt/core.h>
#include <messaging.pb.h>

#include <keel/result.hpp>
#include <string>
#include <string_view>

namespace keel::rpc {

namespace v2 = apache::rocketmq::v2;

struct [[nodiscard]] RpcStatus {
  RpcStatus() = default;
  RpcStatus(const Error& error);
  RpcStatus(const Status& status) : RpcStatus(status ? RpcStatus{} : RpcStatus{status.error()}) {}

  template <typename... Args>
  RpcStatus(v2::Code refusal, fmt::format_string<Args...> format, Args&&... args)
      : code(refusal), message(fmt::format(format, std::forward<Args>(args)...)) {}

  explicit operator bool() const { return code == v2::OK; }
  void write_to(v2::Status* status) const;

  v2::Code code = v2::OK;
  std::string message;
};

/// The status of a whole reply: that of its entries if they agree, or else MULTIPLE_RESULTS.
template <typename Response>
RpcStatus summarize(const Response& response) {
  const v2::Status& first = response.entries(0).status();
  for (const auto& entry : response.entries()) {
    if (entry.status().code() != first.code()) return {v2::MULTIPLE_RESULTS, "see each entry"};
  }
  return first.code() == v2::OK ? RpcStatus{} : RpcStatus{first.code(), "{}", first.message()};
}

inline RpcStatus unreadable_topic(const v2::Resource& topic) {
  return {v2::FORBIDDEN, "topic \"{}\" may not be read. Give it read permission.", topic.name()};
}

RpcStatus check_topic(const v2::Resource& topic);
RpcStatus check_group(const v2::Resource& group);

/// With "?" for each byte that is not UTF-8. A client refuses a whole reply for one such text.
std::string to_utf8(std::string_view text);

}  // namespace keel::rpc
