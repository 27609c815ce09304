// Shares each room's queues among the members in that room, or among all if it has none.

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <keel/allocator.hpp>
#include <map>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "common/even_shares.hpp"
#include "common/text.hpp"

namespace keel::machine_room {
namespace {

constexpr auto settings = std::to_array<keel_setting>({
    {.name = "brokers",
     .type = KEEL_SETTING_MAP,
     .help = "Which brokers are in each room. Give each room shell-style patterns for broker "
             "names, separated by spaces."},
    {.name = "clients",
     .type = KEEL_SETTING_MAP,
     .help = "Which clients are in each room. Give each room shell-style patterns for client ids, "
             "separated by spaces."},
    {.name = "inner",
     .type = KEEL_SETTING_TEXT,
     .default_value = R"("average")",
     .help = "How the queues of one room are shared among the members in that room.",
     .choices = "average|circle"},
});

using Indexes = std::vector<std::uint32_t>;
using IndexesByRoom = std::map<std::string_view, Indexes>;

std::string in_quotes(std::string_view text) {
  return '"' + std::string(text.substr(0, 200)) + '"';
}

/// The patterns of one setting, which put names in rooms.
class Rooms {
 public:
  static Result<Rooms> read(Host host, const char* setting) {
    Rooms rooms{setting};
    const std::vector<std::string_view> entries = host.texts(setting);
    for (std::size_t entry = 0; entry + 1 < entries.size(); entry += 2) {
      for (std::string_view rest = entries[entry + 1]; !rest.empty();) {
        const std::string_view glob = take_until(rest, ' ');
        if (!glob.empty()) rooms.patterns_.push_back({entries[entry], std::string(glob)});
      }
    }
    if (rooms.patterns_.empty()) {
      return Error{Cause::invalid_argument,
                   in_quotes(setting) + " has no pattern. Give each room one, as in " + setting +
                       R"( = { east = "*east*", west = "*west*" }.)"};
    }
    return rooms;
  }

  /// The positions in `names`, ascending, of those in each room.
  Result<IndexesByRoom> place(std::span<const keel_bytes> names) const {
    IndexesByRoom placed;
    for (std::uint32_t index = 0; index < names.size(); ++index) {
      const Result<std::string_view> room = room_of(std::string(to_view(names[index])));
      if (!room) return room.error();
      placed[*room].push_back(index);
    }
    return placed;
  }

 private:
  struct Pattern {
    std::string_view room;
    std::string glob;
  };

  explicit Rooms(const char* setting) : setting_(setting) {}

  Result<std::string_view> room_of(const std::string& name) const {
    const auto refuse = [&](const std::string& fits, const std::string& fix) {
      return Error{Cause::invalid_argument, in_quotes(name) + " fits " + fits + ". " + fix + " " +
                                                in_quotes(setting_) +
                                                " of [allocator.machine_room]"};
    };
    const Pattern* found = nullptr;
    for (const Pattern& pattern : patterns_) {
      if (::fnmatch(pattern.glob.c_str(), name.c_str(), 0) != 0) continue;
      if (found != nullptr && found->room != pattern.room) {
        return refuse("two rooms, " + in_quotes(found->room) + " and " + in_quotes(pattern.room),
                      "Narrow the patterns in");
      }
      found = &pattern;
    }
    if (found == nullptr) return refuse("no room", "Add a pattern for it to");
    return found->room;
  }

  const char* setting_;
  std::vector<Pattern> patterns_;
};

struct MachineRoomAllocator {
  static Result<MachineRoomAllocator> create(Host host) {
    Result<Rooms> broker_rooms = Rooms::read(host, "brokers");
    if (!broker_rooms) return broker_rooms.error();
    Result<Rooms> client_rooms = Rooms::read(host, "clients");
    if (!client_rooms) return client_rooms.error();
    return MachineRoomAllocator{
        std::move(*broker_rooms), std::move(*client_rooms),
        host.text("inner") == "circle" ? allocator::share_in_turns : allocator::share_in_runs};
  }

  Status allocate(const Allocation& allocation, std::span<std::uint32_t> owners) const {
    std::vector<keel_bytes> broker_names(owners.size());
    std::ranges::transform(allocation.queues, broker_names.begin(), &keel_queue::broker);
    const Result<IndexesByRoom> queues_by_room = brokers.place(broker_names);
    if (!queues_by_room) return queues_by_room.error();
    const Result<IndexesByRoom> members_by_room = clients.place(allocation.members);
    if (!members_by_room) return members_by_room.error();

    Indexes everyone(allocation.members.size());
    std::iota(everyone.begin(), everyone.end(), 0U);
    for (const auto& [room, queues] : *queues_by_room) {
      const auto nearby = members_by_room->find(room);
      const Indexes& members = nearby == members_by_room->end() ? everyone : nearby->second;
      Indexes shares(queues.size());
      share(members.size(), shares);
      for (std::size_t i = 0; i < queues.size(); ++i) owners[queues[i]] = members[shares[i]];
    }
    return {};
  }

  Rooms brokers;
  Rooms clients;
  void (*share)(std::size_t member_count, std::span<std::uint32_t> owners);
};

}  // namespace
}  // namespace keel::machine_room

const keel_plugin* keel_plugin_entry() {
  return keel::allocator_plugin<keel::machine_room::MachineRoomAllocator>(
      {.name = "machine_room",
       .version = KEEL_VERSION,
       .summary = "Gives each queue to a member in the same machine room as the queue's broker.",
       .aliases = "MACHINE_ROOM_NEARBY-AVG|MACHINE_ROOM_NEARBY-AVG_BY_CIRCLE",
       .settings = keel::machine_room::settings});
}
