// Random work on lite topics, against a model of each one's messages and lock.

#include <random>
#include <set>

#include "lite_clients.hpp"

namespace keel::test {
namespace {

struct LiteModel : testing::TestWithParam<unsigned> {
  struct Modelled {
    Texts sent;
    std::size_t finished = 0;
    /// The leases that are out, in order, and when they end.
    std::deque<LeaseId> held;
    TimeMs free_at = 0;
    std::set<std::string> subscribers;
    bool was_subscribed = false;
  };

  void pop(const std::string& client) {
    const auto is_ready = [&](const auto& entry) {
      const Modelled& one = entry.second;
      return one.subscribers.contains(client) && one.finished < one.sent.size() &&
             (one.held.empty() || one.free_at <= broker.now());
    };
    const bool has_work = std::ranges::any_of(model, is_ready);
    const Popped popped = lite.pop(client, static_cast<std::int32_t>(1 + (random() % 40)));
    ASSERT_EQ(popped.delivered > 0, has_work);

    std::set<std::string> seen;
    for (std::size_t i = 0; i < popped.messages.size(); ++i) {
      const auto entry = model.find(popped.messages[i].properties.at("__LITE_TOPIC"));
      Modelled& one = entry->second;
      if (seen.insert(entry->first).second) {
        ASSERT_TRUE(is_ready(*entry));
        one.held.clear();
      }
      ASSERT_EQ(popped.messages[i].body, one.sent.at(one.finished + one.held.size()));
      one.held.push_back(popped.lease(i));
      one.free_at = broker.now() + (10 * seconds);
    }
  }

  void change(const std::string& client, const std::string& name, bool adds) {
    Modelled& one = model[name];
    must(lite.change(adds ? LiteChange::Action::add : LiteChange::Action::remove, client, {name}));
    adds ? void(one.subscribers.insert(client)) : void(one.subscribers.erase(client));
    one.was_subscribed |= adds && !one.sent.empty();
  }

  void step(const std::string& client, const std::string& name) {
    Modelled& one = model[name];
    const auto choice = random() % 40;
    if (choice < 14) {
      lite.send_to(name, one.sent.emplace_back(fmt::format("{}-{}", name, one.sent.size())));
      one.was_subscribed |= !one.subscribers.empty();
    } else if (choice < 22) {
      pop(client);
    } else if (choice < 33) {
      for (; !one.held.empty(); one.held.pop_front(), ++one.finished)
        ASSERT_TRUE(lite.ack(one.held.front()));
    } else if (choice < 38) {
      change(client, name, choice < 36);
    } else if (choice < 39) {
      broker.advance(4 * seconds);
    } else {
      broker.restart();
    }
  }

  std::mt19937 random{GetParam()};
  TestBroker broker{LiteClients::setup("memory")};
  LiteClients lite{&broker};
  std::map<std::string, Modelled> model;
};
INSTANTIATE_TEST_SUITE_P(, LiteModel, testing::Values(1, 2, 3));

TEST_P(LiteModel, EachMemberGetsExactlyWhatIsReadyForItInOrder) {
  lite.set_group({}, {.max_retries = 1'000});
  for (int i = 0; i < 1'200 && !HasFatalFailure(); ++i) {
    const std::string client = fmt::format("member-{}", random() % 3);
    step(client, fmt::format("t{}", random() % 6));

    std::size_t lag = 0;
    for (const auto& [name, one] : model)
      lag += one.was_subscribed ? one.sent.size() - one.finished : 0;
    ASSERT_EQ(lite.counts().first, lag) << "step " << i;
  }
}

}  // namespace
}  // namespace keel::test
