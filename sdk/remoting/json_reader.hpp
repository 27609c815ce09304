// Reads a body in Remoting's JSON dialect into a tree.
#pragma once

#include <cstddef>
#include <cstdint>
#include <keel/result.hpp>
#include <optional>
#include <string_view>
#include <vector>

#include "remoting/scalars.hpp"

namespace keel::remoting {

enum class JsonKind : std::uint8_t { null, boolean, number, string, array, object };

namespace detail {

/// A document is its nodes in the order of the text. An object's keys and values alternate.
struct JsonNode {
  std::string_view text;
  std::uint32_t extent = 1;  ///< This node and all that it holds.
  JsonKind kind = JsonKind::null;
};

inline constexpr JsonNode missing_json_node;

}  // namespace detail

struct JsonMember;

/// A view of one value, valid while its document lives. What is missing or of another kind reads
/// as null or empty, so `root["a"]["b"].items()` needs no checks.
class JsonValue {
 public:
  JsonValue() = default;

  JsonKind kind() const { return node_->kind; }
  bool is_null() const { return kind() == JsonKind::null; }

  /// A string's content, or a number or boolean as written.
  std::string_view text() const { return node_->text; }

  /// An integer, `double` or `bool`, quoted or not. Nothing if it is not one that fits a `T`.
  template <typename T>
  std::optional<T> as() const {
    return parse_scalar<T>(text());
  }

  /// The first member with this key. Takes time in proportion to the number of members.
  JsonValue operator[](std::string_view key) const;

  std::vector<JsonValue> items() const;
  std::vector<JsonMember> members() const;

 private:
  friend class JsonDocument;
  explicit JsonValue(const detail::JsonNode* node) : node_(node) {}

  const detail::JsonNode* node_ = &detail::missing_json_node;
};

struct JsonMember {
  JsonValue key;
  JsonValue value;
};

/// Owns a copy of its text. Moving it keeps its values valid.
class JsonDocument {
 public:
  /// Bounds a document's tree at 24 MiB. A broker that registers 10,000 topics needs a fifth.
  static constexpr std::size_t max_values = 1'000'000;

  /// An error gives the byte position.
  static Result<JsonDocument> parse(std::string_view text);

  JsonDocument(JsonDocument&&) = default;
  JsonDocument& operator=(JsonDocument&&) = default;

  JsonValue root() const { return JsonValue{nodes_.data()}; }
  JsonValue operator[](std::string_view key) const { return root()[key]; }

 private:
  explicit JsonDocument(std::string_view text) : text_(text.begin(), text.end()) {}

  std::vector<char> text_;
  std::vector<detail::JsonNode> nodes_;
};

}  // namespace keel::remoting
