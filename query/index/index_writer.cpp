#include "query/index/index_writer.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "query/index/index_failures.hpp"
#include "query/index/summary_tree.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

using keys::IndexPart;
using Phase = IndexState::Phase;

/// Scans the rows of one scope as they will be after this step: the stored rows, overlaid with the sorted changes.
struct Overlay {
  Cursor& stored;
  /// Stored rows outside this range are ignored.
  KeyRange visible;
  std::span<const RowChange> changes;
  std::size_t scope_length;

  std::string_view key_of(const RowChange& change) const { return std::string_view(change.key).substr(scope_length); }

  void operator()(const KeyRange& range, const RowVisitor& visit) const {
    auto change = std::ranges::lower_bound(changes, range.begin, {}, [&](const auto& c) { return key_of(c); });
    stored.seek(range.intersect(visible));
    bool more = stored.next();
    for (; change != changes.end() && range.contains(key_of(*change)); ++change) {
      for (; more && stored.key() <= key_of(*change); more = stored.next()) {
        if (stored.key() != key_of(*change)) visit(stored.key(), stored.value());
      }
      if (change->value) visit(key_of(*change), *change->value);
    }
    for (; more; more = stored.next()) visit(stored.key(), stored.value());
  }
};

}  // namespace

IndexWriter::IndexWriter(const ShardStore& store, ShardReader& shard, Batch& batch, const IndexDefinition& definition,
                         IndexState& state)
    : store_(store),
      shard_(shard),
      batch_(batch),
      definition_(definition),
      state_(state),
      rows_prefix_(keys::index(store.id(), definition.id(), IndexPart::rows)),
      lists_prefix_(keys::index(store.id(), definition.id(), IndexPart::keys_of_document)) {}

void IndexWriter::replace_documents(std::span<const Document> live, std::vector<std::vector<IndexRow>> rows,
                                    const DocumentFailures& failures, std::span<const std::string> deleted) {
  FailureRecords records(shard_, batch_, definition_.id());
  for (std::size_t i = 0; i < live.size(); ++i) {
    replace_rows(live[i].id, std::move(rows.at(i)));
    failures.contains(i) ? records.note(live[i], failures.at(i)) : records.clear(live[i].id);
  }
  for (const auto& id : deleted) {
    replace_rows(id, {});
    records.clear(id);
  }
  std::ranges::sort(changes_, {}, &RowChange::key);
  std::string key;
  for (const auto& change : changes_) {
    key.assign(rows_prefix_).append(change.key);
    if (change.value) {
      batch_.put(Family::indexes, key, *change.value);
    } else {
      batch_.erase(Family::indexes, key);
    }
  }
}

void IndexWriter::note_stored_row(std::string_view key, std::string_view value) {
  changes_.push_back({std::string(key), std::string(value)});
}

std::optional<std::string> IndexWriter::lowest_written() const {
  const auto found = std::ranges::find_if(changes_, [](const RowChange& change) { return change.value.has_value(); });
  return found == changes_.end() ? std::nullopt : std::optional(found->key);
}

/// Records what differs between a document's stored rows and `rows`, and stores the document's new list of row keys.
/// The list is sorted, and each key is written by `put_sized`, without the scope.
void IndexWriter::replace_rows(const std::string& id, std::vector<IndexRow> rows) {
  const auto list_key = lists_prefix_ + id;
  const auto old_list =
      state_.phase == Phase::following ? shard_.reader().get(Family::indexes, list_key).value_or("") : "";
  const auto scope = definition_.partitioned() ? keys::scope(store_.partition_of(id)) : "";
  std::ranges::sort(rows, {}, &IndexRow::key);
  std::string list;
  for (const auto& row : rows) put_sized(list, row.key);

  auto row = rows.begin();
  for (ByteReader old_keys(old_list); !old_keys.done();) {
    const auto old_key = old_keys.sized();
    for (; row != rows.end() && row->key < old_key; ++row) add_row(scope + row->key, std::move(row->value));
    const bool stays = row != rows.end() && row->key == old_key;
    replace_row(scope + std::string(old_key), stays ? std::optional(std::move((row++)->value)) : std::nullopt);
  }
  for (; row != rows.end(); ++row) add_row(scope + row->key, std::move(row->value));

  if (list == old_list) return;
  if (old_list.empty()) ++state_.documents;
  if (list.empty()) --state_.documents;
  if (list.empty()) return batch_.erase(Family::indexes, list_key);
  batch_.put(Family::indexes, list_key, list);
}

void IndexWriter::add_row(std::string key, std::string value) {
  ++state_.rows;
  state_.bytes += key.size() + value.size();
  changes_.push_back({std::move(key), std::move(value)});
}

void IndexWriter::replace_row(std::string key, std::optional<std::string> value) {
  const auto old_value = shard_.reader().get(Family::indexes, rows_prefix_ + key);
  if (!old_value) throw Error::corrupt("An index lacks a row that it lists for a document.");
  if (value == old_value) return;
  state_.rows -= value ? 0 : 1;
  state_.bytes += value ? value->size() - old_value->size() : -(key.size() + old_value->size());
  changes_.push_back({std::move(key), std::move(value), true});
}

void IndexWriter::update_summaries() {
  const auto summarised = definition_.summarised_keys();
  if (!summarised) return;
  for (std::span<const RowChange> rest = changes_; !rest.empty();) {
    const auto& first = rest.front().key;
    const auto scope = first.substr(0, definition_.partitioned() ? first.find(':') + 1 : 0);
    const std::span changes(
        rest.begin(), std::ranges::find_if(rest, [&](const auto& change) { return !change.key.starts_with(scope); }));
    rest = rest.subspan(changes.size());

    Cursor stored(shard_.reader(), Family::indexes, rows_prefix_ + scope);
    // While the trees are first built, they cover only the rows before this step's.
    const auto visible = state_.phase == Phase::summarising ? KeyRange{"", first.substr(scope.size())} : KeyRange{};
    const Overlay overlay{stored, visible, changes, scope.size()};
    std::vector<RowDelta> deltas;
    for (const auto& change : changes) {
      const int count = (change.value ? 1 : 0) - (change.replaces ? 1 : 0);
      if (summarised->contains(overlay.key_of(change)))
        deltas.push_back({overlay.key_of(change), count, change.value ? *change.value : std::string_view()});
    }
    update_summary_tree(shard_.reader(), batch_,
                        {keys::index(store_.id(), definition_.id(), IndexPart::summary) + scope, *summarised},
                        definition_.reducer(), deltas, overlay);
  }
}

}  // namespace sectional
