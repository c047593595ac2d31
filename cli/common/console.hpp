#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

// What the commands print. Text from a file, a server or an argument is escaped, so it cannot control the terminal.

namespace sectional {

/// Makes text valid UTF-8, with control and bidirectional characters escaped, as in `\u001b`. JSON stays valid.
std::string printable(std::string_view text);

/// Prints a line on standard output, made `printable`. Throws if it cannot be written.
void print_line(std::string_view text = {});
/// Prints a line on standard output without escaping, for output that is not a terminal. Throws if that fails.
void print_data_line(std::string_view text);
/// `print_line`, indented and broken between words to fit 80 columns.
void print_paragraph(std::string_view text, std::size_t indent = 0);
/// A line on standard error, in place of any progress bar.
void print_message(std::string_view text);

/// Users' text, cut short and in quotes.
std::string in_quotes(std::string_view text);
/// A count with its thousands separated: `12,345`.
std::string count_text(std::uint64_t count);
/// A count with its noun: `1 record`, `12,345 records`.
std::string count_text(std::uint64_t count, std::string_view noun);

/// Runs a command and returns its exit status. If it throws, the reason is printed and the status is 1.
int run_command(const std::function<int()>& command);

}  // namespace sectional
