#include "outbound.hpp"

#include <openssl/evp.h>

#include <limits>

#include "common/ip_text.hpp"
#include "common/text.hpp"
#include "compression/decompress.hpp"
#include "fields.hpp"
#include "inbound.hpp"
#include "remoting/scalars.hpp"

namespace keel::rpc {
namespace {

std::string md5_in_hex(std::string_view body) {
  // Fetched once, because OpenSSL would look the algorithm up again for each digest.
  static const EVP_MD* const md5 = EVP_MD_fetch(nullptr, "MD5", nullptr);
  std::array<unsigned char, 16> digest{};
  EVP_Digest(body.data(), body.size(), digest.data(), nullptr, md5, nullptr);
  const char* const bytes = reinterpret_cast<const char*>(digest.data());
  return fmt::format("{:016X}{:016X}", load_big_endian<std::uint64_t>(bytes),
                     load_big_endian<std::uint64_t>(bytes + 8));
}

void add_keys(std::string_view keys, std::string_view properties, v2::SystemProperties& system) {
  // A Remoting client may have changed the keys, and sent the message on with the old list.
  const std::string_view exact = find_property(properties, exact_keys_property);
  const bool is_exact =
      std::ranges::equal(exact, keys, {}, [](char c) { return c == list_separator ? ' ' : c; });
  for (std::string_view rest = is_exact ? exact : keys; !rest.empty();) {
    const std::string_view key = take_until(rest, is_exact ? list_separator : ' ');
    if (!key.empty()) system.add_keys(to_utf8(key));
  }
}

/// Optional fields are set only if there is a value: Java tests whether they are present.
void add_property(const Property& stored, const OwnedMessage& message, v2::Message& out) {
  const TimeMs store_time = message.numbers.store_time;
  v2::SystemProperties& system = *out.mutable_system_properties();
  const auto& [name, value] = stored;
  if (name == property::unique_key) {
    system.set_message_id(to_utf8(value));
  } else if (name == property::tag) {
    system.set_tag(to_utf8(value));
  } else if (name == property::keys) {
    add_keys(value, message.properties, system);
  } else if (name == empty_names_property) {
    for (std::string_view rest = value; !rest.empty();) {
      out.mutable_user_properties()->insert({to_utf8(take_until(rest, list_separator)), ""});
    }
  } else if (name == property::lite_topic) {
    system.set_lite_topic(to_utf8(value));
  } else if (name == property::message_group) {
    system.set_message_group(to_utf8(value));
  } else if (name == trace_context_property) {
    system.set_trace_context(to_utf8(value));
  } else if (name == born_host_property) {
    system.set_born_host(to_utf8(value));
  } else if (name == property::deliver_at) {
    set_ms(system.mutable_delivery_timestamp(),
           remoting::parse_scalar<TimeMs>(value).value_or(store_time));
  } else if (name == property::delay_ms || name == property::delay_seconds ||
             (name == property::delay_level && value != "0")) {
    set_ms(system.mutable_delivery_timestamp(), store_time);  // It was stored when it fell due.
  } else if (name == property::priority) {
    system.set_priority(remoting::parse_scalar<std::int32_t>(value).value_or(0));
  } else if (name == property::transactional && value == "true") {
    system.set_message_type(v2::TRANSACTION);
  } else if (!is_reserved_property(name)) {
    (*out.mutable_user_properties())[to_utf8(name)] = to_utf8(value);
  }
}

}  // namespace

void convert_outbound(OwnedMessage kept, const std::string& store_host, v2::Message& out) {
  Message& numbers = kept.numbers;
  out.mutable_topic()->set_name(kept.topic);
  for (std::string_view rest = kept.properties; const auto next = next_property(rest);) {
    add_property(*next, kept, out);
  }
  v2::SystemProperties& system = *out.mutable_system_properties();
  system.set_message_type(type_of(system));
  if (system.born_host().empty()) system.set_born_host(ip_text(numbers.born_host));
  set_ms(system.mutable_born_timestamp(), numbers.born_time);
  set_ms(system.mutable_store_timestamp(), numbers.store_time);
  system.set_store_host(store_host);
  system.set_queue_id(numbers.queue_id >= first_lite_queue ? 0 : numbers.queue_id);
  system.set_queue_offset(numbers.offset);
  system.set_delivery_attempt(
      std::clamp(numbers.reconsume_times, 0, std::numeric_limits<std::int32_t>::max() - 1) + 1);

  system.set_body_encoding(v2::IDENTITY);
  if ((numbers.system_flags & system_flag::compressed) != 0) {
    numbers.body = kept.body;
    if (std::optional<std::string> plain = compression::decompress(numbers)) {
      kept.body = std::move(*plain);
    } else {
      system.set_body_encoding(v2::GZIP);  // The client then reports it as corrupt.
    }
  }
  system.mutable_body_digest()->set_type(v2::MD5);
  system.mutable_body_digest()->set_checksum(md5_in_hex(kept.body));
  out.set_body(std::move(kept.body));
}

}  // namespace keel::rpc
