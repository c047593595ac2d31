#include "query/index/index_step.hpp"

#include <set>

#include "base/bytes.hpp"
#include "query/index/index_writer.hpp"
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

class Step {
 public:
  Step(const ShardStore& store, const IndexDefinition& definition, std::size_t max_documents)
      : store_(store), definition_(definition), max_documents_(max_documents) {}

  StepResult run() {
    const auto start = Clock::now();
    const auto last_sequence = shard_.counters(Scope()).last_sequence;
    const auto stored = IndexState::read(shard_, definition_.id());
    // A crash may have cut short the erasing of an equal index.
    if (!stored) erase_index(store_, definition_.id());
    state_ = stored.value_or(IndexState{Phase::mapping, last_sequence});
    if (state_.has_reached(last_sequence)) return {state_};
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
    return {state_, writer_.lowest_written()};
  }

 private:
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
    Cursor cursor(shard_.reader(), Family::indexes, keys::index(store_.id(), definition_.id(), IndexPart::rows));
    cursor.seek({state_.resume_at, {}});
    bool more = cursor.next();
    for (; more && read_ < max_documents_ * kRowsPerDocument && bytes_ < kMostBytes; more = cursor.next()) {
      writer_.note_stored_row(cursor.key(), cursor.value());
      ++read_;
      bytes_ += cursor.value().size();
    }
    writer_.update_summaries();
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
      auto document = shard_.document(ChangeEntry::id(cursor.value()));
      if (!document) throw Error::corrupt("The changes index names a document that is missing.");
      take(std::move(*document));
    }
    const auto reached = more ? ByteReader(cursor.key()).fixed64() - 1 : last_sequence;
    take_purges(reached);
    index_taken_documents();
    writer_.update_summaries();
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
    DocumentFailures failures;
    auto rows = live_.empty() ? std::vector<std::vector<IndexRow>>() : definition_.rows_and_failures(live_, failures);
    writer_.replace_documents(live_, std::move(rows), failures, deleted_);
  }

  const ShardStore& store_;
  const IndexDefinition& definition_;
  const std::size_t max_documents_;
  Budget budget_ = Budget::unlimited();
  ShardReader shard_{store_, budget_, Isolation::snapshot};
  Batch batch_{store_.engine()};
  IndexState state_;
  IndexWriter writer_{store_, shard_, batch_, definition_, state_};
  std::size_t read_ = 0;
  std::size_t bytes_ = 0;
  std::vector<Document> live_;
  std::vector<std::string> deleted_;
};

}  // namespace

StepResult advance_index(const ShardStore& store, const IndexDefinition& definition, std::size_t max_documents) {
  return Step(store, definition, max_documents).run();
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
