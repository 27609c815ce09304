#include "remoting/json_reader.hpp"

#include "remoting/json_scanner.hpp"

namespace keel::remoting {
namespace {

using detail::JsonNode;

const JsonNode* after(const JsonNode* node) { return node + node->extent; }

JsonNode literal_node(std::string_view text) {
  if (text == "null") return {};
  const bool is_boolean = text == "true" || text == "false";
  return {.text = text, .kind = is_boolean ? JsonKind::boolean : JsonKind::number};
}

void read_value(JsonScanner& scanner, std::vector<JsonNode>& nodes, int depth) {
  static_assert(JsonDocument::max_values == 1'000'000 && max_json_depth == 32);
  const char first = scanner.peek();
  if (nodes.size() == JsonDocument::max_values) {
    scanner.fail("it has more than a million values");
  } else if (first == '"') {
    nodes.push_back({.text = scanner.string(), .kind = JsonKind::string});
  } else if (first != '{' && first != '[') {
    nodes.push_back(literal_node(scanner.literal()));
  } else if (depth == max_json_depth) {
    scanner.fail("values are nested more than 32 deep");
  } else {
    const bool is_object = first == '{';
    const char close = is_object ? '}' : ']';
    const std::size_t index = nodes.size();
    nodes.push_back({.kind = is_object ? JsonKind::object : JsonKind::array});
    for (bool more = scanner.enter(first, close); more; more = scanner.next(close)) {
      read_value(scanner, nodes, depth + 1);
      if (!is_object) continue;
      scanner.colon();
      read_value(scanner, nodes, depth + 1);
    }
    nodes[index].extent = static_cast<std::uint32_t>(nodes.size() - index);
  }
}

}  // namespace

JsonValue JsonValue::operator[](std::string_view key) const {
  if (kind() != JsonKind::object) return {};
  for (const JsonNode* at = node_ + 1; at != after(node_); at = after(after(at))) {
    if (at->text == key) return JsonValue{after(at)};
  }
  return {};
}

std::vector<JsonValue> JsonValue::items() const {
  std::vector<JsonValue> found;
  if (kind() != JsonKind::array) return found;
  for (const JsonNode* at = node_ + 1; at != after(node_); at = after(at)) {
    found.push_back(JsonValue{at});
  }
  return found;
}

std::vector<JsonMember> JsonValue::members() const {
  std::vector<JsonMember> found;
  if (kind() != JsonKind::object) return found;
  for (const JsonNode* at = node_ + 1; at != after(node_); at = after(after(at))) {
    found.push_back({JsonValue{at}, JsonValue{after(at)}});
  }
  return found;
}

Result<JsonDocument> JsonDocument::parse(std::string_view text) {
  JsonDocument document{text};
  JsonScanner scanner{document.text_};
  read_value(scanner, document.nodes_, 0);
  scanner.expect_end();
  if (!scanner.ok()) return scanner.error("body");
  return document;
}

}  // namespace keel::remoting
