#include "services/services.hpp"

#include "services/account_service.hpp"
#include "services/admin_service.hpp"
#include "services/backlog_service.hpp"
#include "services/consumer_service.hpp"
#include "services/group_service.hpp"
#include "services/lite_service.hpp"
#include "services/lookup_service.hpp"
#include "services/producer_service.hpp"
#include "services/row_service.hpp"
#include "services/stats_service.hpp"

namespace keel::services {
namespace {

struct AllServices {
  AllServices(const broker::Components& parts, const access::Users& users, Routing& routing,
              Host host)
      : accounts(parts, users),
        admin(parts, users),
        backlogs(parts, users),
        consumers(parts, users),
        groups(parts, users, routing),
        lite_topics(parts, users),
        lookups(parts, users),
        producers(parts, users),
        rows(parts, users),
        stats(parts, users, host) {}

  AccountService accounts;
  AdminService admin;
  BacklogService backlogs;
  ConsumerService consumers;
  GroupService groups;
  LiteService lite_topics;
  LookupService lookups;
  ProducerService producers;
  RowService rows;
  StatsService stats;
  const BrokerServices table{.accounts = accounts,
                             .assigning = groups,
                             .catalog = admin,
                             .deferring = producers,
                             .deleting = admin,
                             .explaining = lookups,
                             .finding = lookups,
                             .inspecting = stats,
                             .lite_topics = lite_topics,
                             .locking = groups,
                             .membership = groups,
                             .metering = stats,
                             .offsets = consumers,
                             .popping = consumers,
                             .producing = producers,
                             .pulling = consumers,
                             .resetting = admin,
                             .rows = rows,
                             .test_controls = admin,
                             .waiting = consumers,
                             .backlogs = backlogs};
};

}  // namespace

std::shared_ptr<const BrokerServices> make_services(const broker::Components& parts,
                                                    const access::Users& users, Routing& routing,
                                                    Host host) {
  const auto all = std::make_shared<AllServices>(parts, users, routing, host);
  return {all, &all->table};
}

}  // namespace keel::services
