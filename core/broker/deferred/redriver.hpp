#pragma once

#include <keel/services/deferring.hpp>
#include <string>
#include <vector>

#include "broker/catalog/catalog_manager.hpp"
#include "broker/groups/members.hpp"
#include "broker/log/message_reader.hpp"

namespace keel::broker {

/// Delivers dead letters again, or discards them. One append holds each copy and the record that it
/// was made, so a crash or a second redrive neither loses nor repeats one.
///
/// A copy for the consumer group alone goes to its retry topic, which pulls and pops both read.
///
/// Threading: any thread that may wait for the disk.
class Redriver {
 public:
  using TopicCheck = FunctionRef<Status(std::string_view topic)>;

  Redriver(BrokerLog& log, const MessageReader& messages, CatalogManager& catalog,
           const Members& members, Host host);

  /// Whose word on a dead letter's origin and content counts, when it is put back into that topic.
  enum class Trust : std::uint8_t { any_client, only_the_broker };

  /// As `Deferring::redrive`. `may_send` is asked about each topic that would get a copy.
  Result<RedriveResult> redrive(const RedriveRequest& request, TopicCheck may_send,
                                Trust trust = Trust::only_the_broker);
  std::vector<RedrivenRange> redriven(std::string_view group, std::int32_t queue_id) const;
  /// As `Deferring::discard`.
  Result<DiscardResult> discard(const RedriveRequest& request);

 private:
  /// The dead letters that one append deals with.
  struct Step {
    GroupQueue reader;
    std::vector<QueueOffset> offsets = {};
    /// Where the next step starts.
    QueueOffset next = 0;
  };

  struct Copy {
    QueueOffset offset = 0;
    /// The topic that it was first sent to.
    std::string origin;
    /// Or its lite topic.
    std::string message_group;
    EncodedMessage message;
    /// A client wrote it, and not the broker.
    bool is_unverified = false;
    Status allowed = {};
  };

  /// Takes the first of the request's dead letters from `from` on.
  Result<Step> next_step(const RedriveRequest& request, QueueOffset from) const;
  /// It shortens the step if its messages are large.
  Result<std::vector<Copy>> read_copies(const RedriveRequest& request, Step& step) const;
  /// Gives how many were still dead letters.
  Result<std::int64_t> write_discarded(Step& step);

  static Copy copy_of(Message message, const std::string& origin, const RedriveRequest& request);
  /// Makes it a copy of the message that has its id in its topic. It fails if there is none.
  Status replace_by_original(Copy& copy, const RedriveRequest& request) const;
  /// Refuses the copies that nobody would take from the retry topic.
  void check_receivers(std::string_view group, std::vector<Copy>& copies) const;
  static Result<QueueKey> choose_queue(const State& state, const Copy& copy);
  Status stage(Writer& writer, GroupQueue reader, std::vector<Copy>& copies, RedriveResult& result);

  BrokerLog& log_;
  const MessageReader& messages_;
  CatalogManager& catalog_;
  const Members& members_;
  const Counter redriven_;
  const Counter discarded_;
};

}  // namespace keel::broker
