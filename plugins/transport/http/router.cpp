#include "http/router.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <fmt/core.h>

#include <future>

#include "common/services/clustering.hpp"
#include "common/services/liveness.hpp"
#include "common/text.hpp"
#include "http/assets.hpp"
#include "http/metrics/metrics.hpp"

namespace keel::http {
namespace {

Response probe_response(const Status& status) {
  return status ? Response{.body = "ok\n"}
                : Response{.status = 503, .body = status.error().message + "\n"};
}

Response serve_asset(std::string_view path) {
  const std::optional<Asset> asset = find_asset(path);
  if (!asset) return refusal({Cause::not_found, "there is no such page. See /."});
  return {.type = std::string{asset->media_type}, .body = std::string{asset->text}};
}

std::string without_port(std::string_view host) {
  return absl::AsciiStrToLower(std::string{host.substr(0, host.find(':'))});
}

}  // namespace

Response Router::handle(const Request& request) const {
  const auto start = CallMeter::Clock::now();
  Response response;
  try {
    response = route(request);
  } catch (const std::exception& exception) {
    response =
        refusal({Cause::internal, exception.what()});  // A broker's answer had another shape.
  }
  meter_.add(1, CallMeter::Clock::now() - start);
  if (response.status >= 400) meter_.add_error();
  return response;
}

Response Router::route(const Request& request) const {
  if (request.path == "/healthz") return probe_response(context_.liveness.check());
  if (request.path == "/readyz") return readiness();

  const Result<Caller> caller = authenticate(request);
  if (!caller) return refusal(caller.error(), 401);
  if (request.path.starts_with("/api/")) {
    const Status own = check_origin(request);
    return own ? api_.serve(request, *caller) : refusal(own.error());
  }
  if (request.method != "GET") return refusal({Cause::invalid_argument, "use GET."}, 405);
  if (request.path != "/metrics") return serve_asset(request.path);
  return metrics_memory_.build_large([&] { return metrics(*caller); });
}

Response Router::metrics(const Caller& caller) const {
  Result<std::string> text = metrics_text(context_, caller);
  if (!text) return refusal(text.error());
  return {.type = "text/plain; version=0.0.4; charset=utf-8", .body = std::move(*text)};
}

Response Router::readiness() const { return probe_response(context_.clustering.readiness()); }

Result<Caller> Router::authenticate(const Request& request) const {
  if (!context_.guard.has_users()) return Caller{.address = request.from};
  constexpr std::string_view scheme = "Basic ";
  const std::string given = request.header("authorization");
  std::string pair;
  if (absl::StartsWithIgnoreCase(given, scheme.data()))
    absl::Base64Unescape(given.substr(scheme.size()), &pair);
  std::string_view secret = pair;
  const std::string_view claimed = take_until(secret, ':');
  const std::string_view name = claimed.empty() ? request.certificate_name : claimed;
  if (context_.guard.must_look_up(name)) {
    const auto known = std::make_shared<std::promise<void>>();
    const std::future<void> ready = known->get_future();
    context_.guard.look_up(name, [known] { known->set_value(); });
    ready.wait();
  }
  const auto user = claimed.empty() ? context_.guard.authenticate_certificate(name, request.from)
                                    : context_.guard.authenticate({name, request.from, secret});
  // A browser asks for the console without credentials first, and only then has its user log in.
  if (!user && name.empty() && !find_asset(request.path))
    context_.guard.audit({.address = request.from}, "log in", {}, user.error());
  if (!user) return user.error();
  return Caller{*user, request.from};
}

Status Router::check_origin(const Request& request) const {
  // Another site can point its own name at this address, and would then count as this one.
  const std::string host = request.header("host");
  const std::string name = without_port(host);
  std::vector<std::string_view> names = host_.texts("hosts");
  names.insert(names.end(), {"localhost", context_.advertise});
  if (!host.starts_with('[') && name.find_first_not_of("0123456789.") != std::string::npos &&
      std::ranges::count(names, name, without_port) == 0) {
    return Error{
        Cause::forbidden,
        fmt::format(
            "\"{:.200}\" is not a name of this node. Add it to hosts under [transport.http].",
            name)};
  }
  if (request.method == "GET") return {};
  // A browser sends JSON to another site only after a CORS preflight, which is never approved here.
  const std::string origin = request.header("origin");
  if (request.header("content-type").starts_with(json_type) &&
      (origin.empty() || origin == "http://" + host || origin == "https://" + host)) {
    return {};
  }
  return Error{Cause::forbidden,
               "a change must come from this site, with Content-Type: application/json."};
}

}  // namespace keel::http
