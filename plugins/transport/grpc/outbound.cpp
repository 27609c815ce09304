#include "outbound.hpp"

#include <arpa/inet.h>
#include <openssl/evp.h>

#include <limits>

#include "compression/decompress.hpp"
#include "fields.hpp"
#include "inbound.hpp"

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

std::string ip_text(const IpEndpoint& endpoint) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(endpoint.is_v6 ? AF_INET6 : AF_INET, endpoint.ip.data(), text.data(),
                   text.size());
}

void add_keys(std::string_view keys, v2::SystemProperties& system) {
  while (!keys.empty()) {
    const std::string_view key = keys.substr(0, keys.find(' '));
    keys.remove_prefix(std::min(key.size() + 1, keys.size()));
    if (!key.empty()) system.add_keys(to_utf8(key));
  }
}

/// Optional fields are set only if there is a value: Java tests whether they are present.
void add_property(const Property& stored, TimeMs store_time, v2::Message& out) {
  v2::SystemProperties& system = *out.mutable_system_properties();
  const auto& [name, value] = stored;
  if (name == property::unique_key) {
    system.set_message_id(to_utf8(value));
  } else if (name == property::tag) {
    system.set_tag(to_utf8(value));
  } else if (name == property::keys) {
    add_keys(value, system);
  } else if (name == property::message_group) {
    system.set_message_group(to_utf8(value));
  } else if (name == trace_context_property) {
    system.set_trace_context(to_utf8(value));
  } else if (name == born_host_property) {
    system.set_born_host(to_utf8(value));
  } else if (name == property::deliver_at) {
    set_ms(system.mutable_delivery_timestamp(),
           read_numbers<1>(value).value_or(std::array{store_time}).front());
  } else if (name == property::delay_ms || name == property::delay_seconds ||
             (name == property::delay_level && value != "0")) {
    set_ms(system.mutable_delivery_timestamp(), store_time);  // It was stored when it fell due.
  } else if (name == property::transactional && value == "true") {
    system.set_message_type(v2::TRANSACTION);
  } else if (!is_reserved_property(name)) {
    (*out.mutable_user_properties())[to_utf8(name)] = to_utf8(value);
  }
}

}  // namespace

void KeptMessage::move_into(v2::Message& out, const std::string& store_host) && {
  out.mutable_topic()->set_name(topic_);
  for (std::string_view rest = properties_; const auto next = next_property(rest);) {
    add_property(*next, numbers_.store_time, out);
  }
  v2::SystemProperties& system = *out.mutable_system_properties();
  system.set_message_type(type_of(system));
  if (system.born_host().empty()) system.set_born_host(ip_text(numbers_.born_host));
  set_ms(system.mutable_born_timestamp(), numbers_.born_time);
  set_ms(system.mutable_store_timestamp(), numbers_.store_time);
  system.set_store_host(store_host);
  system.set_queue_id(numbers_.queue_id);
  system.set_queue_offset(numbers_.offset);
  system.set_delivery_attempt(
      std::clamp(numbers_.reconsume_times, 0, std::numeric_limits<std::int32_t>::max() - 1) + 1);

  system.set_body_encoding(v2::IDENTITY);
  if ((numbers_.system_flags & system_flag::compressed) != 0) {
    numbers_.body = body_;
    if (std::optional<std::string> plain = compression::decompress(numbers_)) {
      body_ = std::move(*plain);
    } else {
      system.set_body_encoding(v2::GZIP);  // The client then reports it as corrupt.
    }
  }
  system.mutable_body_digest()->set_type(v2::MD5);
  system.mutable_body_digest()->set_checksum(md5_in_hex(body_));
  out.set_body(std::move(body_));
}

}  // namespace keel::rpc
