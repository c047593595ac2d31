#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/ids.hpp"
#include "query/mango/parse/bookmark.hpp"
#include "query/mango/parse/options.hpp"
#include "query/mango/parse/projection.hpp"
#include "query/mango/selector/selector.hpp"

namespace sectional::mango {

/// A query's `use_index`.
struct IndexChoice {
  std::string design_id;
  /// The index's name. If unset, any index of the design document will do.
  std::optional<std::string> name;
};

/// Where a query runs.
struct FindScope {
  bool partitioned_database = false;
  Scope partition;
  std::uint64_t max_partition_rows = 0;
  /// Whether it runs over a list of partitions.
  bool is_listed = false;
};

/// The partition that the URL or the body's `partition` names. Throws `bad_request` if they disagree.
Scope scope_of(JsonView body, const Scope& in_url, bool partitioned_database);

/// The body of a `_find` or an `_explain`. It owns its data.
struct FindRequest {
  Selector selector;
  Scope scope;
  bool partitioned_database = false;
  /// Whether it reads the partitioned indexes: of one partition, or of listed ones.
  bool is_by_partition = false;

  SortSpec sort;
  std::vector<FieldPath> sort_fields;
  /// The fields to return. If unset, whole documents are returned.
  std::optional<Projection> projection;
  std::vector<std::string> field_names;
  std::uint64_t limit = 25;
  /// Whether the server's cap has lowered the default `limit`. A query with more matches than that is then refused.
  bool limit_is_cap = false;
  std::uint64_t skip = 0;
  std::optional<Bookmark> bookmark;
  /// Whether the answer says how many documents match.
  bool count = false;

  std::optional<IndexChoice> use_index;
  bool allow_fallback = true;
  /// The indexes that are known to be in their first build. The planner reads them only if nothing else will do.
  std::vector<IndexId> unbuilt;
  bool conflicts = false;
  bool execution_stats = false;
  /// Whether indexes must first catch up with the documents.
  bool update = true;
  /// `stable` and `quorum` do not affect which documents are returned, since a shard's primary serves every read.
  bool stable = false;
  std::uint64_t quorum = 1;

  /// A body with only the members that decide which documents match, and what is returned of them.
  std::string screen;
  /// If set, other nodes get this instead of `screen`. If it is empty, they send every row.
  std::optional<std::string> other_screen;

  /// The same matches from the first on, for a reader that takes them all, and only these fields of them.
  FindRequest for_fields(const std::vector<FieldPath>& fields) const;

  /// Throws a 400 that names the fault.
  static FindRequest parse(JsonView body, const FindScope& where, Budget& budget);
};

}  // namespace sectional::mango
