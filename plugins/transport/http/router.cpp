#include "http/router.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <fmt/core.h>

#include <future>
#include <keel/services/catalog.hpp>
#include <keel/services/inspecting.hpp>
#include <keel/services/inventory.hpp>
#include <keel/services/liveness.hpp>
#include <keel/services/local_ports.hpp>

#include "common/forwarding.hpp"
#include "common/text.hpp"
#include "http/api.hpp"
#include "http/metrics.hpp"

namespace keel::http {
namespace {

constexpr const char* json_type = "application/json";

struct Asset {
  std::string_view path;
  std::string_view text;
};

constexpr auto assets = std::to_array<Asset>({
#include <assets.inc>
#include <keel/services/clustering.hpp>
});

unsigned status_for(Cause cause) {
  switch (cause) {
    case Cause::invalid_argument:
    case Cause::invalid_filter:
      return 400;
    case Cause::forbidden:
      return 403;
    case Cause::not_found:
    case Cause::no_such_topic:
    case Cause::no_such_group:
      return 404;
    case Cause::unavailable:
    case Cause::unconfirmed:
      return 503;
    default:
      return 500;
  }
}

Response refusal(const Error& error, unsigned status = 0) {
  return {status != 0 ? status : status_for(error.cause), json_type,
          admin::to_text({{"error", error.message}}) + "\n"};
}

Response probe_response(const Status& status) {
  return status ? Response{.body = "ok\n"}
                : Response{.status = 503, .body = status.error().message + "\n"};
}

Response serve_asset(std::string_view path) {
  const auto* asset = std::ranges::find(assets, path == "/" ? "/index.html" : path, &Asset::path);
  if (asset == assets.end()) return refusal({Cause::not_found, "there is no such page. See /."});
  const std::string_view suffix = asset->path.substr(asset->path.rfind('.') + 1);
  return {.type = fmt::format("text/{}; charset=utf-8", suffix == "js" ? "javascript" : suffix),
          .body = std::string{asset->text}};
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
  if (request.path.starts_with("/api/"))
    return within_budget([&] { return call_api(request, *caller); });
  if (request.method != "GET") return refusal({Cause::invalid_argument, "use GET."}, 405);
  if (request.path != "/metrics") return serve_asset(request.path);
  return within_budget([&] { return metrics(*caller); });
}

Response Router::within_budget(FunctionRef<Response()> build) const {
  if (const Status room = memory_.check_room(bytes_per_response, "another response"); !room) {
    return refusal(room.error(), 503);
  }
  const std::shared_ptr<void> while_building = memory_.hold(bytes_per_response);
  Response response = build();
  response.memory = memory_.hold(response.body.capacity());
  return response;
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
  if (!user && name.empty())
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

Response Router::call_api(const Request& request, const Caller& caller) const {
  if (const Status own = check_origin(request); !own) return refusal(own.error());
  const Operation* operation = find_operation(request.path);
  if (operation == nullptr) return refusal({Cause::not_found, "the API has no such path."});
  if (request.method != operation->method) {
    return refusal({Cause::invalid_argument, fmt::format("use {}.", operation->method)}, 405);
  }
  const Result<Arguments> arguments = Arguments::of(request, operation->argument_names);
  if (!arguments) return refusal(arguments.error());
  // An operation asks every broker in this node's name, so the client's rights are checked here.
  for (const Need& need : operation->needs(*arguments)) {
    if (const Status allowed = context_.guard.authorize(caller, need); !allowed)
      return refusal(allowed.error());
  }

  const bool is_change = request.method != "GET";
  const Credentials node = is_change ? forwarding_credentials(context_.guard, caller)
                                     : forwarding_credentials(context_.guard);
  const client::Connection connection{
      .nameservers = context_.inventory.name_servers(),
      .client_id = "keel-console",
      .on_error = [this](const Error& error) { host_.debug(error.message); },
      .user = node.user,
      .secret = node.secret,
      .open_socket = std::bind_front(&LocalPorts::connect, &context_.local_ports)};
  if (connection.nameservers.empty()) {
    return refusal({Cause::unavailable,
                    "the API works through a name server. Set nameserver_listen under "
                    "[transport.remoting], or nameservers under [broker]."});
  }
  std::unique_lock turn{previews_mutex_, std::defer_lock};
  if (operation->previews_bodies) turn.lock();
  admin::Cluster cluster{connection, node_tls_};
  const Result<admin::Json> answer = operation->run(cluster, *arguments);
  if (is_change)
    context_.guard.audit(caller, "call API", request.path, answer ? Status{} : answer.error());
  if (!answer) return refusal(answer.error());
  return {.type = json_type, .body = admin::to_text(*answer) + "\n"};
}

}  // namespace keel::http
