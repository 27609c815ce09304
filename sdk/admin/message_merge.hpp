// Makes one page of a list of messages from the parts that several broker groups give.
#pragma once

#include "admin/cluster.hpp"
#include "admin/message_page.hpp"
#include "remoting/requests/listings.hpp"

namespace keel::admin {

/// Where a list goes on in each broker group's log. Its text is a page's `next`.
class ListMarks {
 public:
  static Result<ListMarks> parse(std::string_view text);

  std::optional<Position> of(const Broker& broker) const;
  void set(const Broker& broker, Position mark);
  std::string text() const;

 private:
  /// By the checksum of the broker group's name, which keeps the text short.
  std::map<std::uint32_t, Position> marks_;
};

/// A `ListingPart`, as a client has it.
struct BrokerPart {
  std::vector<Preview> messages = {};
  Position next = 0;
  bool has_more = false;
  client::Time reached = {};
  Position end = 0;
  std::int64_t unexamined = 0;
  std::int64_t dead_letters = 0;
};

/// What to ask one broker group for.
requests::ListingStepFields step_for(const Paging& paging, std::optional<Position> mark);

Result<BrokerPart> read_part(const remoting::Command& reply, const Broker& broker,
                             std::size_t max_body_bytes);

Result<BrokerPart> ask_for_part(Cluster& cluster, const Broker& broker, const auto& request,
                                std::size_t max_body_bytes) {
  return cluster.session().call(broker.address, request, [&](const remoting::Command& reply) {
    return read_part(reply, broker, max_body_bytes);
  });
}

using PartSource = FunctionRef<Result<BrokerPart>(const Broker&, std::optional<Position> mark)>;

/// Merges by store time, and keeps each broker group's own order.
Result<MessagePage> merge_parts(const std::vector<Broker>& brokers, const Paging& paging,
                                PartSource source);

/// Leaves only the broker group with this name, unless that is empty.
Status keep_named_broker(std::vector<Broker>& brokers, std::string_view name);

}  // namespace keel::admin
