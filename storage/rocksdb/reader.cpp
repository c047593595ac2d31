#include "storage/engine/reader.hpp"

#include "base/error.hpp"
#include "storage/rocksdb/snapshots.hpp"
#include "storage/rocksdb/table_files.hpp"

namespace sectional {
namespace {

constexpr std::uint64_t kLookupCost = 4;

}  // namespace

void take_snapshot(Engine& engine, ReadSnapshot& snapshot) {
  if (snapshot.local) return;
  snapshot.since = Clock::now();
  snapshot.local = engine.snapshots().current();
}

Reader::Reader(Engine& engine, Budget& budget, Isolation isolation)
    : engine_(engine), budget_(budget), isolation_(budget.snapshot() != nullptr ? Isolation::snapshot : isolation) {
  if (isolation_ == Isolation::snapshot && budget.may_block()) pin_ = budget.pins().insert(budget.pins().end(), this);
}

Reader::~Reader() {
  if (pin_) budget_.pins().erase(*pin_);
}

void Reader::release() {
  for (auto* cursor : cursors_) cursor->release();
  if (snapshot_) snapshot_->close_iterators();
  snapshot_.reset();
}

void Reader::pick_snapshot() {
  if (auto* snapshot = budget_.snapshot()) {
    take_snapshot(engine_, *snapshot);
    snapshot_ = std::const_pointer_cast<Snapshot>(std::static_pointer_cast<const Snapshot>(snapshot->local));
  } else {
    snapshot_ = engine_.snapshots().current();
  }
}

rocksdb::ReadOptions Reader::options(Family family) {
  if (isolation_ == Isolation::snapshot && !snapshot_) pick_snapshot();
  rocksdb::ReadOptions options;
  if (snapshot_) options.snapshot = snapshot_->handle();
  // RocksDB opens a blob file at its first use, which may block. So a brief read of attachments stays in its cache.
  if (!budget_.may_block() && family == Family::attachments) options.read_tier = rocksdb::kBlockCacheTier;
  return options;
}

std::optional<std::string> Reader::get(Family family, std::string_view key) {
  budget_.spend(kLookupCost);
  for (auto left = uncommitted_.size(); left > 0; --left) {
    if (const auto* written = uncommitted_[left - 1]->find(family, key)) return std::optional<std::string>(*written);
  }
  std::string value;
  const auto chosen = options(family);
  const ReadScope scope(budget_);
  const auto status = engine_.db().Get(chosen, engine_.handle(family), key, &value);
  budget_.spend(scope.cost() + value.size() / 512);
  if (status.IsNotFound()) return std::nullopt;
  check_status(status);
  return value;
}

Cursor::Cursor(Reader& reader, Family family, std::string prefix)
    : reader_(reader), family_(family), prefix_(std::move(prefix)) {
  reader_.cursors_.push_back(this);
}

void Cursor::close() {
  if (!open_ || !reader_.snapshot_ || !open_->iterator->status().ok()) return open_.reset();
  reader_.snapshot_->keep_iterator(family_, !reader_.budget_.may_block(), std::move(open_));
}

Cursor::~Cursor() {
  close();
  std::erase(reader_.cursors_, this);
}

void Cursor::seek(const KeyRange& range, Direction direction) {
  place_ = range.empty() ? Place::done : Place::before;
  if (place_ == Place::done) return;
  direction_ = direction;
  lower_.assign(prefix_).append(range.begin);
  if (range.end) {
    upper_.assign(prefix_).append(*range.end);
  } else {
    upper_ = key_after_prefix(prefix_).value();
  }
}

void Cursor::open() {
  const bool brief = !reader_.budget_.may_block();
  auto options = reader_.options(family_);
  if (reader_.snapshot_) open_ = reader_.snapshot_->take_iterator(family_, brief);
  if (open_) return;
  auto opened = std::make_unique<BoundedIterator>();
  options.iterate_lower_bound = &opened->lower;
  options.iterate_upper_bound = &opened->upper;
  // While it applies range deletions, RocksDB 7.8 mistakes a failed read of a file's first block, whether damaged or
  // just not cached, for the end of that level, and the scan silently misses keys. So cursors ignore range deletions,
  // except among old revisions, the only data for which an incomplete scan does no harm.
  options.ignore_range_deletions = family_ != Family::history;
  // A long run of deleted keys is work that a network thread must not do.
  if (brief) options.max_skippable_internal_keys = 1000;
  // `NewIterator` may already read the index blocks of level 0.
  const ReadScope scope(reader_.budget_);
  opened->iterator.reset(reader_.engine_.db().NewIterator(options, reader_.engine_.handle(family_)));
  open_ = std::move(opened);
}

void Cursor::position() {
  reader_.budget_.spend(kLookupCost);
  open_->lower = lower_;
  open_->upper = upper_;
  if (direction_ == Direction::ascending) {
    open_->iterator->Seek(lower_);
  } else {
    open_->iterator->SeekToLast();
  }
}

bool Cursor::next() {
  if (place_ == Place::done) return false;
  if (!open_) open();
  const ReadScope scope(reader_.budget_);
  if (place_ == Place::before) {
    position();
  } else if (direction_ == Direction::ascending) {
    open_->iterator->Next();
  } else {
    open_->iterator->Prev();
  }
  reader_.budget_.spend(scope.cost());
  auto& iterator = *open_->iterator;
  if (!iterator.Valid()) {
    if (std::string key; iterator.status().IsIncomplete() && family_ != Family::attachments &&
                         iterator.GetProperty("rocksdb.iterator.internal-key", &key).ok()) {
      reader_.engine_.report_erased_run(family_, std::move(key));
    }
    check_status(iterator.status());
    place_ = Place::done;
    return false;
  }
  place_ = Place::on_row;
  key_ = iterator.key().ToStringView().substr(prefix_.size());
  if (reader_.pin_) key_ = kept_key_.assign(key_);
  stored_value_ = iterator.value().ToStringView();
  has_value_ = false;
  reader_.budget_.spend_bytes(stored_value_.size());
  return true;
}

std::string_view Cursor::value() const {
  if (!reader_.pin_) return stored_value_;
  if (!std::exchange(has_value_, true)) kept_value_ = stored_value_;
  return kept_value_;
}

void Cursor::release() {
  if (place_ == Place::on_row) {
    value();
    if (direction_ == Direction::ascending) {
      lower_ = key_after(prefix_ + kept_key_);
    } else {
      upper_ = prefix_ + kept_key_;
    }
    place_ = lower_ < upper_ ? Place::before : Place::done;
  }
  open_.reset();
}

}  // namespace sectional
