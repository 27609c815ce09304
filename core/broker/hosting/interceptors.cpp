#include "broker/hosting/interceptors.hpp"

#include <deque>
#include <map>

#include "broker/hosting/plugin_instance.hpp"
#include "common/countdown.hpp"
#include "common/partial_batch.hpp"

namespace keel::broker {
namespace {

/// Counts the chains that the brokers of this process have installed.
std::atomic<std::uint64_t> installed_chains = 0;

/// As `chain.load()`, which takes a lock. This takes it only after a change.
std::shared_ptr<const Interceptors::Chain> load_chain(
    const std::atomic<std::shared_ptr<const Interceptors::Chain>>& chain) {
  thread_local struct {
    const void* source = nullptr;
    std::uint64_t installed = 0;
    std::weak_ptr<const Interceptors::Chain> chain;
  } last;
  const std::uint64_t installed = installed_chains.load();
  if (last.source == &chain && last.installed == installed) {
    if (auto same = last.chain.lock()) return same;
  }
  auto loaded = chain.load();
  last = {&chain, installed, loaded};
  return loaded;
}

}  // namespace

/// Copies of sends that all pass the same interceptors.
struct Interceptors::Waiting {
  explicit Waiting(Chain covering, const Interceptors& owner)
      : chain(std::move(covering)), budgets{owner.memory_, owner.copies_} {}
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;
  ~Waiting() {
    for (const auto& budget : budgets) budget->release(bytes);
  }

  void add(Outgoing outgoing, const SendOrigin& origin) {
    const auto keep = [this](std::string_view text) -> std::string_view {
      return texts.emplace_back(text);
    };
    Message& message = outgoing.message;
    for (std::string_view* text :
         {&message.topic, &message.body, &message.properties, &outgoing.model_topic}) {
      *text = keep(*text);
    }
    outgoing.forwarded_for = {};
    outgoing.caller =
        &callers.emplace_back(outgoing.caller == nullptr ? Caller{} : *outgoing.caller);
    messages.push_back(outgoing);
    origins.push_back(
        {keep(origin.user), &outgoing.caller->address, keep(origin.forwarded_address)});

    constexpr std::size_t fixed_bytes = 1'024;
    const std::size_t added = fixed_bytes + message.body.size() + message.properties.size();
    for (const auto& budget : budgets) budget->charge(added);
    bytes += added;
  }

  void fail(const Error& error) const {
    done(std::vector<Result<Receipt>>(messages.size(), error));
  }

