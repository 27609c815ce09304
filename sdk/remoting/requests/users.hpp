// Keel's own requests about the users in the log.
#pragma once

#include "remoting/description.hpp"

namespace keel::remoting::requests {

/// Creates or changes a user in one step. The body is RocketMQ's user with Keel's members added. It
/// has its own code, because another broker would drop those members without a word.
struct PutUser {
  static constexpr RequestCode code = RequestCode::keel_put_user;
  Optional<"username"> name;
  Optional<"isNew", bool> is_new;
  std::string_view body;
};

struct DeleteUser {
  static constexpr RequestCode code = RequestCode::delete_user;
  Required<"username"> name;
};

}  // namespace keel::remoting::requests
