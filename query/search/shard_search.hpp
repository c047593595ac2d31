#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/budget.hpp"
#include "model/document.hpp"
#include "query/index/index_reader.hpp"
#include "query/search/facets.hpp"
#include "query/search/match/scoring.hpp"
#include "query/search/parse/query.hpp"
#include "query/search/parse/sort_order.hpp"

// One shard's part of a search, as plain requests and replies. Answering changes nothing.

namespace sectional::search {

/// Asks for the `limit` groups whose first documents come first in `order`.
struct GroupRequest {
  SortField group_by;
  SortOrder order;
  std::size_t limit = 0;
};

struct GroupHead {
  /// The position of the group's first document.
  std::string position;
  /// The sort key of the value that its documents share.
  std::string key;

  auto operator<=>(const GroupHead&) const = default;
};

/// Asks for the first `limit` matches past the position `after`: of all matches, or with `group_by`, of each group.
struct HitRequest {
  SortOrder order;
  std::string after;
  std::size_t limit = 0;
  Facets facets;
  std::optional<SortField> group_by;
  std::vector<std::string> group_keys;
  /// Whether the totals may be too low, which spares a visit to each match.
  bool omits_total = false;
};

struct HitList {
  /// The number of matches in this list, including those before the request's `after`.
  std::uint64_t total = 0;
  /// The sort positions of the hits, in ascending order.
  std::vector<std::string> positions;
};

struct HitReply {
  std::uint64_t total = 0;
  /// One list for each of the request's `group_keys`, or a single list without `group_by`.
  std::vector<HitList> lists;
  Facets facets;
  /// How many matches were visited.
  std::uint64_t examined = 0;
};

struct ContentRequest {
  std::string id;
  bool stored_fields = false;
  bool document = false;
};

struct Content {
  /// A JSON object. A field with several values has an array.
  std::string stored_fields = "{}";
  /// Unset if the document was not asked for, or has been deleted since it was indexed.
  std::optional<Document> document;
};

/// Searches a snapshot of one `FieldIndex` on one shard, within one scope. Its work is charged to the budget that it
/// was opened with.
class SearchShard {
 public:
  virtual ~SearchShard() = default;

  /// Returns `terms` with this shard's counts added.
  virtual Statistics add_statistics(Statistics terms) = 0;
  virtual std::vector<GroupHead> find_groups(const Matching& matching, const GroupRequest& request) = 0;
  virtual HitReply find_hits(const Matching& matching, const HitRequest& request) = 0;
  virtual Content content(const ContentRequest& request) = 0;
};

/// Answers from an index of this process. The budget must outlive the result.
std::unique_ptr<SearchShard> local_search_shard(std::unique_ptr<IndexReader> reader, Budget& budget);

}  // namespace sectional::search
