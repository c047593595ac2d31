#include "query/view/view_query.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace sectional {
namespace {

/// Caps the memory of `keys` with `startkey_docid` or `endkey_docid`, since each listed key's range repeats those ids.
constexpr std::size_t kMostRepeatedIdBytes = 16 << 20;

/// The range from `start` to `end` in the query's direction. Each bound is given as the range of all rows equal to it.
KeyRange between(const ViewQuery& query, const std::optional<KeyRange>& start, const std::optional<KeyRange>& end) {
  KeyRange range;
  if (query.direction == Direction::ascending) {
    if (start) range.begin = start->begin;
    if (end) range.end = query.inclusive_end ? end->end : end->begin;
  } else {
    if (start) range.end = start->end;
    if (end) range.begin = query.inclusive_end ? end->begin : end->end.value();
  }
  return range;
}

std::optional<KeyRange> rows_at(std::optional<std::string> collated, const std::optional<std::string>& id) {
  if (!collated) return std::nullopt;
  if (id) put_ordered(*collated, *id);
  return KeyRange::with_prefix(*collated);
}

std::optional<KeyRange> document_at(const std::optional<std::string>& key, const std::optional<std::string>& id) {
  if (!key) return id ? std::optional(KeyRange::only(*id)) : std::nullopt;
  return KeyRange::only(JsonView(*key).string_or(""));
}

}  // namespace

bool ViewQuery::check_and_choose_reduce(bool view_reduces) const {
  if (keys && (start_key || end_key) && *keys != "[]") {
    throw Error::query_parse("`keys` is incompatible with `key`, `start_key` and `end_key`");
  }
  if (reduce == true && !view_reduces) throw Error::query_parse("Reduce is invalid for map-only views.");
  if (!reduce.value_or(view_reduces)) {
    if (group_level > 0) throw Error::query_parse("Invalid use of grouping on a map view.");
    return false;
  }
  if (include_docs) throw Error::query_parse("`include_docs` is invalid for reduce");
  if (conflicts) throw Error::query_parse("`conflicts` is invalid for reduce views.");
  if (keys && group_level != kGroupByWholeKey && JsonView(*keys).size() != 1) {
    throw Error::query_parse("Multi-key fetches for reduce views must use `group=true`");
  }
  return true;
}

std::vector<JsonView> ViewQuery::listed_keys() const {
  std::vector<JsonView> listed;
  for (const auto key : JsonView(keys.value()).elements()) listed.push_back(key);
  if (direction == Direction::descending) std::ranges::reverse(listed);
  return listed;
}

std::vector<KeyRange> ViewQuery::view_ranges(Collation collation) const {
  std::vector<KeyRange> ranges;
  if (keys) {
    const auto listed = listed_keys();
    if (listed.size() * (start_id.value_or("").size() + end_id.value_or("").size()) > kMostRepeatedIdBytes) {
      throw Error::query_parse("`startkey_docid` and `endkey_docid` are too long for so many `keys`.");
    }
    ranges.reserve(listed.size());
    for (const auto key : listed) {
      const auto collated = collation_key(key, collation);
      ranges.push_back(between(*this, rows_at(collated, start_id), rows_at(collated, end_id)));
    }
    // As in CouchDB, groups keep the order of the list in either direction.
    if (group_level > 0 && direction == Direction::descending) std::ranges::reverse(ranges);
    return ranges;
  }
  const auto start = start_key ? std::optional(collation_key(JsonView(*start_key), collation)) : std::nullopt;
  const auto end = end_key ? std::optional(collation_key(JsonView(*end_key), collation)) : std::nullopt;
  const bool ascending = direction == Direction::ascending;
  if (start && end && (ascending ? *start > *end : *start < *end)) {
    throw Error::query_parse(std::string("No rows can match your key range, reverse your start_key and end_key or set "
                                         "descending=") +
                             (ascending ? "true" : "false"));
  }
  ranges.push_back(between(*this, rows_at(start, start_id), rows_at(end, end_id)));
  return ranges;
}

KeyRange ViewQuery::id_range() const {
  return between(*this, document_at(start_key, start_id), document_at(end_key, end_id));
}

ScanOrigin ViewQuery::origin() const {
  return {start_key, end_key, start_id, end_id, keys, inclusive_end, group_level};
}

ViewQuery ViewQuery::of(const ScanOrigin& origin, Direction direction) {
  ViewQuery query{origin.start_key, origin.end_key, origin.start_id,     origin.end_id,
                  origin.keys,      direction,      origin.inclusive_end};
  query.group_level = origin.group_level;
  return query;
}

}  // namespace sectional