  const Chain chain;
  const std::array<std::shared_ptr<MemoryBudget>, 2> budgets;
  std::size_t bytes = 0;
  std::deque<std::string> texts;
  std::deque<Caller> callers;
  std::vector<Outgoing> messages;
  std::vector<SendOrigin> origins;
  InterceptedSends sends;
  SendDone done;
};

Result<Interceptors::Chain> Interceptors::create(const std::vector<HostedPlugin>& plugins,
                                                 PluginWatchdog& watchdog) {
  Chain chain;
  for (const HostedPlugin& plugin : plugins) {
    Result<std::shared_ptr<void>> instance = create_instance<keel_interceptor>(plugin);
    if (!instance) return instance.error();
    chain.push_back(std::make_shared<Interceptor>(watchdog.add(plugin), std::move(*instance)));
  }
  return chain;
}

void Interceptors::install(Chain chain) {
  const bool is_empty = chain.empty();
  chain_.store(std::make_shared<const Chain>(std::move(chain)));
  ++installed_chains;
  is_empty_.store(is_empty);
}

void Interceptors::add_faults(std::vector<PluginFault>& faults) const {
  const std::shared_ptr<const Chain> chain = chain_.load();
  for (const auto& one : *chain) broker::add_faults({&one->workers(), 1}, faults);
}

// Flattened, since each further function call shows in the cost of a send.
[[gnu::flatten]] void Interceptors::send(std::span<const Outgoing> messages,
                                         std::span<const SendOrigin> origins, SendDone done) {
  const std::shared_ptr<const Chain> chain = load_chain(chain_);
  InterceptedSends sends{messages, origins};
  if (!std::ranges::all_of(*chain, &Interceptor::has_bounded_cost)) {
    return send_by_topic(*chain, sends, std::move(done));
  }
  for (const auto& one : *chain) one->apply(sends);
  store(sends, std::move(done));
}

[[gnu::noinline]] void Interceptors::send_by_topic(const Chain& chain,
                                                   const InterceptedSends& sends, SendDone done) {
  if (sends.messages.empty()) return done({});
  // A send waits only for the plugins that cover its topic.
  std::map<Chain, std::vector<std::size_t>> indexes_by_chain;
  for (std::size_t index = 0; index < sends.messages.size(); ++index) {
    Chain covering;
    std::ranges::copy_if(chain, std::back_inserter(covering), [&](const auto& one) {
      return one->covers(sends.messages[index].message.topic);
    });
    indexes_by_chain[covering].push_back(index);
  }

  const auto outcomes =
      std::make_shared<std::vector<Result<Receipt>>>(sends.messages.size(), Error{});
  const Countdown answered{indexes_by_chain.size(),
                           [outcomes, done = std::move(done)] { done(std::move(*outcomes)); }};
  for (const auto& [covering, indexes] : indexes_by_chain) {
    const bool has_room = copies_->used() < copies_->limit() ||
                          std::ranges::all_of(covering, &Interceptor::has_bounded_cost);
    const auto waiting = std::make_shared<Waiting>(covering, *this);
    for (const std::size_t index : indexes)
      waiting->add(sends.messages[index], sends.origins[index]);
    waiting->sends = {waiting->messages, waiting->origins};
    waiting->done = [outcomes, answered, places = indexes](std::vector<Result<Receipt>> some) {
      for (std::size_t i = 0; i < places.size(); ++i) (*outcomes)[places[i]] = std::move(some[i]);
      answered();
    };
    has_room ? advance(waiting, 0)
             : waiting->fail(fail(Cause::busy,
                                  "{} MiB of sends are waiting for interceptors. Slow down.",
                                  copies_->limit() >> 20));
  }
}

void Interceptors::advance(const std::shared_ptr<Waiting>& waiting, std::size_t step) {
  const Chain& chain = waiting->chain;
  for (; step < chain.size() && chain[step]->has_bounded_cost(); ++step)
    chain[step]->apply(waiting->sends);
  if (step == chain.size()) return store(waiting->sends, waiting->done);

  // A call that was given up as stuck may still return, and must then store nothing.
  const auto is_settled = std::make_shared<std::atomic<bool>>(false);
  chain[step]->workers()->run(
      {chain[step].get(),
       fmt::format("a send to \"{:.200}\"", waiting->messages.front().message.topic),
       // It goes on inside the job, since the next job could otherwise overtake it.
       [this, waiting, step, is_settled] {
         waiting->chain[step]->apply(waiting->sends);
         if (!is_settled->exchange(true)) advance(waiting, step + 1);
       },
       [waiting, is_settled](const Status& ran) {
         if (!ran && !is_settled->exchange(true)) waiting->fail(ran.error());
       }});
}

void Interceptors::store(InterceptedSends& sends, SendDone done) const {
  if (sends.checks.empty() && sends.edited_properties.empty())
    return store_(sends.messages, std::move(done));
  sends.checks.resize(sends.messages.size());
  std::vector<Outgoing> accepted;
  for (std::size_t index = 0; index < sends.messages.size(); ++index) {
    if (sends.checks[index])
      accepted.emplace_back(sends.messages[index]).message = sends.message(index);
  }
  if (accepted.empty()) return done(with_refusals<Receipt>({}, sends.checks));
  store_(accepted, [checks = std::move(sends.checks),
                    done = std::move(done)](std::vector<Result<Receipt>> receipts) {
    done(with_refusals(std::move(receipts), checks));
  });
}

}  // namespace keel::broker
