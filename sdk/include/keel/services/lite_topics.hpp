// A lite topic is one ordered queue inside a parent topic of type LITE, and is created by its first
// message. A lite group reads the lite topics that its members subscribe to, by popping the parent.
#pragma once

#include <algorithm>
#include <cstdint>
#include <keel/result.hpp>
#include <keel/services/caller.hpp>
#include <keel/services/catalog.hpp>
#include <keel/types.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace keel {

inline constexpr std::size_t max_lite_topic_bytes = 64;
inline constexpr std::int32_t default_lite_quota = 2'000;
inline constexpr std::int32_t max_lite_quota = 10'000;
/// A pop gives each lite topic's messages a queue id of its own, from this one on.
inline constexpr std::int32_t first_lite_queue = 1 << 30;

namespace lite_attribute {
/// Of a parent topic: the minutes after its last message at which a finished lite topic is deleted.
inline constexpr const char* expiration = "lite.topic.expiration";
// The rest are a group's. The first makes it a lite group.
inline constexpr const char* parent = "lite.bind.topic";
/// "Shared" or "Exclusive".
inline constexpr const char* model = "lite.sub.model";
inline constexpr const char* wildcard = "lite.sub.wildcard";
inline constexpr const char* quota = "lite.sub.client.quota";
inline constexpr const char* rewinds_on_eviction = "lite.sub.reset.offset.exclusive";
inline constexpr const char* rewinds_on_unsubscribe = "lite.sub.reset.offset.unsubscribe";
}  // namespace lite_attribute

inline bool is_lite_topic_name(std::string_view name) {
  const auto is_allowed = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           c == '-';
  };
  return !name.empty() && name.size() <= max_lite_topic_bytes &&
         std::ranges::all_of(name, is_allowed);
}

/// Where a subscription moves its whole group in a lite topic.
struct LiteSeek {
  enum class To : std::uint8_t {
    nowhere,
    first,
    last,
    offset,
    /// So many messages before the group's offset.
    back,
    time,
  };

  To to = To::nowhere;
  std::int64_t value = 0;
};

/// A change to one member's subscriptions. They last for 3 minutes after its last change.
struct LiteChange {
  enum class Action : std::uint8_t {
    add,
    remove,
    /// It leaves the names of the last few seconds' `add` and `remove` as they are.
    replace,
    /// The member has stopped.
    remove_all,
  };

  Action action = Action::add;
  std::string group = {};
  std::string parent = {};
  std::string client_id = {};
  std::vector<std::string> names = {};
  /// Only for `add`.
  LiteSeek seek = {};
};

struct LiteParent {
  std::string topic;
  /// Zero if its lite topics never expire.
  std::int64_t expiration_minutes = 0;
  std::int64_t lite_topics = 0;
  std::vector<std::string> groups = {};
};

struct LiteOverview {
  std::vector<LiteParent> parents;
  std::int64_t lite_topics = 0;
  /// The most that the memory budget could hold.
  std::int64_t max_lite_topics = 0;
  std::int64_t subscriptions = 0;
  /// Of all groups and queues, ordinary ones too.
  std::int64_t offsets = 0;
  std::int64_t leases = 0;
};

struct LiteSubscriber {
  std::string group;
  /// "*" for a group that reads every lite topic.
  std::string client_id;
};

struct LiteTopicStats {
  QueueBounds bounds = {};
  /// Zero if there is no such lite topic.
  TimeMs last_stored = 0;
  std::vector<LiteSubscriber> subscribers = {};
};

/// Asks for a stretch of a parent's lite topics, in the order of their names.
struct LiteListQuery {
  static constexpr std::int32_t max_count = 2'000;

  std::string parent;
  std::string prefix = {};
  /// If set, the list starts at this name.
  std::string from = {};
  bool is_descending = false;
  std::int32_t count = 100;
};

struct ListedLiteTopic {
  std::string name;
  QueueBounds bounds = {};
  TimeMs last_stored = 0;
};

struct LiteMember {
  std::vector<std::string> names = {};
  /// When it last changed or repeated its subscriptions; zero if this broker has not heard from it.
  TimeMs last_heard = 0;
};

/// What a group has yet to finish of one lite topic.
struct LiteLag {
  std::string name;
  QueueOffset end = 0;
  QueueOffset unfinished = 0;
  std::int64_t lag = 0;
  /// When the first unfinished message, and the one before it, were stored. Zero if there is none.
  TimeMs oldest_unfinished = 0;
  TimeMs last_finished = 0;
};

struct LiteGroupLag {
  std::string parent;
  std::int64_t total = 0;
  /// The lite topics that have the most unfinished messages, and those that have the oldest.
  std::vector<LiteLag> largest = {};
  std::vector<LiteLag> oldest = {};
};

/// Threading: any thread.
class LiteTopics {
 public:
  /// `add` and `remove` are answered once they are as safe as an acknowledged send.
  virtual void change(const Caller& caller, LiteChange change, Done<Status> done) = 0;

  /// With no parent named, it lists them all.
  virtual void overview(const Caller& caller, std::string_view parent,
                        Done<Result<LiteOverview>> done) = 0;
  virtual void stats(const Caller& caller, std::string_view parent, std::string_view name,
                     Done<Result<LiteTopicStats>> done) = 0;
  /// It passes over the names of all the parent's lite topics, and reads no message.
  virtual void list(const Caller& caller, LiteListQuery query,
                    Done<Result<std::vector<ListedLiteTopic>>> done) = 0;
  virtual void member(const Caller& caller, std::string_view group, std::string_view client_id,
                      Done<Result<LiteMember>> done) = 0;
  /// Each list has at most `count` entries, and at most 10,000. If a lite topic is named, they have
  /// only that one, unless the group does not read it.
  virtual void lag(const Caller& caller, std::string_view group, std::string_view name,
                   std::int32_t count, Done<Result<LiteGroupLag>> done) = 0;

 protected:
  ~LiteTopics() = default;
};

}  // namespace keel
