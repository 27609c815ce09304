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

std::optional<std::uint32_t> take_number(std::string_view& rest) {
  if (rest.size() < sizeof(std::uint32_t)) return std::nullopt;
  const auto number = load_big_endian<std::uint32_t>(rest.data());
  rest.remove_prefix(sizeof number);
  return number;
}

std::optional<std::string_view> take_text(std::string_view& rest) {
  const std::optional<std::uint32_t> size = take_number(rest);
  if (!size || *size > rest.size()) return std::nullopt;
  const std::string_view text = rest.substr(0, *size);
  rest.remove_prefix(*size);
  return text;
}

/// Inflated, it holds the data version, a count, and so many texts such as "orders 8 8 6 ...".
Status read_compressed(std::string_view body, Registration& registration) {
  constexpr std::uint32_t max_topics = 1'000'000;
  const Error malformed{Cause::invalid_argument,
                        "the compressed registration is malformed, or holds more than 64 MiB or a "
                        "million topics. Set compressedRegister=false."};
  const std::optional<std::string> plain = compression::inflate_zlib(body);
  if (!plain) return malformed;
  std::string_view rest = *plain;
  const Result<JsonDocument> version = JsonDocument::parse(take_text(rest).value_or(""));
  const std::optional<std::uint32_t> count = take_number(rest);
  if (!version || !count || *count > max_topics) return malformed;
  take_version(version->root(), registration);

  for (std::uint32_t i = 0; i < *count; ++i) {
    const std::string_view text = take_text(rest).value_or("");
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
  return fmt::format("{}/{}/{}", version["timestamp"].text(), version["counter"].text(),
                     version["stateVersion"].text());
}

Status read_registration(std::string_view body, bool is_compressed, Registration& registration) {
  if (is_compressed) return read_compressed(body, registration);
  const Result<JsonDocument> document = JsonDocument::parse(body);
  if (!document) return document.error();
  const JsonValue contents = (*document)["topicConfigSerializeWrapper"];
  take_version(contents["dataVersion"], registration);
  for (const auto& [name, topic] : contents["topicConfigTable"].members()) {
    registration.topics.emplace_back(name.text(), read_queues(topic));
  }
  return {};
}

}  // namespace keel::remoting
