#include "query/view/shard_rows.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "base/bytes.hpp"
#include "base/json/json_writer.hpp"
#include "query/index/document_counts.hpp"
#include "query/index/first_live_id.hpp"
#include "query/index/stored_index.hpp"
#include "query/index/view_row.hpp"
#include "query/view/range_walk.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

/// Batching fewer look-ups than this gains nothing.
constexpr std::uint64_t kLeastPageRows = 4;
constexpr std::uint64_t kMostPageRows = 32;
constexpr std::size_t kRowBytes = 512;

/// A document with more rows than this has its first one remembered, so that its rows are not listed for each of them.
constexpr std::size_t kMostRelistedRows = 64;
constexpr std::size_t kMostRememberedDocuments = 16'384;

KeyRange ids_of(const Scope& scope) {
  return scope ? KeyRange::with_prefix(scope->id_prefix()) : KeyRange::all();
}

class NoRows final : public RowStream {
 public:
  const Row* next() override { return nullptr; }
  std::optional<Document> document() override { return std::nullopt; }
};

class DocumentRows final : public RowStream {
 public:
  DocumentRows(std::shared_ptr<const ShardStore> store, const std::shared_ptr<const RowsRequest>& request,
               Budget& budget)
      : store_(std::move(store)),
        shard_(*store_, budget, Isolation::snapshot),
        cursor_(shard_.reader(), Family::documents, keys::documents(store_->id())),
        scope_(request->scope),
        ids_(ids_of(scope_)),
        walk_(request, ids_) {
    const auto& scan = request->scan;
    const bool starts_at_first = scan.direction == Direction::ascending && !request->only_counts &&
                                 !scan.ranges.empty() && scan.ranges.front().begin <= ids_.begin;
    if (starts_at_first) walk_.skip_to(id_before_live_documents(shard_, scope_, counters()));
    walk_.start_late(cursor_, *this);
  }

  const Row* next() override {
    if (!walk_.next(cursor_)) return nullptr;
    row_ = {walk_.range(), cursor_.key(), cursor_.key()};
    return &row_;
  }

  std::optional<Document> document() override {
    return shard_.winner(cursor_.key(), cursor_.value(), walk_.scan().large_bodies);
  }
  std::optional<std::string_view> body() override { return inline_body(cursor_.value()); }

  std::uint64_t count(const KeyRange& range) {
    store_->note_counted();
    return count_documents(shard_, scope_, counters(), range.intersect(ids_));
  }
  std::uint64_t offset(const KeyRange& lead_in) { return count(lead_in); }
  std::uint64_t rows_before(const std::string& id) {
    store_->note_counted();
    return count_documents(shard_, {"", id});
  }
  std::string key_near(std::uint64_t rank) { return id_near(shard_, rank); }

 private:
  const Counters& counters() { return counters_ ? *counters_ : counters_.emplace(shard_.counters(scope_)); }

  std::shared_ptr<const ShardStore> store_;
  ShardReader shard_;
  Cursor cursor_;
  Scope scope_;
  KeyRange ids_;
  RangeWalk walk_;
  Row row_;
  std::optional<Counters> counters_;
};

class LocalRows final : public RowStream {
 public:
  LocalRows(std::shared_ptr<const ShardStore> store, const std::shared_ptr<const RowsRequest>& request, Budget& budget)
      : store_(std::move(store)),
        reader_(store_->engine(), budget, Isolation::snapshot),
        cursor_(reader_, Family::documents, keys::local_documents(store_->id(), request->scope)),
        walk_(request, KeyRange::all()) {}

  const Row* next() override {
    if (!walk_.next(cursor_)) return nullptr;
    row_ = {walk_.range(), cursor_.key(), cursor_.key()};
    return &row_;
  }

  std::optional<Document> document() override { return LocalRecord::decode(cursor_.value()).as_document(row_.id); }

 private:
  std::shared_ptr<const ShardStore> store_;
  Reader reader_;
  Cursor cursor_;
  RangeWalk walk_;
  Row row_;
};

class PurgeRows final : public RowStream {
 public:
  PurgeRows(std::shared_ptr<const ShardStore> store, const std::shared_ptr<const RowsRequest>& request, Budget& budget)
      : store_(std::move(store)),
        reader_(store_->engine(), budget, Isolation::snapshot),
        cursor_(reader_, Family::documents, keys::purge_records(store_->id())),
        walk_(request, KeyRange::all()) {}

  const Row* next() override {
    if (!walk_.next(cursor_)) return nullptr;
    revision_ = json_string(cursor_.value());
    row_ = {walk_.range(), cursor_.key(), keys::split_purge_record(cursor_.key()).first, {}, JsonView(revision_)};
    return &row_;
  }

  std::optional<Document> document() override { return std::nullopt; }

 private:
  std::shared_ptr<const ShardStore> store_;
  Reader reader_;
  Cursor cursor_;
  RangeWalk walk_;
  std::string revision_;
  Row row_;
};

