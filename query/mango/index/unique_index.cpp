#include "query/mango/index/unique_index.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "query/index/view_row.hpp"
#include "query/mango/selector/condition.hpp"
#include "storage/shard/keys.hpp"

namespace sectional::mango {
namespace {

/// Every node gets the source with each change of the database's entry.
constexpr std::size_t kMostUniqueSourceBytes = 2048;
constexpr std::size_t kMostPairsShown = 5;

/// Whether a field may be a special member that changes without an edit of the body.
bool is_unstable(const std::string& name) {
  return name.starts_with('_') && name != "_id";
}

}  // namespace

bool is_marked_unique(JsonView view_member) {
  return view_member["options"]["unique"].is_true();
}

std::string unique_index_source(JsonView view_member) {
  return R"({"map":)" + std::string(view_member["map"].text()) + '}';
}

void check_unique_index(JsonView view_member, bool partitioned) {
  const auto require = [](bool holds, const std::string& otherwise) {
    if (!holds) throw Error::invalid("invalid_index", "A unique index " + otherwise);
  };
  require(partitioned, "must be partitioned: keys are unique within each partition of a partitioned database.");
  require(unique_index_source(view_member).size() <= kMostUniqueSourceBytes, "has at most 2 KiB of fields and filter.");
  const auto index = parse_json_index(view_member, true);
  require(!index->has_elements(), "cannot have the elements of an array.");
  std::vector<std::string> names;
  for (const auto& column : index->columns()) names.push_back(column.front());
  if (const auto& selector = index->filter().selector()) {
    for (const auto& [name, field] : selector->predicate().fields[kRootField].children) names.push_back(name);
  }
  require(std::ranges::none_of(names, is_unstable), "can name no special member but `_id`.");
}

std::string describe_duplicates(ShardReader& shard, const JsonIndex& index) {
  const auto still_has = [&](const std::string& id, std::string_view key) {
    const auto document = shard.document(id);
    const auto rows = document && !document->deleted ? index.rows_of({&*document, 1}).front() : std::vector<IndexRow>();
    return !rows.empty() && key.substr(key.find(':') + 1) == ViewRow::collated_part(rows.front().key, id);
  };
  std::string text;
  std::string last_key;
  std::string last_id;
  Cursor rows(shard.reader(), Family::indexes, keys::index(shard.shard(), index.id(), keys::IndexPart::rows));
  rows.seek(KeyRange::all());
  for (std::size_t pairs = 0; pairs < kMostPairsShown && rows.next();) {
    const auto row = ViewRow::decode(rows.value());
    const auto key = ViewRow::collated_part(rows.key(), row.id);
    if (key == last_key) {
      if (!still_has(std::string(row.id), key)) continue;
      if (still_has(last_id, key)) {
        text += (pairs++ == 0 ? "" : " ") + excerpt(last_id) + " and " + excerpt(row.id) + " both have " +
                excerpt(row.key.text()) + '.';
      }
    }
    last_key = key;
    last_id = row.id;
  }
  return text;
}

}  // namespace sectional::mango
