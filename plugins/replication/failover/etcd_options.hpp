// Where etcd is, and how a replica proves itself to it.
#pragma once

#include <keel/host.hpp>
#include <keel/result.hpp>
#include <keel/tls.hpp>
#include <string>
#include <vector>

#include "common/socket.hpp"

namespace keel::replication {

inline constexpr keel_setting etcd_members_setting{
    "etcd", KEEL_SETTING_LIST, R"(["127.0.0.1:2379"])",
    "The host:port of each etcd member, or https://host:port for TLS."};
inline constexpr keel_setting etcd_ca_setting{
    "etcd_ca", KEEL_SETTING_TEXT, nullptr,
    "A PEM file with the certificate authorities that sign etcd's certificates. If unset, Keel "
    "uses tls.ca, or else the system's authorities."};
inline constexpr keel_setting etcd_certificate_setting{
    "etcd_certificate", KEEL_SETTING_TEXT, nullptr,
    "A PEM file with the certificate to present if etcd asks for one. If unset, Keel uses "
    "tls.certificate."};
inline constexpr keel_setting etcd_private_key_setting{
    "etcd_private_key", KEEL_SETTING_TEXT, nullptr,
    "A PEM file with that certificate's private key."};
inline constexpr keel_setting etcd_user_setting{"etcd_user", KEEL_SETTING_TEXT, nullptr,
                                                "The etcd user to log in as. It must be allowed to "
                                                "read and write the keys that start with /keel/."};
inline constexpr keel_setting etcd_password_setting{"etcd_password", KEEL_SETTING_SECRET, nullptr,
                                                    "The password of etcd_user."};

struct EtcdMember {
  Address address;
  bool uses_tls = false;

  std::string url() const { return (uses_tls ? "https://" : "http://") + address.text(); }
};

struct EtcdOptions {
  /// Never empty.
  std::vector<EtcdMember> members;
  /// For one call. A few calls in a row must fit into a lease.
  Duration timeout{1'000};
  /// It is set if any member uses TLS.
  TlsSource tls = {};
  /// Both are empty, or neither is.
  std::string user = {};
  std::string password = {};
};

/// For a plugin's `create`: judges the settings above, and the files that they name.
Status check_etcd_settings(Host host);

/// For a plugin's `start`.
Result<EtcdOptions> read_etcd_options(Host host, const NodeTls& node);

}  // namespace keel::replication
