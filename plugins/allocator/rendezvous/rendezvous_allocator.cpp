// Rendezvous hashing with a cap. Every pair of a queue and a member has a score, and pairs are
// joined from the highest score down, passing over members that have their share. A score does
// not depend on who else is in the group, so most pairs outlast a change of members.
//
// Brokers of different releases must agree, so the scores and the order of ties can never change.
// docs/allocators.md defines them.

#include <keel/allocator.hpp>
#include <optional>
#include <queue>
#include <string>
#include <tuple>
#include <vector>

namespace keel::rendezvous {
namespace {

/// SplitMix64's finalizer.
std::uint64_t mix(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

/// 64-bit FNV-1a, mixed because names often differ only in their last character.
std::uint64_t hash(std::string_view text) {
  std::uint64_t bits = 0xcbf29ce484222325;
  for (const char byte : text) bits = (bits ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return mix(bits);
}

/// Keeps shares within one queue of each other. Once a member is full, it stays full.
class Shares {
 public:
  Shares(std::size_t queue_count, std::size_t member_count)
      : taken_(member_count),
        share_(queue_count / member_count),
        left_over_(queue_count % member_count) {}

  bool has_room(std::uint32_t member) const {
    return taken_[member] < share_ + (left_over_ > 0 ? 1 : 0);
  }

  void give_to(std::uint32_t member) {
    if (++taken_[member] > share_) --left_over_;
  }

 private:
  std::vector<std::size_t> taken_;
  std::size_t share_;
  std::size_t left_over_;
};

struct Pair {
  std::uint64_t score;
  std::size_t queue;
  std::uint32_t member;

  /// Of equal scores, the earlier queue ranks higher.
  bool operator<(const Pair& other) const {
    return std::tie(score, other.queue) < std::tie(other.score, queue);
  }
};

class Scores {
 public:
  explicit Scores(const Allocation& allocation) {
    for (const keel_queue& queue : allocation.queues) {
      queues_.push_back(hash(std::string(allocation.topic) + '/' +
                             std::string(to_view(queue.broker)) + '/' + std::to_string(queue.id)));
    }
    for (const keel_bytes member : allocation.members) members_.push_back(hash(to_view(member)));
  }

  /// Among the members with room, of whom there is one as long as a queue has no owner.
  Pair best_for(std::size_t queue, const Shares& shares) const {
    std::optional<Pair> best;
    for (std::uint32_t member = 0; member < members_.size(); ++member) {
      if (!shares.has_room(member)) continue;
      const std::uint64_t score = mix(queues_[queue] ^ members_[member]);
      if (!best || score > best->score) best = Pair{score, queue, member};
    }
    return best.value();
  }

 private:
  std::vector<std::uint64_t> queues_;
  std::vector<std::uint64_t> members_;
};

struct RendezvousAllocator {
  static Result<RendezvousAllocator> create(Host /*host*/) { return RendezvousAllocator{}; }

  static Status allocate(const Allocation& allocation, std::span<std::uint32_t> owners) {
    const Scores scores{allocation};
    Shares shares{owners.size(), allocation.members.size()};

    // Holding only each queue's best pair gives the order of sorting them all, in linear memory.
    std::priority_queue<Pair> pairs;
    for (std::size_t queue = 0; queue < owners.size(); ++queue) {
      pairs.push(scores.best_for(queue, shares));
    }
    while (!pairs.empty()) {
      const Pair pair = pairs.top();
      pairs.pop();
      if (shares.has_room(pair.member)) {
        shares.give_to(pair.member);
        owners[pair.queue] = pair.member;
      } else {
        pairs.push(scores.best_for(pair.queue, shares));
      }
    }
    return {};
  }
};

}  // namespace
}  // namespace keel::rendezvous

const keel_plugin* keel_plugin_entry() {
  return keel::allocator_plugin<keel::rendezvous::RendezvousAllocator>(
      {.name = "rendezvous",
       .version = KEEL_VERSION,
       .summary = "Shares queues evenly, and moves few of them when a member joins or leaves."});
}
