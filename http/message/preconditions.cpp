#include "http/message/preconditions.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace sectional {
namespace {

struct EntityTag {
  std::string_view text;
  bool is_weak = false;
  bool is_wildcard = false;
};

/// Takes the first tag off a list. CouchDB's clients may leave out the quotes.
EntityTag take_tag(std::string_view& list) {
  list = trim(list);
  EntityTag tag{.is_weak = list.starts_with("W/\"")};
  if (tag.is_weak) list.remove_prefix(2);
  const auto closing = list.starts_with('"') ? list.find('"', 1) : std::string_view::npos;
  const bool is_quoted = closing != std::string_view::npos;
  const auto comma = std::min(list.find(',', is_quoted ? closing : 0), list.size());
  tag.text = is_quoted ? list.substr(1, closing - 1) : trim(list.substr(0, comma));
  tag.is_wildcard = !is_quoted && tag.text == "*";
  list.remove_prefix(std::min(comma + 1, list.size()));
  return tag;
}

enum class Comparison { strong, weak };

/// Whether `header` lists the tag or `*`. The header may be repeated, and every occurrence counts.
bool is_listed(const RequestHead& head, std::string_view header, std::string_view tag, Comparison comparison) {
  for (const auto& [name, value] : head.headers) {
    if (name != header) continue;
    for (std::string_view list = value; !list.empty();) {
      const auto listed = take_tag(list);
      if (listed.is_wildcard || (listed.text == tag && (comparison == Comparison::weak || !listed.is_weak)))
        return true;
    }
  }
  return false;
}

}  // namespace

bool is_listed_in_if_match(const RequestHead& head, std::string_view tag) {
  return is_listed(head, "if-match", tag, Comparison::strong);
}

bool is_listed_in_if_none_match(const RequestHead& head, std::string_view tag) {
  return is_listed(head, "if-none-match", tag, Comparison::weak);
}

void check_if_match(const RequestHead& head, std::initializer_list<std::string_view> tags) {
  if (head.header("if-match").empty()) return;
  if (std::ranges::any_of(tags, [&](std::string_view tag) { return is_listed_in_if_match(head, tag); })) return;
  throw precondition_failed("If-Match");
}

bool passes_if_range(const RequestHead& head, std::string_view tag) {
  auto condition = head.header("if-range");
  if (condition.empty()) return true;
  const auto named = take_tag(condition);
  return condition.empty() && !named.is_weak && named.text == tag;
}

Error precondition_failed(std::string_view header) {
  return {ErrorKind::precondition_failed, "precondition_failed",
          "The current version does not meet the condition in " + std::string(header) + "."};
}

}  // namespace sectional
