#include "net/renewable_credentials.hpp"

#include <grpc/grpc.h>
#include <grpc/grpc_security.h>

#include <mutex>
#include <stdexcept>
#include <utility>

namespace keel::rpc {
namespace {

/// gRPC's C++ API can only poll the files itself, and would take over one that the node has
/// refused. Its C API can be told what to use.
class RenewableCredentials final : public grpc::ServerCredentials {
 public:
  explicit RenewableCredentials(TlsSource source) : source_(std::move(source)) {}

  void SetAuthMetadataProcessor(
      const std::shared_ptr<grpc::AuthMetadataProcessor>& /*processor*/) override {
    throw std::logic_error{"each call checks its own credentials"};
  }

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    const auto request = source_()->authorities.empty()
                             ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                             : GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY;
    credentials_.reset(grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(request, fetch, this)));
    return grpc_server_add_http2_port(server, address.c_str(), credentials_.get());
  }

  static grpc_ssl_certificate_config_reload_status fetch(
      void* object, grpc_ssl_server_certificate_config** config) {
    auto& self = *static_cast<RenewableCredentials*>(object);
    const std::scoped_lock lock{self.mutex_};
    const std::shared_ptr<const TlsPem> pem = self.source_();
    if (std::exchange(self.in_use_, pem) == pem)
      return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    const grpc_ssl_pem_key_cert_pair identity{pem->key.c_str(), pem->chain.c_str()};
    // gRPC aborts without authorities, even if it asks no client for a certificate.
    const std::string& authorities = pem->authorities.empty() ? pem->chain : pem->authorities;
    *config = grpc_ssl_server_certificate_config_create(authorities.c_str(), &identity, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  const TlsSource source_;
  std::unique_ptr<grpc_server_credentials, decltype(&grpc_server_credentials_release)> credentials_{
      nullptr, grpc_server_credentials_release};
  std::mutex mutex_;
  std::shared_ptr<const TlsPem> in_use_;
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> renewable_credentials(TlsSource source) {
  return std::make_shared<RenewableCredentials>(std::move(source));
}

}  // namespace keel::rpc
