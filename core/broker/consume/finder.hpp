#pragma once

#include <keel/services/finding.hpp>

#include "broker/log/ledger.hpp"
#include "broker/log/message_reader.hpp"

namespace keel::broker {

class Finder final : public Finding {
 public:
  Finder(const Ledger& ledger, const MessageReader& messages)
      : ledger_(ledger), messages_(messages) {}

  Status by_key(const KeyQuery& query, MessageSink sink) const override;
  Status by_position(Position position, MessageSink sink) const override;

 private:
  const Ledger& ledger_;
  const MessageReader& messages_;
};

}  // namespace keel::broker
