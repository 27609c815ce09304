#pragma once

#include <keel/host.hpp>
#include <keel/services/producing.hpp>

#include "broker/directory.hpp"
#include "broker/log/commits.hpp"
#include "broker/log/ledger.hpp"
#include "broker/stamp.hpp"

namespace keel::broker {

class Sender final : public Producing {
 public:
  Sender(Ledger& ledger, Commits& commits, Directory& directory, Host host);

  void send(std::span<const Outgoing> messages, SendDone done) override;

 private:
  class Outcomes;
  using Batch = std::span<const Outgoing>;

  void stage(Writer& writer, Batch batch, Outcomes& outcomes);
  Status check_sizes(Batch batch) const;
  Result<QueueKey> choose_queue(Writer& writer, const Outgoing& first, Outcomes& outcomes);

  Ledger& ledger_;
  Commits& commits_;
  Directory& directory_;
  const std::size_t max_body_bytes_;

  // Guarded by the write lock.
  Stamp stamp_;
  std::uint32_t next_free_choice_ = 0;
};

}  // namespace keel::broker
