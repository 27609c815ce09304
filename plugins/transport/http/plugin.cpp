// Metrics, health checks, a JSON API and the console.

#include <keel/transport.hpp>

#include "http/router.hpp"
#include "http/server.hpp"
#include "security/tls_settings.hpp"

namespace keel::http {
namespace {

constexpr auto plugin_settings = std::to_array<keel_setting>({
    {"listen", KEEL_SETTING_ADDRESS, R"("127.0.0.1:5557")", "The address to listen on."},
    {"hosts", KEEL_SETTING_LIST, nullptr,
     "The host names that browsers may use to reach this port. localhost, IP addresses and "
     "broker.advertise are always allowed."},
    {"certificate", KEEL_SETTING_TEXT, nullptr,
     "A PEM file with the certificate and its chain. If this is set, Keel serves only HTTPS. If it "
     "is unset and there is a [tls] table, Keel serves both HTTPS and HTTP."},
    security::private_key_setting,
    {"require_tls", KEEL_SETTING_BOOLEAN, "false",
     "Serve only HTTPS. If there is no certificate here or under [tls], Keel makes a self-signed "
     "one."},
});

class HttpTransport final : public Transport {
 public:
  explicit HttpTransport(Host host) : host_(host) {}

  Result<std::vector<Endpoint>> start(const TransportContext& context) override {
    router_.emplace(host_, context);
    Server::Options options{.host = std::string{host_.text("listen")},
                            .port = static_cast<std::uint16_t>(host_.number("listen")),
                            .handle = std::bind_front(&Router::handle, &*router_)};
    Result<TlsSource> source = security::port_source(host_, context.tls);
    if (source && !*source && host_.flag("require_tls")) source = security::self_signed_source();
    if (!source) return source.error();
    if (*source) options.tls = security::provider_of(*source, security::TlsRole::client_port);
    // Adding [tls] to a running cluster must not cut off its health checks and scrapers.
    options.requires_tls = host_.flag("require_tls") || host_.find_text("certificate").has_value();
    auto server = Server::start(host_, std::move(options));
    if (!server) return server.error();
    server_ = std::move(*server);
    return std::vector<Endpoint>{{"http", server_->address()}};
  }

  void stop() override { server_.reset(); }

 private:
  Host host_;
  std::optional<Router> router_;
  std::unique_ptr<Server> server_;
};

Result<std::unique_ptr<Transport>> create(Host host) {
  if (const Status usable = security::check_port_certificate(host); !usable) return usable.error();
  return {std::make_unique<HttpTransport>(host)};
}

}  // namespace
}  // namespace keel::http

const keel_plugin* keel_plugin_entry() {
  return keel::transport_plugin<keel::http::create>(
      {.name = "http",
       .version = KEEL_VERSION,
       .summary = "Serves metrics, health checks, a JSON API and the console.",
       .settings = keel::http::plugin_settings});
}
