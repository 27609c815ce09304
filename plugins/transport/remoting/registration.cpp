#include "registration.hpp"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <cstdint>
#include <keel/message.hpp>
#include <optional>

#include "compression/decompress.hpp"
#include "remoting/replies.hpp"

namespace keel::remoting {
namespace {

TopicConfig read_queues(JsonValue queues) {
  return {read_count(queues["readQueueNums"].text()), read_count(queues["writeQueueNums"].text()),
          read_count(queues["perm"].text())};
}

void take_version(JsonValue version, Registration& registration) {
  registration.version = read_version(version);
  registration.epoch = version["stateVersion"].as<Epoch>().value_or(0);
}

/// Inflated, it holds the data version, a count, and so many texts such as "orders 8 8 6 ...".
Status read_compressed(std::string_view body, Registration& registration) {
  constexpr std::uint32_t max_topics = 1'000'000;
  const Error malformed{Cause::invalid_argument,
                        "the compressed registration is malformed, or holds more than 64 MiB or a "
                        "million topics. Set compressedRegister=false."};
  const std::optional<std::string> plain = compression::inflate_zlib(body);
  if (!plain) return malformed;
  ByteReader in{*plain};
  const Result<JsonDocument> version = JsonDocument::parse(in.sized<std::uint32_t>());
  const auto count = in.number<std::uint32_t>();
  if (!version || !in.ok() || count > max_topics) return malformed;
  take_version(version->root(), registration);

  for (std::uint32_t i = 0; i < count; ++i) {
    const std::string_view text = in.sized<std::uint32_t>();
    const std::vector<std::string> words =
        absl::StrSplit(absl::string_view{text.data(), text.size()}, absl::MaxSplits(' ', 4));
    if (words.size() < 4) return malformed;
    registration.topics.emplace_back(
        words[0], TopicConfig{read_count(words[1]), read_count(words[2]), read_count(words[3])});
  }
  return {};
}

}  // namespace

std::string read_version(JsonValue version) {
  const std::string_view promotions = version["keelPromotions"].text();
  return fmt::format("{}/{}/{}{}{}", version["timestamp"].text(), version["counter"].text(),
                     version["stateVersion"].text(), promotions.empty() ? "" : "#", promotions);
}

void write_order_settings(JsonWriter& json, const NameSettings& known,
                          std::span<const std::pair<std::string, TopicConfig>> topics) {
  json.key("keelOrderSettings").begin_array();
  for (const auto& [topic, config] : topics) {
    const std::optional<OrderSetting> setting = known.order_of(topic);
    if (!setting) continue;
    json.begin_object()
        .member("topic", topic)
        .member("queues", setting->queues)
        .member("changedAt", setting->changed_at)
        .end_object();
  }
  json.end_array();
}

std::vector<OrderSetting> read_order_settings(JsonValue body) {
  std::vector<OrderSetting> all;
  for (const JsonValue one : body["keelOrderSettings"].items()) {
    all.push_back({std::string{one["topic"].text()}, std::string{one["queues"].text()},
                   one["changedAt"].as<TimeMs>().value_or(0)});
  }
  return all;
}

Status read_registration(std::string_view body, bool is_compressed, Registration& registration) {
  if (is_compressed) return read_compressed(body, registration);
  const Result<JsonDocument> document = JsonDocument::parse(body);
  if (!document) return document.error();
  registration.order_settings = read_order_settings(document->root());
  const JsonValue contents = (*document)["topicConfigSerializeWrapper"];
  take_version(contents["dataVersion"], registration);
  for (const auto& [name, topic] : contents["topicConfigTable"].members()) {
    registration.topics.emplace_back(name.text(), read_queues(topic));
  }
  return {};
}

}  // namespace keel::remoting
