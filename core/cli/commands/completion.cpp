// `keel completion`. Each shell's script only passes the line back here.

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cstdio>

#include "admin/groups.hpp"
#include "admin/topics.hpp"
#include "cli/commands/commands.hpp"
#include "cli/framework/terminal.hpp"
#include "kernel/text.hpp"

namespace keel::cli {
namespace {

using Words = std::vector<std::string>;

constexpr const char* bash_script = R"(_keel() {
  local words
  read -ra words <<<"${COMP_LINE:0:COMP_POINT}"
  [[ ${COMP_LINE:COMP_POINT-1:1} == ' ' ]] && words+=('')
  mapfile -t COMPREPLY < <("${words[0]}" completion suggest -- "${words[@]:1}" 2>/dev/null)
}
complete -o default -F _keel keel
)";

constexpr const char* zsh_script = R"zsh(#compdef keel
_keel() {
  local -a found
  found=(${(f)"$("${words[1]}" completion suggest -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (($#found)); then compadd -a found; else _files; fi
}
if [[ ${funcstack[1]} == _keel ]]; then _keel; else compdef _keel keel; fi
)zsh";

constexpr const char* fish_script = R"(function __keel_suggest
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l found ($words[1] completion suggest -- $words[2..] "$current" 2>/dev/null)
    set -q found[1]; and printf '%s\n' $found; or __fish_complete_path "$current"
end
complete -c keel -f -a '(__keel_suggest)'
)";

/// What the words before the cursor have settled.
struct Cursor {
  const Command* command;
  /// The option whose value comes next.
  const Option* awaited = nullptr;
  std::size_t arguments = 0;
  std::string name_servers = {};
};

void pass_word(Cursor& cursor, const std::string& word) {
  const Command& command = *cursor.command;
  if (const Option* option = std::exchange(cursor.awaited, nullptr)) {
    if (option->names == "-n,--nameserver") cursor.name_servers = word;
  } else if (word.starts_with('-')) {
    for (const Option& each : command.options) {
      const bool is_named = std::ranges::count(kernel::split(each.names, ','), word) > 0;
      if (is_named && !each.value.empty()) cursor.awaited = &each;
    }
  } else if (const auto inner = std::ranges::find(command.subcommands, word, &Command::name);
             inner != command.subcommands.end()) {
    cursor.command = &*inner;
  } else {
    ++cursor.arguments;
  }
}

/// Nothing if the cluster does not answer promptly.
Words names_in_cluster(const Cursor& cursor, bool of_topics) {
  const auto connection =
      client::complete({.nameservers = cursor.name_servers, .timeout = client::Duration{300}});
  if (!connection) return {};
  admin::Cluster cluster{*connection};
  const Result<admin::Json> rows =
      (of_topics ? admin::list_topics : admin::list_groups)(cluster, false);
  Words names;
  for (const admin::Json& row : rows ? *rows : admin::Json::array()) names.push_back(row.front());
  // The shell inserts them unquoted.
  std::erase_if(names, [](const std::string& name) {
    return name.find('|') != std::string::npos || !client::check_name("topic", name);
  });
  return names;
}

Words values_for(const Option& option, const Cursor& cursor) {
  if (option.value == "TOPIC" || option.value == "GROUP")
    return names_in_cluster(cursor, option.value == "TOPIC");
  Words choices = kernel::split(option.value, '|');
  std::erase_if(choices, [](const std::string& word) { return !absl::ascii_islower(word[0]); });
  return choices;
}

Words candidates(const Cursor& cursor, const std::string& started) {
  if (cursor.awaited != nullptr) return values_for(*cursor.awaited, cursor);
  Words words;
  std::size_t argument = 0;
  for (const Option& option : cursor.command->options) {
    if (started.starts_with('-')) {
      if (!option.is_argument()) words.push_back(kernel::split(option.names, ',').back());
    } else if (option.is_argument() && argument++ == cursor.arguments) {
      return values_for(option, cursor);
    }
  }
  for (const Command& inner : cursor.command->subcommands) {
    if (!inner.summary.empty()) words.push_back(inner.name);
  }
  if (started.starts_with('-')) words.emplace_back("--help");
  return words;
}

/// The last word is the one under the cursor.
Status suggest_words(Words words) {
  if (words.empty()) words.emplace_back();
  const Command root = keel_command();
  Cursor cursor{&root};
  for (const std::string& word : std::span{words}.first(words.size() - 1)) pass_word(cursor, word);
  for (const std::string& word : candidates(cursor, words.back())) {
    if (word.starts_with(words.back())) print_line(word);
  }
  return {};
}

Command script_for(const std::string& shell, const char* script, std::string example) {
  return {.name = shell,
          .summary = "Print the script for " + shell,
          .examples = {std::move(example)},
          .run = [script] {
            std::fputs(script, stdout);
            return Status{};
          }};
}

}  // namespace

Command completion_command() {
  const auto words = std::make_shared<Words>();
  return {.name = "completion",
          .summary = "Set up completion of commands, options, topics and consumer groups",
          .subcommands = {
              script_for("bash", bash_script, "source <(keel completion bash)"),
              script_for("zsh", zsh_script, "source <(keel completion zsh)"),
              script_for("fish", fish_script, "keel completion fish | source"),
              {.name = "suggest",
               .options = {{"words", "WORD", "The line so far", each_text(*words), Times::any}},
               .run = [words] { return suggest_words(*words); }}}};
}

}  // namespace keel::cli
