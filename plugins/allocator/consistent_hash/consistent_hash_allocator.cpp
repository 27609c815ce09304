// Puts members and queues on a ring of hashes; a queue goes to the next member along it.
// What is hashed, and how, must stay as in Java's client: a group may mix the two.

#include <openssl/err.h>
#include <openssl/evp.h>

#include <array>
#include <keel/allocator.hpp>
#include <map>
#include <string>

namespace keel::consistent_hash {
namespace {

constexpr auto settings = std::to_array<keel_setting>({
    {.name = "virtual_nodes",
     .type = KEEL_SETTING_INTEGER,
     .default_value = "10",
     .help = "How many points each member has on the hash ring. More points give more even shares.",
     .min = 1,
     .max = 1000},
});

/// The first four bytes of the MD5 digest, most significant first.
Result<std::uint32_t> point_of(const std::string& key) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  if (EVP_Digest(key.data(), key.size(), digest.data(), nullptr, EVP_md5(), nullptr) != 1) {
    std::array<char, 256> reason{};
    ERR_error_string_n(ERR_get_error(), reason.data(), reason.size());
    ERR_clear_error();
    return Error{Cause::unsupported,
                 "OpenSSL gives no MD5 (" + std::string(reason.data()) +
                     "). Enable its default provider, or bind the group to another allocator"};
  }
  std::uint32_t point = 0;
  for (const unsigned char byte : std::span{digest}.first<4>()) point = point << 8 | byte;
  return point;
}

std::string key_of(std::string_view topic, const keel_queue& queue) {
  return "MessageQueue [topic=" + std::string(topic) +
         ", brokerName=" + std::string(to_view(queue.broker)) +
         ", queueId=" + std::to_string(queue.id) + "]";
}

struct ConsistentHashAllocator {
  static Result<ConsistentHashAllocator> create(Host host) {
    return ConsistentHashAllocator{host.number("virtual_nodes")};
  }

  Status allocate(const Allocation& allocation, std::span<std::uint32_t> owners) const {
    std::map<std::uint32_t, std::uint32_t> ring;
    for (std::uint32_t member = 0; member < allocation.members.size(); ++member) {
      const std::string prefix = std::string(to_view(allocation.members[member])) + '-';
      for (std::int64_t node = 0; node < virtual_nodes; ++node) {
        const Result<std::uint32_t> point = point_of(prefix + std::to_string(node));
        if (!point) return point.error();
        ring[*point] = member;  // Of two members on one point, the later keeps it.
      }
    }
    for (std::size_t queue = 0; queue < owners.size(); ++queue) {
      const auto point = point_of(key_of(allocation.topic, allocation.queues[queue]));
      if (!point) return point.error();
      const auto next = ring.lower_bound(*point);
      owners[queue] = (next == ring.end() ? ring.begin() : next)->second;
    }
    return {};
  }

  std::int64_t virtual_nodes;
};

}  // namespace
}  // namespace keel::consistent_hash

const keel_plugin* keel_plugin_entry() {
  return keel::allocator_plugin<keel::consistent_hash::ConsistentHashAllocator>(
      {.name = "consistent_hash",
       .version = KEEL_VERSION,
       .summary = "Shares queues by consistent hashing. Few queues move when a member joins or "
                  "leaves, but the shares are uneven.",
       .aliases = "CONSISTENT_HASH",
       .settings = keel::consistent_hash::settings});
}
