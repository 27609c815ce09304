#include "check/embedded_broker.hpp"

#include <future>

#include "check/plans.hpp"
#include "kernel/discarding_log.hpp"
#include "services/services.hpp"

namespace keel::check {

node::Hosts silent_hosts() {
  static const kernel::SystemClock clock;
  return {std::make_unique<kernel::DiscardingLog>(), clock};
}

EmbeddedBroker::EmbeddedBroker(const node::Plan& plan, node::Hosts& hosts, Storage& storage,
                               Replication& replication)
    : config_(node::make_engine_config(plan, hosts)),
      routes_(hosts.add("routing")),
      engine_(
          conformance::value_of(broker::Engine::start(config_, storage, replication, routes_))) {
  services_ = services::make_services(engine_->components(), users_, routes_, config_.host);
}

std::optional<Result<Receipt>> EmbeddedBroker::send(std::string_view body,
                                                    Patience patience) const {
  const auto answer = std::make_shared<std::promise<Result<Receipt>>>();
  std::future<Result<Receipt>> answered = answer->get_future();
  const Caller caller;
  const Outgoing outgoing{.message = {.topic = checked_topic, .body = body}, .caller = &caller};
  producing().send({&outgoing, 1}, [answer](std::vector<Result<Receipt>> receipts) {
    answer->set_value(std::move(receipts.front()));
  });
  if (answered.wait_for(patience) != std::future_status::ready) return std::nullopt;
  return answered.get();
}

std::vector<std::string> EmbeddedBroker::bodies() const {
  std::vector<std::string> all;
  if (const auto stretch = components().finding.read({checked_topic, 0}, 0, 1'024)) {
    for (const OwnedMessage& message : stretch->messages) all.push_back(message.body);
  }
  return all;
}

}  // namespace keel::check
