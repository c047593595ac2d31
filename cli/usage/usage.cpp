#include "cli/usage/usage.hpp"

#include <fmt/format.h>

#include "base/near_miss.hpp"
#include "cli/common/console.hpp"

namespace sectional {
namespace {

std::vector<const CLI::App*> subcommands_of(const CLI::App& command) {
  return command.get_subcommands([](const CLI::App* /*any*/) { return true; });
}

std::vector<const CLI::Option*> flags_of(const CLI::App& command) {
  return command.get_options([](const CLI::Option* option) { return option->nonpositional(); });
}

/// The subcommands and the options that may follow a command.
std::vector<std::string> words_after(const CLI::App& command) {
  std::vector<std::string> words;
  for (const auto* subcommand : subcommands_of(command)) words.push_back(subcommand->get_name());
  for (const auto* flag : flags_of(command)) words.push_back(flag->get_name());
  return words;
}

/// The word that `typed` misspells, or is the start of.
std::optional<std::string> word_meant(const std::string& typed, const CLI::App& command) {
  auto words = words_after(command);
  if (std::ranges::count(words, typed) > 0) return std::nullopt;
  const std::vector<std::string_view> known(words.begin(), words.end());
  if (const auto meant = near_miss(typed, known)) return std::string(*meant);
  std::erase_if(words, [&](const std::string& word) { return !word.starts_with(typed); });
  return words.size() == 1 ? std::optional(words.front()) : std::nullopt;
}

enum class Path { none, file, folder };

/// What an option's value names, going by the word that the help has for it.
Path path_taken_by(const CLI::Option& option) {
  const auto type = option.get_type_name();
  if (type == "DIR" || type == "DEST") return Path::folder;
  return type.starts_with("FILE") || option.get_name() == "FILE" ? Path::file : Path::none;
}

bool takes_value(const CLI::Option& option) {
  return option.get_items_expected_max() > 0;
}

/// Calls `visit` for a command and all below it, each with its words, such as `sectional backup verify`.
void for_each_command(const CLI::App& command, const std::string& words,
                      const std::function<void(const CLI::App&, const std::string&)>& visit) {
  visit(command, words);
  for (const auto* subcommand : subcommands_of(command))
    for_each_command(*subcommand, words + " " + subcommand->get_name(), visit);
}

/// Escapes text for a specification of zsh's `_arguments` or `_describe` that stands in single quotes.
std::string for_zsh(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (std::string_view("[]:\\").find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter == '\'' ? R"('\'')" : std::string(1, letter);
  }
  return escaped;
}

std::string zsh_specification(const CLI::Option& option) {
  const auto path = path_taken_by(option);
  const std::string_view action = path == Path::file ? "_files" : path == Path::folder ? "_files -/" : " ";
  if (!option.nonpositional()) return fmt::format("':{}:{}'", option.get_name(), action);
  const bool repeats = option.get_multi_option_policy() == CLI::MultiOptionPolicy::TakeAll;
  const auto flag = fmt::format("{}{}[{}]", repeats ? "*" : "", option.get_name(), for_zsh(option.get_description()));
  return takes_value(option) ? fmt::format("'{}:{}:{}'", flag, for_zsh(option.get_type_name()), action)
                             : fmt::format("'{}'", flag);
}

std::string zsh_function_name(std::string words) {
  std::ranges::replace(words, ' ', '_');
  return "_" + words;
}

}  // namespace

std::string describe_failure(const CLI::App* app, const CLI::Error& error) {
  const auto* command = app;
  while (!command->get_subcommands().empty()) command = command->get_subcommands().front();
  std::string reason = error.what();
  for (const auto& argument : app->remaining(true)) {
    const bool is_option = argument.starts_with('-');
    // What follows `=` may be a secret.
    const auto typed = argument.substr(0, argument.find('='));
    const auto meant = word_meant(typed, *command);
    if (!meant && command != app) continue;
    reason = in_quotes(typed) + (is_option ? " is not an option here." : " is not a subcommand.");
    if (meant) reason += " Did you mean " + in_quotes(*meant) + "?";
    break;
  }
  return "sectional: " + printable(reason) + "\nRun with --help for more information.\n";
}

std::string bash_completions(const CLI::App& app) {
  std::vector<std::string> commands;
  std::string after_option;
  std::string after_command;
  for_each_command(app, app.get_name(), [&](const CLI::App& command, const std::string& words) {
    commands.push_back("'" + words + "'");
    for (const auto* flag : flags_of(command)) {
      if (!takes_value(*flag)) continue;
      const auto path = path_taken_by(*flag);
      after_option += fmt::format("    '{} {}') {}return ;;\n", words, flag->get_name(),
                                  path == Path::file     ? "compopt -o default; "
                                  : path == Path::folder ? "compopt -o dirnames; "
                                                         : "");
    }
    const bool takes_file = command.get_option_no_throw("FILE") != nullptr;
    after_command += fmt::format("    '{}') choices='{}'{} ;;\n", words, fmt::join(words_after(command), " "),
                                 takes_file ? "; [[ $2 == -* ]] || { compopt -o default; return; }" : "");
  });
  return fmt::format(R"(_sectional() {{
  local command=sectional choices word
  COMPREPLY=()
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case "$command $word" in
      {}) command+=" $word" ;;
    esac
  done
  case "$command $3" in
{}  esac
  case $command in
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$2")
}}
complete -F _sectional sectional)",
                     fmt::join(commands, " | "), after_option, after_command);
}

std::string zsh_completions(const CLI::App& app) {
  std::string script = "#compdef sectional\n";
  for_each_command(app, app.get_name(), [&](const CLI::App& command, const std::string& words) {
    std::vector<std::string> specifications;
    for (const auto* option : command.get_options()) specifications.push_back(zsh_specification(*option));
    std::vector<std::string> choices;
    for (const auto* subcommand : subcommands_of(command))
      choices.push_back(fmt::format("'{}:{}'", subcommand->get_name(), for_zsh(subcommand->get_description())));
    const auto name = zsh_function_name(words);
    script += name + "() {\n";
    if (!choices.empty()) {
      script += fmt::format(R"(  if ((CURRENT > 2 && $+functions[{0}_$words[2]])); then
    shift words
    ((CURRENT--))
    {0}_$words[1]
    return
  fi
  local -a choices=({1})
  ((CURRENT == 2)) && _describe command choices
)",
                            name, fmt::join(choices, " "));
    }
    script += fmt::format("  _arguments \\\n    {}\n}}\n", fmt::join(specifications, " \\\n    "));
  });
  // The script is either sourced, or loaded from `fpath` as the body of `_sectional`.
  return script +
         R"(if [[ $funcstack[1] == _sectional ]]; then _sectional "$@"; else compdef _sectional sectional; fi)";
}

}  // namespace sectional
