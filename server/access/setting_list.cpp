#include "server/access/setting_list.hpp"

#include "base/text.hpp"

namespace sectional {
namespace {

std::string_view unwrap(std::string_view text, char open, char close) {
  return text.size() >= 2 && text.front() == open && text.back() == close ? text.substr(1, text.size() - 2) : text;
}

}  // namespace

std::vector<std::string> split_setting_list(std::string_view text) {
  std::vector<std::string> items;
  std::size_t start = 0;
  bool braced = false;
  bool quoted = false;
  for (std::size_t i = 0; i <= text.size(); ++i) {
    if (i == text.size() || (text[i] == ',' && !braced && !quoted)) {
      if (const auto item = trim(text.substr(start, i - start)); !item.empty()) items.emplace_back(item);
      start = i + 1;
    } else if (text[i] == '"') {
      quoted = !quoted;
    } else if (!quoted && (text[i] == '{' || text[i] == '}')) {
      braced = text[i] == '{';
    }
  }
  return items;
}

std::vector<std::string> split_setting_tuple(std::string_view item) {
  auto parts = split_setting_list(unwrap(item, '{', '}'));
  for (auto& part : parts) part = std::string(unwrap(part, '"', '"'));
  return parts;
}

}  // namespace sectional
