#pragma once

#include <string_view>

#include "query/mango/parse/find_request.hpp"
#include "query/search/parse/query.hpp"
#include "query/search/parse/sort_order.hpp"

// Translates a `_find` into a search of a text index.

namespace sectional::mango {

class TextIndex;
struct Condition;

/// Why the index is of no use to the request, as `_explain` spells it; empty if it is of use. An index that the
/// request has `named` need not narrow anything.
std::string_view text_mismatch(const FindRequest& request, const TextIndex& index, bool named, Budget& budget);

/// A query that finds every match of the selector, and perhaps more. It is exact for a `$text` among the conjuncts.
/// Unless it is `with_collation_keys`, it compares no values, and so finds more.
search::Query text_query(const Selector& selector, const TextIndex& index, bool with_collation_keys, Budget& budget);
/// A query for the documents that have any word of one `$text` condition. It ignores whether the condition is negated.
search::Query words_query(const Condition& text, const TextIndex& index, Budget& budget);
/// A query that finds the document with that id, and perhaps others whose ids share a long prefix with it.
search::Query id_query(std::string_view id);

/// One field of a sort on a text index.
struct TextSortField {
  FieldPath path;
  /// The type that a `:string` or `:number` suffix on the field's name gives, if any.
  std::optional<JsonType> type;

  static TextSortField parse(std::string_view name);
};

/// The search order for the request's sort. Without a sort, that is relevance for `$text` and otherwise id order. A
/// field without a type takes the type of the values that the selector compares it to. Throws `text_sort_error` if that
/// is unknown or ambiguous.
search::SortOrder text_order(const FindRequest& request);

}  // namespace sectional::mango
