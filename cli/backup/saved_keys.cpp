#include "cli/backup/saved_keys.hpp"

#include <algorithm>

#include "cli/common/console.hpp"
#include "query/index/view_row.hpp"

namespace sectional {

SavedKeys::SavedKeys(Remote& remote) {
  const auto listed = remote.json("GET", "/_index");
  for (const auto index : JsonView(listed)["indexes"].elements()) {
    if (!index["unique"].is_true()) continue;
    std::vector<mango::FieldPath> columns;
    for (const auto field : index["def"]["fields"].elements())
      columns.push_back(mango::parse_field_path(field.members().begin()->name.as_string()));
    indexes_.push_back(std::make_shared<mango::JsonIndex>(columns, mango::PartialFilter(index["def"]), true));
  }
}

std::vector<SavedKeys::Key> SavedKeys::keys_of(const Document& document) const {
  std::vector<Key> keys;
  for (const auto& index : indexes_) {
    for (const auto rows = index->rows_of({&document, 1}); const auto& row : rows.front())
      keys.emplace_back(index.get(), ViewRow::collated_part(row.key, document.id));
  }
  return keys;
}

void SavedKeys::add(const Document& saved) {
  for (auto& key : keys_of(saved)) {
    const auto [holder, is_new] = holders_.emplace(std::move(key), saved.id);
    if (is_new) continue;
    throw Error::bad_request("In the backup, " + in_quotes(holder->second) + " and " + in_quotes(saved.id) +
                             " have the same " + holder->first.first->column_names() +
                             ", which a unique index of the database forbids. Nothing was changed.");
  }
}

bool SavedKeys::is_in_the_way(const Document& live) const {
  return std::ranges::any_of(keys_of(live), [&](const Key& key) {
    const auto holder = holders_.find(key);
    return holder != holders_.end() && holder->second != live.id;
  });
}

}  // namespace sectional
