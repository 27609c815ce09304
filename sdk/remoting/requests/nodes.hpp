// Keel's own requests from one node to another.
#pragma once

#include "remoting/description.hpp"
#include "remoting/requests/membership.hpp"

namespace keel::remoting::requests {

/// Asks a master for its accounts, secrets included.
struct CopyAccounts {
  static constexpr RequestCode code = RequestCode::keel_copy_accounts;
  Optional<"version"> known_version;

  /// The body is empty if the version is the known one.
  struct Reply {
    Required<"version"> version;
    std::string_view body;
  };
};

/// An access point shows one of its gRPC consumers among a group's members.
struct ListMember {
  static constexpr RequestCode code = RequestCode::keel_list_member;
  JsonField<"key", std::uint64_t> key;
  /// Empty takes the member off the list.
  JsonField<"clientID"> client_id;
  JsonField<"address"> address;
  JsonField<"language"> language;
  JsonField<"receivesByHand", bool> receives_by_hand;
  JsonField<"consumer", ConsumerData> consumer;
  JsonField<"isLite", std::optional<bool>> is_lite;
};

/// Opens a connection on which a proxy passes on one client's requests.
struct ProxyFor {
  static constexpr RequestCode code = RequestCode::keel_proxy_for;
  /// In Base64.
  Optional<"ip"> ip;
  Optional<"port", std::uint16_t> port;
  Optional<"encrypted", bool> is_encrypted;
  /// The common name in the certificate that the proxy has verified.
  Optional<"certificateName"> certificate_name;
};

}  // namespace keel::remoting::requests
