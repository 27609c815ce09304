// Checks a message from a producer, and puts it in the broker's form.
#pragma once

#include <keel/message.hpp>
#include <keel/services/catalog.hpp>
#include <string>

#include "rpc_status.hpp"

namespace keel::rpc {

v2::MessageType type_of(const v2::SystemProperties& system);

/// Makes the same checks as RocketMQ's proxy, and gives the same codes.
RpcStatus check_message(const v2::Message& message, const TopicConfig& topic,
                        std::size_t max_body_bytes, TimeMs latest_delivery);

/// What a converted message points into, besides its source.
struct InboundTexts {
  std::string properties;
  std::string body;
};

/// `sent` must have passed the checks.
RpcStatus convert_inbound(const v2::Message& sent, InboundTexts& texts, Message& converted);

}  // namespace keel::rpc
