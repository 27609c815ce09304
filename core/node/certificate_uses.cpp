#include "node/certificate_uses.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <cctype>
#include <set>

#include "common/address.hpp"
#include "security/certificate.hpp"

namespace keel::node {
namespace {

/// Empty for a wildcard or a name, since the address behind those is known only once it is bound.
std::string listening_ip(const kernel::Settings& table, std::string_view setting) {
  std::string host{table.text(setting).value_or("")};
  in6_addr ip{};
  const bool is_ip =
      inet_pton(AF_INET, host.c_str(), &ip) == 1 || inet_pton(AF_INET6, host.c_str(), &ip) == 1;
  if (!is_ip || host == "0.0.0.0" || host == "::") host.clear();
  return host;
}

TlsFiles files_for_etcd(const kernel::Settings& failover, const kernel::Settings& tls) {
  const auto files_in = [](const kernel::Settings& table, const std::string& prefix) {
    return TlsFiles{std::string{table.text(prefix + "certificate").value_or("")},
                    std::string{table.text(prefix + "private_key").value_or("")}};
  };
  for (std::size_t i = 0; failover.text("etcd", i); ++i) {
    std::string member{failover.text("etcd", i).value_or("")};
    for (char& c : member) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    if (member.find("https://") != std::string::npos)
      return failover.text("etcd_certificate") ? files_in(failover, "etcd_") : files_in(tls, "");
  }
  return {};
}

}  // namespace

CertificateUses CertificateUses::of(const Plan& plan) {
  CertificateUses uses{.own = std::string{plan.tls.text("certificate").value_or("")}};
  const std::string_view advertised =
      split_address(plan.broker.text("advertise").value_or("")).host;
  if (plan.is_broker()) uses.hosts.emplace_back(advertised);
  for (const PlannedPlugin& planned : plan.plugins) {
    const kernel::Settings& table = planned.settings;
    const std::string title = planned.plugin->id().title();
    if (title == "transport.remoting") {
      if (plan.is_broker() && advertised.empty())
        uses.hosts.push_back(listening_ip(table, "listen"));
      uses.likely_hosts.push_back(listening_ip(table, "nameserver_listen"));
    } else if (title == "replication.master_slave" && table.number("id") == 0) {
      uses.likely_hosts.push_back(listening_ip(table, "listen"));
    } else if (title == "replication.failover") {
      uses.hosts.push_back(listening_ip(table, "listen"));
      uses.for_etcd = files_for_etcd(table, plan.tls);
    }
  }
  std::erase(uses.hosts, "");
  std::erase(uses.likely_hosts, "");
  return uses;
}

Status CertificateUses::check(const TlsFiles& files, const TlsPem& pem) const {
  if (files.certificate.empty()) return {};
  for (const std::string& host : hosts) {
    if (files.certificate != own || security::names_host(pem, host)) continue;
    return Error{Cause::invalid_argument,
                 fmt::format("{} does not name {}, which other nodes are told to dial, so they "
                             "would refuse it. Add that to its subjectAltName.",
                             own, host)};
  }
  if (files.certificate != for_etcd.certificate || security::is_for_clients(pem)) return {};
  return Error{Cause::invalid_argument,
               fmt::format("{} is not for clientAuth, but this node presents it to etcd. Add that "
                           "to its extendedKeyUsage, or set etcd_certificate to one that has it.",
                           files.certificate)};
}

std::vector<std::string> CertificateUses::warnings(const TlsPem& pem) const {
  std::set<std::string> lines;
  for (const std::string& host : likely_hosts) {
    if (security::names_host(pem, host)) continue;
    lines.insert(fmt::format(
        "{} does not name {}, where this node listens, so nodes that dial that address will refuse "
        "it. Add that to its subjectAltName, unless they all dial a name that it has.",
        own, host));
  }
  return {lines.begin(), lines.end()};
}

}  // namespace keel::node
