// Between the client's messages and the protocol's.
#pragma once

#include <keel/client/message.hpp>
#include <keel/message.hpp>
#include <keel/result.hpp>
#include <string>
#include <vector>

namespace keel::client {

/// Laid out as Apache's ids are, because its tools read a time out of them.
std::string make_message_id();

/// All but the topic, the body and the flag, as RocketMQ's properties.
Result<std::string> encode_properties(const Message& message, std::string_view id);

/// `broker` is where it came from.
Result<Received> decode_record(const keel::Message& record, std::string_view broker);
/// Decodes one record at a time, until `take` returns false. A compressed body can grow a
/// thousandfold, so `take` should not keep them all.
Status decode_each(std::string_view records, std::string_view broker,
                   FunctionRef<bool(Received&)> take);
Result<std::vector<Received>> decode_records(std::string_view records, std::string_view broker);

/// Roughly what it takes of the memory.
std::size_t size_of(const Message& message);
std::size_t size_of(const Received& message);

/// Its message group, or else its lite topic. Messages that share one stay in order only if they go
/// to one queue. Empty if any queue will do.
std::string order_key(const Message& message);

}  // namespace keel::client
