#include "query/index/index_step.hpp"

#include <algorithm>
#include <set>

#include "base/bytes.hpp"
#include "query/index/index_failures.hpp"
#include "query/index/summary_tree.hpp"
#include "storage/engine/erase.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

using keys::IndexPart;
using Phase = IndexState::Phase;

constexpr std::size_t kMostBytes = 4 << 20;
/// Summarising a row costs a fraction of mapping a document.
constexpr std::size_t kRowsPerDocument = 8;

/// A change to one row: its new value, or its removal if `value` is unset. The key starts with the scope.
struct RowChange {
  std::string key;
  std::optional<std::string> value;
  bool replaces = false;
};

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

class Step {
 public:
  Step(const ShardStore& store, const IndexDefinition& definition, std::size_t max_documents)
      : store_(store), definition_(definition), max_documents_(max_documents) {}

  IndexState run() {
    const auto start = Clock::now();
    const auto last_sequence = shard_.counters(Scope()).last_sequence;
    const auto stored = IndexState::read(shard_, definition_.id());
    // A crash may have cut short the erasing of an equal index.
    if (!stored) erase_index(store_, definition_.id());
    state_ = stored.value_or(IndexState{Phase::mapping, last_sequence});
    if (state_.has_reached(last_sequence)) return state_;
    switch (state_.phase) {
      case Phase::mapping:
        map_documents();
        break;
      case Phase::summarising:
        summarise_rows_or_start_over();
        break;
      case Phase::following:
        follow_changes(last_sequence);
        break;
    }
    if (state_.has_reached(last_sequence)) state_.consistent_at = last_sequence;
    state_.microseconds += static_cast<std::uint64_t>((Clock::now() - start) / std::chrono::microseconds(1));
    state_.write(batch_, store_.id(), definition_.id());
    batch_.commit(Durability::logged);
    return state_;
  }

  /// After `run`: the lowest key of the rows that it has added or changed.
  std::optional<std::string> lowest_written() const {
    const auto found = std::ranges::find_if(changes_, [](const RowChange& change) { return change.value.has_value(); });
    return found == changes_.end() ? std::nullopt : std::optional(found->key);
  }

 private:
  std::string prefix(IndexPart part) const { return keys::index(store_.id(), definition_.id(), part); }
  bool is_full() const { return read_ >= max_documents_ || bytes_ >= kMostBytes; }

  void take(Document document) {
    ++read_;
    ++state_.documents_read;
    if (!definition_.covers(document.id)) return;
    bytes_ += document.body.size();
    if (document.deleted) {
      deleted_.push_back(std::move(document.id));
    } else {
      live_.push_back(std::move(document));
    }
  }

  /// Indexes the next documents in id order. Any that change meanwhile are indexed again in the `following` phase.
  void map_documents() {
    Cursor cursor(shard_.reader(), Family::documents, keys::documents(store_.id()));
    cursor.seek({state_.resume_at, {}});
    bool more = cursor.next();
    for (; more && !is_full(); more = cursor.next()) take(shard_.winner(cursor.key(), cursor.value()));
    index_taken_documents();
    state_.resume_at = more ? cursor.key() : "";
    if (!more) state_.phase = definition_.summarised_keys() ? Phase::summarising : Phase::following;
  }

  void summarise_rows() {
    Cursor cursor(shard_.reader(), Family::indexes, rows_prefix_);
    cursor.seek({state_.resume_at, {}});
    bool more = cursor.next();
    for (; more && changes_.size() < max_documents_ * kRowsPerDocument && bytes_ < kMostBytes; more = cursor.next()) {
      changes_.push_back({std::string(cursor.key()), std::string(cursor.value())});
      bytes_ += cursor.value().size();
    }
    update_summaries();
    state_.resume_at = more ? cursor.key() : "";
    if (!more) state_.phase = Phase::following;
  }

  /// Erases the index if a reduce script fails on its rows. Rows do not follow their documents until the trees are
  /// built, so if they were kept, no edit of the offending document could repair the index.
  void summarise_rows_or_start_over() {
    try {
      summarise_rows();
    } catch (const Error& error) {
      if (error.cause() == ErrorCause::script_process_failed) erase_index(store_, definition_.id());
      throw;
    }
  }

