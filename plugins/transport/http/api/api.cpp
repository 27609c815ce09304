#include "http/api/api.hpp"

#include <fmt/format.h>

#include <keel/services/inventory.hpp>

#include "common/forwarding.hpp"
#include "common/services/local_ports.hpp"
#include "http/api/table.hpp"
#include "http/refusal.hpp"

namespace keel::http {
namespace {

Response success_of(const Operation& operation, Call& call, Json answer) {
  if (operation.answer.kind == Type::Kind::bytes) {
    call.headers.emplace_back("Content-Disposition", "attachment");
    return {.type = "application/octet-stream",
            .body = std::move(answer.get_ref<std::string&>()),
            .headers = std::move(call.headers)};
  }
  if (!operation.rows_name.empty()) call.keep_observable(answer, std::string{operation.rows_name});
  if (operation.is_table) {
    const std::size_t total = cut_to_page(answer, *operation.answer.shape, call.given);
    call.set(header::total, std::to_string(total));
  }
  return {
      .type = json_type, .body = admin::to_text(answer) + "\n", .headers = std::move(call.headers)};
}

}  // namespace

Response Api::serve(const Request& request, const Caller& caller) const {
  const Operation* const operation = find_operation(request.path, request.query);
  if (operation == nullptr)
    return refusal({Cause::not_found, "the API has no such path. See /api/openapi.json."});
  if (request.method != operation->method)
    return refusal({Cause::invalid_argument, fmt::format("use {}.", operation->method)}, 405);
  const Result<Arguments> given = admit(*operation, request, caller);
  if (!given) return refusal(given.error());

  const auto build = [&] {
    Call call{*given, caller, context_, request.stop};
    Result<Json> answer = run(*operation, call);
    return answer ? success_of(*operation, call, std::move(*answer)) : refusal(answer.error());
  };
  // The answer to a change must not be lost for lack of room.
  if (request.method != "GET") return memory_.charge(build());
  const bool is_large = operation->is_large != nullptr && operation->is_large(*given);
  return is_large ? memory_.build_large(build) : memory_.charge_or_refuse(build());
}

Result<Arguments> Api::admit(const Operation& operation, const Request& request,
                             const Caller& caller) const {
  Result<Arguments> given = Arguments::of(request, operation.parameters);
  if (!given) return given;
  if (operation.is_table) {
    if (const Status valid = check_table_arguments(*operation.answer.shape, *given); !valid)
      return valid.error();
  }
  // An operation asks every broker in this node's name, so the client's rights are checked here.
  for (const Need& need : operation.needs(*given)) {
    if (const Status allowed = context_.guard.authorize(caller, need); !allowed)
      return allowed.error();
  }
  return given;
}

Result<Json> Api::run(const Operation& operation, Call& call) const {
  if (operation.is_local) return operation.run(call);
  const bool is_change = operation.method != "GET" && !call.given.flag("dry_run");
  const Credentials node = is_change || operation.is_about_users
                               ? forwarding_credentials(context_.guard, call.caller)
                               : forwarding_credentials(context_.guard);
  const client::Connection connection{
      .nameservers = context_.inventory.name_servers(),
      .client_id = "keel-console",
      .on_error = [this](const Error& error) { host_.debug(error.message); },
      .user = node.user,
      .secret = node.secret,
      .open_socket = std::bind_front(&LocalPorts::connect, &context_.local_ports)};
  if (connection.nameservers.empty()) {
    return Error{Cause::unavailable,
                 "the API works through a name server. Set nameserver_listen under "
                 "[transport.remoting], or nameservers under [broker]."};
  }
  admin::Cluster cluster{connection, node_tls_};
  call.connected = &cluster;
  Result<Json> answer = operation.run(call);
  call.connected = nullptr;
  if (!answer && admin::is_unknown_name(answer.error()))
    answer = cluster.unless_absent(answer.error());
  if (answer && operation.has_absent_header()) {
    // A frozen broker group must not hold up an answer that is about another.
    const std::set<std::string> absent = cluster.absent_broker_groups(client::Duration{250});
    call.set(header::absent, fmt::to_string(fmt::join(absent, ", ")));
  }
  if (is_change) {
    context_.guard.audit(call.caller, "call API", operation.path,
                         answer ? Status{} : answer.error());
  }
  return answer;
}

}  // namespace keel::http
