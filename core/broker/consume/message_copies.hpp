#pragma once

#include <keel/message.hpp>
#include <string>

namespace keel::broker {

/// Holds messages in one buffer, so that they can be used after the storage's visit has ended.
class MessageCopies {
 public:
  void add(const Message& message) { append_record(records_, message, IpEndpoint{}); }

  std::size_t bytes() const { return records_.size(); }
  void reserve(std::size_t bytes) { records_.reserve(bytes); }
  /// Drops the messages that were added since `bytes()` had this value.
  void truncate(std::size_t bytes) { records_.resize(bytes); }

  /// Stops once `visit` returns false.
  void for_each(const auto& visit) const {
    for (std::string_view rest = records_; const auto message = next_record(rest);) {
      if (!visit(*message)) return;
    }
  }

 private:
  std::string records_;
};

}  // namespace keel::broker
