#include "http/middleware/query_shape.hpp"

#include <algorithm>
#include <array>

#include "base/json/json_writer.hpp"
#include "base/text.hpp"

namespace sectional {
namespace {

/// Once a shape is longer than this, the rest of it is replaced by `"..."`.
constexpr std::size_t kMostShapeBytes = 2000;
constexpr std::size_t kMostOptionBytes = 200;

/// The options whose values say nothing of what is stored.
constexpr auto kPlainOptions = std::to_array<std::string_view>(
    {"attachments", "compute", "conflicts", "count", "descending", "group_by", "time_zone", "unwind", "fields", "group",
     "group_level", "include_docs", "inclusive_end", "limit", "reduce", "skip", "stale", "update", "use_index"});

bool is_plain(std::string_view option) {
  return std::ranges::count(kPlainOptions, option) > 0;
}

/// Whether the value is safe to log. A Mango `sort` only lists fields, but a search's may hold geographic coordinates.
bool is_plain(std::string_view option, JsonView value) {
  const bool is_mango_sort = option == "sort" && value.is_array() && value.text().find('<') == std::string_view::npos;
  return (is_plain(option) || is_mango_sort) && value.text().size() <= kMostOptionBytes;
}

class Shape {
 public:
  std::string of(const Target& target, JsonView body) {
    json_.begin_object();
    for (const auto& [name, value] : target.parameters) {
      if (cuts_members()) break;
      json_.member(excerpt(name), is_plain(name) ? excerpt(value) : "?");
    }
    put_options(body);
    json_.end_object();
    return text_;
  }

 private:
  bool is_full() const { return text_.size() > kMostShapeBytes; }

  bool cuts_members() {
    if (is_full()) json_.member("...", "...");
    return is_full();
  }

  void put_options(JsonView body) {
    for (const auto& [key, value] : body.members()) {
      if (cuts_members()) break;
      const auto name = key.as_string();
      json_.key(excerpt(name));
      if (name == "selector") {
        put_selector(value);
      } else {
        is_plain(name, value) ? json_.value(value) : json_.value("?");
      }
    }
  }

  /// `$and`, `$or` and `$nor` list selectors. Any other list holds values.
  void put_selector(JsonView selector) {
    if (!selector.is_object()) return void(json_.value("?"));
    json_.begin_object();
    for (const auto& [key, value] : selector.members()) {
      if (cuts_members()) break;
      const auto name = key.as_string();
      json_.key(excerpt(name));
      const bool lists_selectors = value.is_array() && (name == "$and" || name == "$or" || name == "$nor");
      lists_selectors ? put_selectors(value) : put_selector(value);
    }
    json_.end_object();
  }

  void put_selectors(JsonView list) {
    json_.begin_array();
    for (const auto selector : list.elements()) {
      if (is_full()) {
        json_.value("...");
        break;
      }
      put_selector(selector);
    }
    json_.end_array();
  }

  std::string text_;
  JsonWriter json_{text_};
};

}  // namespace

std::string query_shape(const Target& target, JsonView body) {
  return Shape().of(target, body);
}

}  // namespace sectional
