// The settings under [tls].
#pragma once

#include <keel/plugin.h>

#include <array>
#include <span>

namespace keel::node {

inline std::span<const keel_setting> tls_settings() {
  static constexpr auto table = std::to_array<keel_setting>({
      {"certificate", KEEL_SETTING_TEXT, nullptr,
       "A PEM file with this node's certificate and its chain. Ports for clients use it too, "
       "unless they name their own."},
      {"private_key", KEEL_SETTING_TEXT, nullptr, "A PEM file with that certificate's key."},
      {"ca", KEEL_SETTING_TEXT, nullptr,
       "A PEM file with the authorities that sign the nodes' certificates."},
      {"between_nodes", KEEL_SETTING_TEXT, R"("require")",
       "With accept, this node dials others in plain text. With use, it dials with TLS. With "
       "require, it also refuses other nodes' plain text.",
       "accept|use|require"},
      {"client_ca", KEEL_SETTING_TEXT, nullptr,
       "A PEM file with the authorities that sign users' certificates. Unset: clients are not "
       "asked for one."},
  });
  return table;
}

}  // namespace keel::node
