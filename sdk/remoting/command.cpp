#include "remoting/command.hpp"

#include <fmt/core.h>

#include <cstdint>
#include <keel/bytes.hpp>
#include <optional>

#include "remoting/json_scanner.hpp"
#include "remoting/scalars.hpp"

namespace keel::remoting {
namespace {

constexpr const char* too_many_fields = "it has more than 64 fields";
static_assert(Fields::capacity == 64);

struct Prefix {
  explicit Prefix(const char* frame)
      : frame_size(std::size_t{load_big_endian<std::uint32_t>(frame)} + sizeof(std::uint32_t)),
        header_size(load_big_endian<std::uint32_t>(frame + 4) & 0xFFFFFF),
        encoding(static_cast<Encoding>(frame[4])) {}

  std::size_t frame_size;
  std::size_t header_size;
  Encoding encoding;
};

template <typename... Args>
Error bad_frame(fmt::format_string<const Args&...> format, const Args&... args) {
  return {Cause::invalid_argument, fmt::format(format, args...)};
}

/// A string, number or boolean as text. Nothing for null.
[[gnu::always_inline]] inline std::optional<std::string_view> read_text(JsonScanner& scanner) {
  if (scanner.peek() == '"') return scanner.string();
  const std::string_view literal = scanner.literal();
  if (literal == "null") return std::nullopt;
  return literal;
}

std::int32_t read_int32(JsonScanner& scanner) {
  if (const auto small = scanner.small_integer()) return *small;
  const auto number = parse_scalar<std::int32_t>(read_text(scanner).value_or("0"));
  if (!number) scanner.fail("expected a 32-bit integer before this");
  return number.value_or(0);
}

Language read_language(JsonScanner& scanner) {
  const std::string_view text = read_text(scanner).value_or("");
  const auto ordinal = parse_scalar<std::uint8_t>(text);
  return ordinal ? static_cast<Language>(*ordinal) : language_named(text);
}

void read_fields(JsonScanner& scanner, Fields& fields) {
  if (scanner.peek() == 'n') {
    scanner.literal();
    return;
  }
  for (bool more = scanner.enter('{', '}'); more; more = scanner.next('}')) {
    const std::string_view name = scanner.string();
    scanner.colon();
    const auto value = read_text(scanner);
    if (value && !fields.add(name, *value)) scanner.fail(too_many_fields);
  }
}

Status decode_json_header(std::span<char> header, Command& command) {
  JsonScanner scanner{header};
  for (bool more = scanner.enter('{', '}'); more; more = scanner.next('}')) {
    const std::string_view key = scanner.string();
    scanner.colon();
    if (key == "code") {
      command.code = read_int32(scanner);
    } else if (key == "extFields") {
      read_fields(scanner, command.fields);
    } else if (key == "flag") {
      command.flag = read_int32(scanner);
    } else if (key == "language") {
      command.language = read_language(scanner);
    } else if (key == "opaque") {
      command.opaque = read_int32(scanner);
    } else if (key == "remark") {
      command.remark = read_text(scanner).value_or("");
    } else if (key == "version") {
      command.version = read_int32(scanner);
    } else {
      scanner.skip_value(1);
    }
  }
  scanner.expect_end();
  if (!scanner.ok()) return scanner.error("header");
  return {};
}

Status decode_binary_header(std::string_view header, Command& command) {
  ByteReader reader{header};
  command.code = reader.number<std::int16_t>();
  command.language = static_cast<Language>(reader.number<std::uint8_t>());
  command.version = reader.number<std::int16_t>();
  command.opaque = reader.number<std::int32_t>();
  command.flag = reader.number<std::int32_t>();
  command.remark = reader.sized<std::uint32_t>();

  ByteReader entries{reader.sized<std::uint32_t>()};
  while (!entries.at_end()) {
    const std::string_view name = entries.sized<std::uint16_t>();
    const std::string_view value = entries.sized<std::uint32_t>();
    if (!command.fields.add(name, value)) {
      return bad_frame("cannot read the binary header: {}", too_many_fields);
    }
  }
  if (!reader.ok() || !entries.ok()) {
    return bad_frame("cannot read the binary header: its parts run past its {} bytes",
                     header.size());
  }
  return {};
}

}  // namespace

Result<std::size_t> frame_size(std::string_view received) {
  if (received.size() < frame_prefix_size) return frame_prefix_size;
  const Prefix prefix{received.data()};
  if (prefix.encoding != Encoding::json && prefix.encoding != Encoding::binary) {
    return bad_frame(
        "the header encoding is {}, not 0 (JSON) or 1 (binary); the peer must speak plain Remoting",
        static_cast<int>(prefix.encoding));
  }
  if (prefix.frame_size > max_frame_size) {
    return bad_frame("a frame of {} bytes is over the limit of {}; send less in one request",
                     prefix.frame_size, max_frame_size);
  }
  if (prefix.header_size > max_header_size) {
    return bad_frame("a header of {} bytes is over the limit of {}; put large data in the body",
                     prefix.header_size, max_header_size);
  }
  if (frame_prefix_size + prefix.header_size > prefix.frame_size) {
    return bad_frame("a header of {} bytes does not fit its frame of {}", prefix.header_size,
                     prefix.frame_size);
  }
  return prefix.frame_size;
}

Status decode_frame(std::span<char> frame, Command& command) {
  const std::string_view bytes{frame.data(), frame.size()};
  const auto size = frame_size(bytes);
  if (!size) return size.error();
  if (*size != frame.size()) {
    return bad_frame("a frame needs {} bytes, but {} were given", *size, frame.size());
  }

  const Prefix prefix{frame.data()};
  static_cast<Header&>(command) = {
      .version = 0, .language = Language::java, .encoding = prefix.encoding};
  command.remark = {};
  command.fields.clear();
  command.body = bytes.substr(frame_prefix_size + prefix.header_size);
  if (prefix.encoding == Encoding::json) {
    return decode_json_header(frame.subspan(frame_prefix_size, prefix.header_size), command);
  }
  return decode_binary_header(bytes.substr(frame_prefix_size, prefix.header_size), command);
}

}  // namespace keel::remoting
