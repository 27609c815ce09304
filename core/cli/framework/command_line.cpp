// Parses the arguments. CLI11 is slow to compile, so this is the only file that includes it.

#include "cli/framework/command_line.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdio>
#include <exception>
#include <string>

#include "cli/framework/terminal.hpp"
#include "kernel/text.hpp"

namespace keel::cli {
namespace {

constexpr int exit_failed = 1;
constexpr int exit_misused = 2;

void declare_option(CLI::App& parser, const Option& option) {
  const auto set = [&option](const CLI::results_t& values) {
    for (const std::string& value : values) {
      if (const Status taken = option.set(value); !taken) {
        throw CLI::ValidationError{fmt::format("{} cannot be \"{}\". {}",
                                               kernel::split(option.names, ',').back(), value,
                                               taken.error().message)};
      }
    }
    return true;
  };
  if (option.value.empty()) {
    parser.add_flag_callback(option.names, [set] { set({"true"}); }, option.help);
    return;
  }
  CLI::Option& declared = *parser.add_option(option.names, set, option.help);
  declared.option_text(option.value)->required(option.times == Times::once);
  if (option.times != Times::any) return;
  declared.take_all();
  if (option.is_argument()) declared.expected(1, -1)->allow_extra_args();
}

void declare(CLI::App& parser, const Command& command) {
  parser.require_subcommand(0, 1);
  for (const Option& option : command.options) declare_option(parser, option);
  for (const Command& inner : command.subcommands) {
    CLI::App& inner_parser = *parser.add_subcommand(inner.name, inner.summary);
    inner_parser.group(inner.summary.empty() ? "" : "Commands");
    declare(inner_parser, inner);
  }
  // Set last, because a subcommand inherits the footer that its parent has when it is added.
  std::vector<std::string> examples = command.examples;
  for (const Command& inner : command.subcommands) {
    if (command.examples.empty() && !inner.examples.empty())
      examples.push_back(inner.examples.front());
  }
  parser.footer(fmt::format("{}{}Examples:\n  {}", command.notes,
                            command.notes.empty() ? "" : "\n\n", kernel::join(examples, "\n  ")));
}

/// The innermost command that the arguments name.
struct SelectedCommand {
  const Command* command;
  const CLI::App* parser;
  std::string path;
};

SelectedCommand find_selected(const Command& root, const CLI::App& parser) {
  SelectedCommand named{&root, &parser, root.name};
  while (!named.parser->get_subcommands().empty()) {
    named.parser = named.parser->get_subcommands().front();
    named.command =
        &*std::ranges::find(named.command->subcommands, named.parser->get_name(), &Command::name);
    named.path += " " + named.command->name;
  }
  return named;
}

int refuse(const SelectedCommand& named, std::string reason) {
  const std::vector<std::string> unknown = named.parser->remaining();
  if (!named.command->run && !unknown.empty() && !unknown.front().starts_with('-')) {
    std::vector<std::string> known;
    for (const Command& inner : named.command->subcommands) {
      if (!inner.summary.empty()) known.push_back(inner.name);
    }
    reason = fmt::format("there is no command \"{}\". {}", unknown.front(),
                         kernel::suggest(unknown.front(), known));
  }
  if (!reason.ends_with('.') && !reason.ends_with('?')) reason += '.';
  print_error(fmt::format("{} See `{} --help`.", reason, named.path));
  return exit_misused;
}

int parse_and_run(const Command& root, int argc, const char* const* argv) {
  CLI::App parser{root.summary, root.name};
  parser.set_version_flag("--version", "keel " KEEL_VERSION);
  declare(parser, root);
  try {
    parser.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return parser.exit(help);
  } catch (const CLI::ParseError& error) {
    return refuse(find_selected(root, parser), error.what());
  }

  const SelectedCommand named = find_selected(root, parser);
  if (!named.command->run) {
    fmt::print(stderr, "{}", parser.help());
    return exit_misused;
  }
  if (const Status valid = named.command->check ? named.command->check() : Status{}; !valid) {
    return refuse(named, valid.error().message);
  }
  const Status outcome = named.command->run();
  const Status flushed = flush_output();
  if (outcome && flushed) return 0;
  print_error((outcome ? flushed : outcome).error().message);
  return exit_failed;
}

}  // namespace

int run(const Command& root, int argc, const char* const* argv) {
  try {
    return parse_and_run(root, argc, argv);
  } catch (const std::exception& exception) {
    print_error(exception.what());
    return exit_failed;
  }
}

}  // namespace keel::cli
