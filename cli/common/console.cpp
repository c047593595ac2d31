#include "cli/common/console.hpp"

#include <fmt/format.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/text.hpp"

namespace sectional {
namespace {

constexpr std::size_t kColumns = 80;
constexpr std::size_t kQuotedBytes = 60;

void check_output(bool written) {
  if (!written) throw std::system_error(errno, std::generic_category(), "Cannot write to standard output");
}

}  // namespace

std::string printable(std::string_view text) {
  const auto decoded = icu::UnicodeString::fromUTF8({text.data(), static_cast<int>(text.size())});
  icu::UnicodeString shown;
  for (int i = 0; i < decoded.length(); ++i) {
    const char16_t unit = decoded[i];
    if (u_charType(unit) == U_CONTROL_CHAR || u_hasBinaryProperty(unit, UCHAR_BIDI_CONTROL)) {
      shown += icu::UnicodeString::fromUTF8(fmt::format("\\u{:04x}", static_cast<int>(unit)));
    } else {
      shown += unit;
    }
  }
  std::string out;
  return shown.toUTF8String(out);
}

void print_line(std::string_view text) {
  print_data_line(printable(text));
}

void print_data_line(std::string_view text) {
  check_output(std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::putchar('\n') != EOF);
}

void print_paragraph(std::string_view text, std::size_t indent) {
  std::string line(indent, ' ');
  for_each_piece(text, ' ', [&](std::string_view word) {
    if (line.size() > indent && line.size() + 1 + word.size() > kColumns) {
      print_line(line);
      line.resize(indent);
    }
    if (line.size() > indent) line += ' ';
    line += word;
  });
  print_line(line);
}

void print_message(std::string_view text) {
  const std::string start = isatty(STDERR_FILENO) == 1 ? "\r\x1b[K" : "";
  std::fputs((start + printable(text) + '\n').c_str(), stderr);
}

std::string in_quotes(std::string_view text) {
  return '"' + excerpt(text, kQuotedBytes) + '"';
}

std::string count_text(std::uint64_t count) {
  return fmt::to_string(fmt::group_digits(count));
}

std::string count_text(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count_text(count), noun, count == 1 ? "" : "s");
}

int run_command(const std::function<int()>& command) {
  try {
    const int status = command();
    check_output(std::fflush(stdout) == 0);
    return status;
  } catch (const std::exception& error) {
    print_message(std::string("sectional: ") + error.what());
    return 1;
  }
}

}  // namespace sectional