class ConflictedRows final : public RowStream {
 public:
  ConflictedRows(std::shared_ptr<const ShardStore> store, const std::shared_ptr<const RowsRequest>& request,
                 Budget& budget)
      : store_(std::move(store)),
        shard_(*store_, budget, Isolation::snapshot),
        cursor_(shard_.reader(), Family::changes, keys::conflicted(store_->id())),
        walk_(request, ids_of(request->scope)) {}

  const Row* next() override {
    if (!walk_.next(cursor_)) return nullptr;
    row_ = {walk_.range(), cursor_.key(), cursor_.key()};
    return &row_;
  }

  std::optional<Document> document() override { return shard_.document(row_.id); }
  std::uint64_t total(const Scope& scope) { return shard_.counters(scope).conflicted; }

 private:
  std::shared_ptr<const ShardStore> store_;
  ShardReader shard_;
  Cursor cursor_;
  RangeWalk walk_;
  Row row_;
};

class IndexRows final : public RowStream {
 public:
  IndexRows(std::shared_ptr<const ShardStore> store, const std::shared_ptr<const RowsRequest>& request, Budget& budget)
      : index_(std::move(store), request->scan.index, request->scope, request->min_sequence, budget),
        cursor_(index_.cursor()),
        walk_(request, KeyRange::all()) {
    walk_.start_late(*cursor_, *this);
  }

  const Row* next() override {
    do {
      if (!std::exchange(is_on_next_row_, false) && !walk_.next(*cursor_)) return nullptr;
      const auto stored = ViewRow::decode(cursor_->value());
      row_ = {walk_.range(), cursor_->key(), stored.id, stored.key, stored.value};
    } while (!walk_.scan().distinct_within.empty() && !is_first_of_document());
    return &row_;
  }

  std::optional<Document> document() override { return index_.document(row_.id); }

  std::uint64_t count(const KeyRange& range) { return index_.count(range); }
  std::uint64_t rows_before(const std::string& key) { return count({"", key}); }
  std::string key_near(std::uint64_t rank) { return index_.key_near(rank); }

  /// Counts the rows before the scan's first range. Where it can, the scan's own cursor starts early and counts the
  /// last few of them, which saves each shard a seek.
  std::uint64_t offset(KeyRange lead_in) {
    const auto& first = walk_.scan().ranges.front();
    const bool leads_up_to_rows = !first.empty() && !lead_in.empty() && lead_in.end == first.begin;
    if (walk_.scan().direction != Direction::ascending || !leads_up_to_rows) return index_.count(lead_in);
    const auto counted = index_.count_except_tail(lead_in);
    const auto [passed, is_on_row] = walk_.start_early(*cursor_, std::move(*lead_in.end));
    is_on_next_row_ = is_on_row;
    return counted + passed;
  }

  StoredIndex& index() { return index_; }

 private:
  bool is_first_of_document() {
    if (const auto known = first_rows_.find(row_.id); known != first_rows_.end()) return known->second == row_.position;
    const auto& ranges = walk_.scan().distinct_within;
    const auto is_scanned = [&](const std::string& key) {
      const auto after = std::ranges::upper_bound(ranges, key, {}, &KeyRange::begin);
      return after != ranges.begin() && std::prev(after)->contains(key);
    };
    auto keys = index_.keys_of_document(row_.id);
    if (walk_.scan().direction == Direction::descending) std::ranges::reverse(keys);
    const auto first = std::ranges::find_if(keys, is_scanned);
    if (first == keys.end()) throw Error::corrupt("An index has a row that it does not list for its document.");
    if (first_rows_.size() == kMostRememberedDocuments) first_rows_.clear();
    if (keys.size() > kMostRelistedRows) first_rows_.emplace(row_.id, *first);
    return *first == row_.position;
  }

  /// The keys of some documents' first rows, by id.
  std::map<std::string, std::string, std::less<>> first_rows_;
  StoredIndex index_;
  std::unique_ptr<IndexCursor> cursor_;
  RangeWalk walk_;
  bool is_on_next_row_ = false;
  Row row_;
};

/// Wraps `rows`, which are read from `index`, to prefetch their documents. It buffers a page of rows and fetches the
/// page's documents together. Prefetching stops once the caller passes a row without asking for its document.
class ReadAhead final : public RowStream {
 public:
  ReadAhead(std::unique_ptr<RowStream> rows, StoredIndex& index, std::uint64_t page_rows)
      : rows_(std::move(rows)), index_(index), page_rows_(page_rows) {
    page_.reserve(page_rows);
    text_.reserve(page_rows * kRowBytes);
  }

  const Row* next() override {
    is_wasteful_ = is_wasteful_ || std::exchange(awaits_document_, true);
    if (++at_ >= page_.size()) turn_page();
    return page_.empty() ? nullptr : &page_[at_];
  }

  std::optional<Document> document() override {
    awaits_document_ = false;
    if (documents_.empty() && !is_wasteful_) {
      std::array<std::string_view, kMostPageRows> ids;
      std::ranges::transform(page_, ids.begin(), &Row::id);
      documents_ = index_.prefetch_documents(std::span(ids).first(page_.size()));
    }
    if (documents_.empty() || !documents_[at_]) return index_.document(page_[at_].id);
    return std::exchange(documents_[at_], std::nullopt);
  }

