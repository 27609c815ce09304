#include "common/java_properties.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include "common/byte_order_mark.hpp"
#include "common/text.hpp"

namespace keel {
namespace {

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blank = " \t\f";
  text.remove_prefix(std::min(text.find_first_not_of(blank), text.size()));
  return text.substr(0, text.find_last_not_of(blank) + 1);
}

bool is_continued(std::string_view line) {
  return (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1;
}

std::string unescaped(std::string_view text) {
  std::string plain;
  for (plain += take_until(text, '\\'); !text.empty(); plain += take_until(text, '\\')) {
    const std::size_t size = text.front() == 'u' ? 5 : 1;
    std::string meant;
    const bool is_special =
        std::string_view{"tnrfu"}.find(text.front()) != std::string_view::npos &&
        absl::CUnescape("\\" + std::string{text.substr(0, size)}, &meant);
    plain += is_special ? meant : text.substr(0, 1);
    text.remove_prefix(is_special ? size : 1);
  }
  return plain;
}

}  // namespace

std::vector<std::pair<std::string, std::string>> read_java_properties(std::string_view text) {
  text = without_byte_order_mark(text);
  const std::string lines = absl::StrReplaceAll(std::string{text}, {{"\r\n", "\n"}, {"\r", "\n"}});
  std::vector<std::pair<std::string, std::string>> properties;
  for (std::string_view rest = lines; !rest.empty();) {
    std::string line{trimmed(take_until(rest, '\n'))};
    if (line.empty() || line.front() == '#' || line.front() == '!') continue;
    for (std::string_view part = line; is_continued(part); line += part) {
      line.pop_back();
      part = trimmed(take_until(rest, '\n'));
    }
    const std::size_t key_end = std::min(line.find_first_of("=: \t\f"), line.size());
    std::string_view value = trimmed(std::string_view{line}.substr(key_end));
    if (value.starts_with('=') || value.starts_with(':')) value = trimmed(value.substr(1));
    properties.emplace_back(line.substr(0, key_end), unescaped(value));
  }
  return properties;
}

void append_java_property(std::string& out, std::string_view key, std::string_view value) {
  out.append(key).append("=");
  out += absl::StrReplaceAll(std::string{value}, {{"\\", "\\\\"}, {"\n", "\\n"}, {"\r", "\\r"}});
  out += '\n';
}

}  // namespace keel
