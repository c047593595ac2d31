#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "query/search/bookmark.hpp"
#include "query/search/search_source.hpp"
#include "query/search/shard_search.hpp"

namespace sectional::search {

struct SearchRequest {
  Query query;
  SortOrder order = {SortField::relevance()};
  /// The most hits to return: in all, or with `groups`, for each group.
  std::size_t limit = 25;
  /// Empty to start at the first match.
  std::string bookmark;
  Facets facets;
  std::optional<GroupRequest> groups;
  /// Whether the result's `total` may be too low.
  bool omits_total = false;
};

struct Hit {
  std::string id;
  /// The hit's value for each criterion of the sort order.
  std::vector<SortValue> order;
  std::string position;
};

struct Group {
  SortValue by;
  std::uint64_t total = 0;
  std::vector<Hit> hits;
};

struct SearchResult {
  /// The number of all matches, including those before the bookmark.
  std::uint64_t total = 0;
  /// How many matches were visited.
  std::uint64_t examined = 0;
  /// Empty in a grouped search.
  std::vector<Hit> hits;
  std::vector<Group> groups;
  Facets facets;
  /// Where this page started.
  Bookmark start;

  /// The bookmark that continues the same query and order after `hit`.
  std::string bookmark_after(const Hit& hit) const { return start.moved_to(hit.position).encode(); }
  /// The bookmark of the next page: after the last hit, or if there are no hits, where this page started.
  std::string bookmark() const { return hits.empty() ? start.encode() : bookmark_after(hits.back()); }
};

/// Searches one index of a scope, as it was when it was opened. One thread uses it at a time.
class Searcher {
 public:
  /// `merge_searches` makes one `SearchShard` of a scope that has several.
  explicit Searcher(std::unique_ptr<SearchShard> shard) : shard_(std::move(shard)) {}

  /// A call may visit every match, so ask for few large pages. Throws `bad_request` for a query with more than
  /// `kMaxQueryTerms` terms, and for a bookmark that is damaged or of another search.
  SearchResult search(SearchRequest request);

  Content content(const Hit& hit, bool stored_fields, bool document);
  /// The hit's live document, which may have changed since it was indexed.
  std::optional<Document> document(const Hit& hit) { return content(hit, false, true).document; }

 private:
  std::unique_ptr<SearchShard> shard_;
};

}  // namespace sectional::search
