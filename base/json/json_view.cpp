#include "base/json/json_view.hpp"

#include <unicode/utf16.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.hpp"

namespace sectional {
namespace {

std::size_t container_length(std::string_view text) {
  std::size_t depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char next = text[at];
    if (next == '"') {
      at += json_detail::string_length(text.substr(at)) - 1;
    } else if (next == '{' || next == '[') {
      ++depth;
    } else if ((next == '}' || next == ']') && --depth == 0) {
      return at + 1;
    }
  }
  return text.size();
}

std::size_t value_length(std::string_view list) {
  if (list.starts_with('"')) return json_detail::string_length(list);
  if (list.starts_with('{') || list.starts_with('[')) return container_length(list);
  return static_cast<std::size_t>(std::ranges::find(list, ',') - list.begin());
}

/// Removes an item and the separator after it.
JsonView take_front(std::string_view& list, std::size_t length) {
  const JsonView item(list.substr(0, length));
  list.remove_prefix(std::min(list.size(), length + 1));
  return item;
}

UChar32 code_unit_at(std::string_view text, std::size_t at) {
  return parse_integer<std::uint16_t>(text.substr(std::min(at, text.size()), 4), 16).value_or(0xfffd);
}

/// Decodes the `\u` escape that starts `text`, and returns its length. A lone surrogate, which JavaScript can emit,
/// becomes the replacement character.
std::size_t put_unicode_escape(std::string& out, std::string_view text) {
  UChar32 code = code_unit_at(text, 2);
  std::size_t length = 6;
  if (U16_IS_LEAD(code) && text.size() >= 12 && text.substr(6, 2) == "\\u" && U16_IS_TRAIL(code_unit_at(text, 8))) {
    code = U16_GET_SUPPLEMENTARY(code, code_unit_at(text, 8));
    length = 12;
  } else if (U16_IS_SURROGATE(code)) {
    code = 0xfffd;
  }
  std::array<char, U8_MAX_LENGTH> bytes{};
  std::size_t size = 0;
  U8_APPEND_UNSAFE(bytes, size, code);
  out.append(bytes.data(), size);
  return length;
}

char unescaped(char letter) {
  constexpr std::string_view kLetters = "bfnrt";
  const auto at = kLetters.find(letter);
  return at == std::string_view::npos ? letter : "\b\f\n\r\t"[at];
}

}  // namespace

std::size_t json_detail::string_length(std::string_view text) {
  for (auto quote = text.find('"', 1); quote != std::string_view::npos; quote = text.find('"', quote + 1)) {
    std::size_t backslashes = 0;
    while (backslashes < quote && text[quote - 1 - backslashes] == '\\') ++backslashes;
    if (backslashes % 2 == 0) return quote + 1;
  }
  return text.size();
}

void json_detail::take(std::string_view& list, JsonView& item) {
  item = take_front(list, value_length(list));
}

void json_detail::take(std::string_view& list, JsonMember& item) {
  item.name = take_front(list, string_length(list));
  take(list, item.value);
}

JsonType JsonView::type() const {
  if (text_.empty()) return JsonType::missing;
  switch (text_.front()) {
    case 'n':
      return JsonType::null;
    case 't':
    case 'f':
      return JsonType::boolean;
    case '"':
      return JsonType::string;
    case '[':
      return JsonType::array;
    case '{':
      return JsonType::object;
    default:
      return JsonType::number;
  }
}

double JsonView::as_double() const {
  double value = 0;
  std::from_chars(text_.data(), text_.data() + text_.size(), value);
  return value;
}

std::optional<std::int64_t> JsonView::as_integer() const {
  return parse_integer<std::int64_t>(text_);
}

std::string JsonView::as_string() const {
  std::string scratch;
  return std::string(as_string(scratch));
}

std::string_view JsonView::as_string(std::string& scratch) const {
  auto rest = text_.substr(1, text_.size() - 2);
  auto escape = rest.find('\\');
  if (escape == std::string_view::npos) return rest;
  scratch.clear();
  for (; escape != std::string_view::npos && escape + 1 < rest.size(); escape = rest.find('\\')) {
    scratch += rest.substr(0, escape);
    rest.remove_prefix(escape);
    std::size_t length = 2;
    if (rest[1] == 'u') {
      length = put_unicode_escape(scratch, rest);
    } else {
      scratch += unescaped(rest[1]);
    }
    rest.remove_prefix(std::min(length, rest.size()));
  }
  scratch += rest;
  return scratch;
}

bool JsonView::equals(std::string_view other) const {
  // An escape is never shorter than what it stands for.
  if (!is_string() || text_.size() < other.size() + 2) return false;
  if (!other.empty() && text_[1] != other[0] && text_[1] != '\\') return false;
  std::string scratch;
  return as_string(scratch) == other;
}

JsonView JsonView::operator[](std::string_view name) const {
  for (const auto& member : members()) {
    if (member.name.equals(name)) return member.value;
  }
  return {};
}

JsonView JsonView::at(std::size_t index) const {
  for (const auto element : elements()) {
    if (index-- == 0) return element;
  }
  return {};
}

std::size_t JsonView::size() const {
  return static_cast<std::size_t>(std::ranges::distance(elements()) + std::ranges::distance(members()));
}

bool JsonView::is_array_of_strings() const {
  return is_array() && std::ranges::all_of(elements(), &JsonView::is_string);
}

std::vector<std::string> JsonView::strings() const {
  std::vector<std::string> found;
  for (const auto element : elements()) {
    if (element.is_string()) found.push_back(element.as_string());
  }
  return found;
}

}  // namespace sectional
