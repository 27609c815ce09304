#include "cli/framework/remote.hpp"

#include <absl/strings/str_replace.h>

#include "cli/framework/tables.hpp"
#include "cli/framework/terminal.hpp"

namespace keel::cli {
namespace {

Setter checked_name(std::string_view what, std::string& target) {
  return parsed(target, [what](const std::string& typed) -> Result<std::string> {
    const Status valid = client::check_name(what, typed);
    if (valid) return typed;
    const std::string& reason = valid.error().message;
    return misuse(reason.substr(reason.rfind(". ") + 2));
  });
}

}  // namespace

Setter topic_name(std::string& target) { return checked_name("topic", target); }
Setter group_name(std::string& target) { return checked_name("group", target); }

Status Remote::show(const Result<Json>& answer, std::string_view if_empty) const {
  if (!answer) return answer.error();
  if (wants_json) {
    print_line(admin::to_text(*answer));
  } else if (answer->empty()) {
    print_error(if_empty);
  } else {
    print_tables(*answer);
  }
  return {};
}

Status Remote::confirm(const Result<Json>& answer, std::string_view sentence) const {
  if (!answer || wants_json) return show(answer);
  std::map<std::string, std::string> words;
  for (const auto& member : answer->items()) {
    words["{" + member.key() + "}"] = cell_of(member.value());
    words["{" + member.key() + ":s}"] = member.value() == 1 ? "" : "s";
  }
  print_line(absl::StrReplaceAll(std::string{sentence}, words));
  return {};
}

Command on_cluster(Command command, std::function<Status(const Remote&)> run) {
  struct Target {
    client::Connection connection{
        .on_error = [](const Error& error) { print_error(error.message); }};
    bool wants_json = false;
  };
  const auto target = std::make_shared<Target>();
  command.options.insert(
      command.options.end(),
      {{"-n,--nameserver", "HOST:PORT",
        "The name servers to ask, separated by ';'.\n"
        "Default: NAMESRV_ADDR, or else 127.0.0.1:9876",
        text(target->connection.nameservers)},
       {"--timeout", "DURATION", "How long to wait for the answer to each request. Default: 3s",
        parsed(target->connection.timeout, parse_duration)},
       {"--tls", "FILE",
        "Use TLS, and trust the certificates in this file. Give 'system' to\n"
        "trust the system's certificates",
        parsed(target->connection.tls_authorities,
               [](const std::string& typed) -> Result<std::string> {
                 return typed == "system" ? std::string{} : parse_text(typed);
               })},
       {"--tls-certificate", "FILE", "Present this client certificate. Its common name is the user",
        text(target->connection.tls_certificate)},
       {"--tls-key", "FILE", "The private key of the client certificate",
        text(target->connection.tls_private_key)},
       {"--json", "", "Print JSON", flag(target->wants_json)}});
  command.check = [target, own_check = std::move(command.check)]() -> Status {
    Result<client::Connection> complete = client::complete(target->connection);
    if (!complete) return complete.error();
    target->connection = std::move(*complete);
    return own_check ? own_check() : Status{};
  };
  command.run = [target, run = std::move(run)] {
    admin::Cluster cluster{target->connection};
    Status done = run({cluster, target->wants_json});
    if (!done && admin::is_unknown_name(done.error())) done = cluster.unless_absent(done.error());
    return done;
  };
  return command;
}

}  // namespace keel::cli
