#include "remoting/signature.hpp"

#include <absl/strings/escaping.h>

#include <map>

#include "remoting/frame_writer.hpp"
#include "security/signing.hpp"

namespace keel::remoting {

std::vector<std::string_view> signed_parts(const Command& request) {
  constexpr std::int32_t last_version_that_signs_too_early = 399;
  // Java's binary header repeats some fields, and signs each once. The later one is what counts.
  std::map<std::string_view, std::string_view> sorted;
  for (const auto& [name, value] : request.fields) sorted[name] = value;
  sorted.erase(signature_field);
  if (request.version <= last_version_that_signs_too_early) sorted.erase("_UNIQUE_KEY_QUERY");
  std::vector<std::string_view> parts;
  parts.reserve(sorted.size() + 1);
  for (const auto& [name, value] : sorted) parts.push_back(value);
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
