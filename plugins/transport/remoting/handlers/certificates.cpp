// When the node's certificates expire.

#include <keel/services/inventory.hpp>

#include "handlers/common.hpp"

namespace keel::remoting {
namespace {

Status list_certificates(Call& call) {
  const auto certificates = call.context.inventory.certificates(call.caller());
  if (!certificates) return certificates.error();
  return reply_with_object(call, [&](JsonWriter& json) {
    json.member("now", call.context.host.now_ms()).key("certificates").begin_array();
    for (const auto& [file, subject, expires] : *certificates) {
      json.begin_object().member("file", file).member("subject", subject);
      json.member("expires", expires).end_object();
    }
    json.end_array();
  });
}

}  // namespace

void add_certificate_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::keel_certificates, list_certificates);
}

}  // namespace keel::remoting
