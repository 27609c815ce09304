#include "remoting/signature.hpp"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <iterator>
#include <tuple>

#include "remoting/frame_writer.hpp"
#include "security/signing.hpp"

namespace keel::remoting {

std::vector<std::string_view> signed_parts(const Command& request) {
  constexpr std::int32_t last_version_that_signs_too_early = 399;
  std::vector<const Field*> fields;
  fields.reserve(std::ranges::distance(request.fields));
  for (const Field& field : request.fields) {
    const bool is_added_later =
        field.name == "_UNIQUE_KEY_QUERY" && request.version <= last_version_that_signs_too_early;
    if (field.name != signature_field && !is_added_later) fields.push_back(&field);
  }
  // Java's binary header repeats some fields, and signs each once. The later one is what counts.
  std::ranges::sort(fields, [](const Field* a, const Field* b) {
    return std::tie(a->name, b) < std::tie(b->name, a);
  });
  fields.erase(std::ranges::unique(fields, {}, &Field::name).begin(), fields.end());
  std::vector<std::string_view> parts;
  parts.reserve(fields.size() + 1);
  std::ranges::transform(fields, std::back_inserter(parts), &Field::value);
  parts.push_back(request.body);
  return parts;
}

void sign_frame(std::string& out, std::size_t start, const Credentials& credentials) {
  std::string unsigned_frame = out.substr(start);
  Command request;
  // One that is too large is left for the server to refuse.
  if (!decode_frame(unsigned_frame, request) || !request.fields.add(user_field, credentials.user)) {
    return;
  }
  const std::string signature = security::hmac_sha1(credentials.secret, signed_parts(request));
  out.resize(start);
  FrameWriter frame{out, request};
  for (const auto& [name, value] : request.fields) frame.field(name, value);
  frame.field(signature_field, absl::Base64Escape(signature)).finish(request.body);
}

}  // namespace keel::remoting