  void follow_changes(Sequence last_sequence) {
    Cursor cursor(shard_.reader(), Family::changes, keys::changes(store_.id(), Scope()));
    cursor.seek({keys::sequence(state_.checkpoint + 1), {}});
    bool more = cursor.next();
    for (; more && !is_full(); more = cursor.next()) {
      auto document = shard_.document(cursor.value());
      if (!document) throw Error::corrupt("The changes index names a document that is missing.");
      take(std::move(*document));
    }
    const auto reached = more ? ByteReader(cursor.key()).fixed64() - 1 : last_sequence;
    take_purges(reached);
    index_taken_documents();
    update_summaries();
    state_.checkpoint = reached;
  }

  /// Treats purged documents as deleted. An id that was written again after its purge is left to that later change.
  void take_purges(Sequence through) {
    std::set<std::string> ids;
    Cursor cursor(shard_.reader(), Family::changes, keys::purges(store_.id()));
    cursor.seek({keys::sequence(state_.checkpoint + 1), keys::sequence(through + 1)});
    while (cursor.next()) {
      if (!shard_.document(cursor.value(), LargeBodies::skip)) ids.emplace(cursor.value());
    }
    deleted_.insert(deleted_.end(), ids.begin(), ids.end());
  }

  void index_taken_documents() {
    FailureRecords records(shard_, batch_, definition_.id());
    if (!live_.empty()) {
      DocumentFailures failures;
      auto rows = definition_.rows_and_failures(live_, failures);
      for (std::size_t i = 0; i < live_.size(); ++i) {
        replace_rows(live_[i].id, std::move(rows.at(i)));
        failures.contains(i) ? records.note(live_[i], failures[i]) : records.clear(live_[i].id);
      }
    }
    for (const auto& id : deleted_) {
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

  /// Records what differs between a document's stored rows and `rows`, and stores the document's new list of row keys.
  /// The list is sorted, and each key is written by `put_sized`, without the scope.
  void replace_rows(const std::string& id, std::vector<IndexRow> rows) {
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

  void add_row(std::string key, std::string value) {
    ++state_.rows;
    state_.bytes += key.size() + value.size();
    changes_.push_back({std::move(key), std::move(value)});
  }

  void replace_row(std::string key, std::optional<std::string> value) {
    const auto old_value = shard_.reader().get(Family::indexes, rows_prefix_ + key);
    if (!old_value) throw Error::corrupt("An index lacks a row that it lists for a document.");
    if (value == old_value) return;
    state_.rows -= value ? 0 : 1;
    state_.bytes += value ? value->size() - old_value->size() : -(key.size() + old_value->size());
    changes_.push_back({std::move(key), std::move(value), true});
  }

  void update_summaries() {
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
      update_summary_tree(shard_.reader(), batch_, {prefix(IndexPart::summary) + scope, *summarised},
                          definition_.reducer(), deltas, overlay);
    }
  }

  const ShardStore& store_;
  const IndexDefinition& definition_;
  const std::size_t max_documents_;
  const std::string rows_prefix_ = prefix(IndexPart::rows);
  const std::string lists_prefix_ = prefix(IndexPart::keys_of_document);
  Budget budget_ = Budget::unlimited();
  ShardReader shard_{store_, budget_, Isolation::snapshot};
  Batch batch_{store_.engine()};
  IndexState state_;
  std::size_t read_ = 0;
  std::size_t bytes_ = 0;
  std::vector<Document> live_;
  std::vector<std::string> deleted_;
  std::vector<RowChange> changes_;
};

}  // namespace

IndexState advance_index(const ShardStore& store, const IndexDefinition& definition, std::size_t max_documents,
                         std::optional<std::string>* lowest_written) {
  Step step(store, definition, max_documents);
  auto state = step.run();
  if (lowest_written != nullptr) *lowest_written = step.lowest_written();
  return state;
}

void renew_index_separators(const ShardStore& store, const IndexDefinition& definition) {
  const auto summarised = definition.summarised_keys();
  if (!summarised || definition.partitioned()) return;
  auto budget = Budget::unlimited();
  Reader reader(store.engine(), budget);
  Cursor rows(reader, Family::indexes, keys::index(store.id(), definition.id(), IndexPart::rows));
  const SummaryPlace place{keys::index(store.id(), definition.id(), IndexPart::summary), *summarised};
  renew_separators(reader, place, [&](std::string_view from) {
    rows.seek(summarised->intersect({std::string(from), {}}));
    return std::string(rows.next() ? rows.key() : "");
  });
}

void erase_index(const ShardStore& store, IndexId index) {
  erase_keys(store.engine(), Family::indexes, keys::index(store.id(), index, IndexPart::state));
  erase_keys(store.engine(), Family::indexes, keys::index(store.id(), index));
}

}  // namespace sectional