 private:
  void turn_page() {
    at_ = 0;
    page_.clear();
    text_.clear();
    documents_.clear();
    while (const auto* row = rows_->next()) {
      const auto bytes = row->position.size() + row->id.size() + row->key.text().size() + row->value.text().size();
      // A page's last row need not be copied: it stays valid until `rows_` advances.
      if (is_wasteful_ || page_.size() + 1 == page_rows_ || text_.size() + bytes > text_.capacity()) {
        return page_.push_back(*row);
      }
      page_.push_back({row->range, keep(row->position), keep(row->id), JsonView(keep(row->key.text())),
                       JsonView(keep(row->value.text()))});
    }
  }

  std::string_view keep(std::string_view part) {
    return std::string_view(text_.append(part)).substr(text_.size() - part.size());
  }

  const std::unique_ptr<RowStream> rows_;
  StoredIndex& index_;
  const std::uint64_t page_rows_;
  std::vector<Row> page_;
  /// Holds the bytes that the page's rows point into, and so must never grow past its capacity.
  std::string text_;
  std::vector<std::optional<Document>> documents_;
  std::size_t at_ = 0;
  bool awaits_document_ = false;
  bool is_wasteful_ = false;
};

class ChangeRows final : public RowStream {
 public:
  ChangeRows(std::shared_ptr<const ShardStore> store, const ChangesRequest& request, Budget& budget)
      : store_(std::move(store)),
        shard_(*store_, budget, Isolation::snapshot),
        cursor_(shard_.reader(), Family::changes, keys::changes(store_->id(), request.scope)),
        hashes_(request.hashes),
        with_bodies_(request.with_bodies) {
    if (hashes_ && request.scope && !hashes_->contains(routing_hash(request.scope->text()))) return;
    if (!request.scope && request.after >= store_->last_sequence()) return;
    cursor_.seek({keys::sequence(request.after + 1), keys::sequence(request.through + 1)}, request.direction);
  }

  const Row* next() override {
    while (cursor_.next()) {
      row_ = {0, cursor_.key(), ChangeEntry::id(cursor_.value())};
      if (!hashes_ || hashes_->contains(routing_hash(routing_key(row_.id, store_->partitioned())))) return &row_;
    }
    return nullptr;
  }

  std::optional<Document> document() override {
    if (with_bodies_) return shard_.document(row_.id);
    auto listed = ChangeEntry::document(cursor_.value());
    if (!listed) return shard_.document(row_.id, LargeBodies::skip);
    listed->sequence = ByteReader(row_.position).fixed64();
    return listed;
  }

 private:
  std::shared_ptr<const ShardStore> store_;
  ShardReader shard_;
  Cursor cursor_;
  const std::optional<HashRange> hashes_;
  const bool with_bodies_;
  Row row_;
};

template <class Rows>
RowsReply counted(std::unique_ptr<Rows> rows, const RowsRequest& request) {
  RowsReply reply;
  if (request.only_counts) {
    for (const auto& range : request.scan.ranges) reply.total += rows->count(range);
    reply.rows = std::make_unique<NoRows>();
    return reply;
  }
  if (const auto& within = request.count_within) {
    const auto& scan = request.scan;
    reply.total = rows->count(*within);
    if (!scan.ranges.empty() && reply.total > 0) {
      reply.offset = rows->offset(within->intersect(scan.ranges.front().lead_in(scan.direction)));
    }
  }
  reply.rows = std::move(rows);
  return reply;
}

}  // namespace

RowsReply read_rows(const std::shared_ptr<const ShardStore>& store, const std::shared_ptr<const RowsRequest>& request,
                    Budget& budget) {
  if (request->local) return {std::make_unique<LocalRows>(store, request, budget)};
  if (request->purged) return {std::make_unique<PurgeRows>(store, request, budget)};
  if (request->conflicted) {
    auto rows = std::make_unique<ConflictedRows>(store, request, budget);
    const auto total = rows->total(request->scope);
    return {std::move(rows), total};
  }
  if (!request->scan.index) return counted(std::make_unique<DocumentRows>(store, request, budget), *request);
  auto rows = std::make_unique<IndexRows>(store, request, budget);
  if (request->only_counts) return counted(std::move(rows), *request);
  auto& index = rows->index();
  auto reply = counted(std::move(rows), *request);
  reply.stale_at = index.stale_at();
  if (const auto page_rows = std::min(request->scan.documents_wanted, kMostPageRows); page_rows >= kLeastPageRows) {
    reply.rows = std::make_unique<ReadAhead>(std::move(reply.rows), index, page_rows);
  }
  return reply;
}

std::unique_ptr<RowStream> read_changes(const std::shared_ptr<const ShardStore>& store, const ChangesRequest& request,
                                        Budget& budget) {
  return std::make_unique<ChangeRows>(store, request, budget);
}

}  // namespace sectional
