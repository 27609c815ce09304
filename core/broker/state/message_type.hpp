// Typed topics.
#pragma once

#include <cstdint>
#include <keel/result.hpp>
#include <keel/services/catalog.hpp>
#include <string_view>

namespace keel::broker {

enum class MessageType : std::uint8_t { normal, fifo, delay, transaction, priority, lite };

/// Whether the topic's type, if it has one, is one that exists.
Status check_declared_type(std::string_view topic, const TopicConfig& config);

/// Whether the topic takes messages of this type from every producer. Unless its type is strict,
/// only gRPC sends are bound by it, and their access point checks them.
Status check_type(std::string_view topic, const TopicConfig& config, MessageType type);

}  // namespace keel::broker
