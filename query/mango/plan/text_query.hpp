#pragma once

#include <string_view>

#include "query/mango/parse/find_request.hpp"
#include "query/search/parse/query.hpp"
#include "query/search/parse/sort_order.hpp"

// A `_find` in the terms of a text index.

namespace sectional::mango {

class TextIndex;
struct Condition;

/// Why the index is of no use to the request, as `_explain` spells it; empty if it is of use. An index that the
/// request has `named` need not narrow anything.
std::string_view text_mismatch(const FindRequest& request, const TextIndex& index, bool named, Budget& budget);

/// Finds every match of the selector and perhaps more. It is exact for a `$text` among the selector's conjuncts.
search::Query text_query(const Selector& selector, const TextIndex& index, Budget& budget);
/// The documents that have any word of one `$text`, whether or not it is negated.
search::Query words_query(const Condition& text, const TextIndex& index, Budget& budget);
/// Finds the document of that id, and perhaps some with a long prefix of it.
search::Query id_query(std::string_view id);

/// One field of a sort on a text index.
struct TextSortField {
  FieldPath path;
  /// From a `:string` or `:number` after its name.
  std::optional<JsonType> type;

  static TextSortField parse(std::string_view name);
};

/// The request's sort; without one, relevance for `$text` and otherwise ids. A field without a type takes that of the
/// values which the selector compares it to. Throws `text_sort_error` if that leaves a doubt.
search::SortOrder text_order(const FindRequest& request);

}  // namespace sectional::mango
