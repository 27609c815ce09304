// The settings under [tls].
#pragma once

#include <keel/plugin.h>

#include <array>
#include <span>

namespace keel::node {

inline std::span<const keel_setting> tls_settings() {
  static constexpr auto table = std::to_array<keel_setting>({
      {"certificate", KEEL_SETTING_TEXT, nullptr,
       "A PEM file with this node's certificate and its chain. The ports for clients use it too, "
       "unless their transport names its own certificate."},
      {"private_key", KEEL_SETTING_TEXT, nullptr,
       "A PEM file with that certificate's private key."},
      {"ca", KEEL_SETTING_TEXT, nullptr,
       "A PEM file with the certificate authorities that sign the nodes' certificates."},
      {"between_nodes", KEEL_SETTING_TEXT, R"("require")",
       "How this node uses TLS with other nodes. With accept, it connects to them in plain text. "
       "With use, it connects with TLS. With require, it also refuses their plain-text "
       "connections.",
       "accept|use|require"},
      {"client_ca", KEEL_SETTING_TEXT, nullptr,
       "A PEM file with the certificate authorities that sign users' certificates. If unset, "
       "clients are not asked for a certificate."},
  });
  return table;
}

}  // namespace keel::node
