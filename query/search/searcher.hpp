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
};

struct Hit {
  std::string id;
  /// The hit's value for each criterion of the sort order.
  std::vector<SortValue> order;
  std::string position;
  /// The index, among the searcher's shards, of the shard that holds the document.
  std::size_t shard = 0;
};

struct Group {
  SortValue by;
  std::uint64_t total = 0;
  std::vector<Hit> hits;
};

struct SearchResult {
  /// The number of all matches, including those before the bookmark.
  std::uint64_t total = 0;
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

/// Searches one index on the shards of a scope, as they were when it was opened, and merges their answers.
/// One thread uses it at a time.
class Searcher {
 public:
  /// `budget` must be the budget that the shards were opened with.
  Searcher(std::vector<std::unique_ptr<SearchShard>> shards, Budget& budget);

  /// Each call visits every match, so ask for few large pages. Throws `bad_request` for a query with more than
  /// `kMaxQueryTerms` terms, and for a bookmark that is damaged or of another search.
  SearchResult search(SearchRequest request);

  Content content(const Hit& hit, bool stored_fields, bool document);
  /// The hit's live document, which may have changed since it was indexed.
  std::optional<Document> document(const Hit& hit) { return content(hit, false, true).document; }

 private:
  std::vector<std::string> find_groups(const Matching& matching, const GroupRequest& request);
  /// Merges the shards' hits into one group per group key, or a single group if the request has no `group_by`. Adds the
  /// total and the facets to `result`.
  std::vector<Group> find_hits(const Matching& matching, const HitRequest& request, SearchResult& result);

  std::vector<std::unique_ptr<SearchShard>> shards_;
  Budget& budget_;
};

}  // namespace sectional::search
