#pragma once

#include <list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/budget.hpp"
#include "base/key_range.hpp"
#include "storage/engine/engine.hpp"

namespace rocksdb {
struct ReadOptions;
}  // namespace rocksdb

namespace sectional {

class Cursor;
class Snapshot;
struct BoundedIterator;

enum class Isolation {
  /// Each read sees what has committed by then.
  latest,
  /// All reads see one snapshot, until the reader's pin is released. The next read then takes a new snapshot, unless
  /// the budget has a `ReadSnapshot`.
  snapshot,
};

/// Takes the local snapshot of `snapshot` now, unless it has been taken already.
void take_snapshot(Engine& engine, ReadSnapshot& snapshot);

/// Reads the store and charges a budget, which must outlive the reader. With a budget that may not block, it reads only
/// what RocksDB or the kernel has in memory, and throws `WouldBlock` for anything else. If the budget has a
/// `ReadSnapshot`, all reads see that snapshot, whatever the isolation. One thread uses a reader at a time.
class Reader final : Pin {
 public:
  Reader(Engine& engine, Budget& budget, Isolation isolation = Isolation::latest);
  ~Reader();
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  std::optional<std::string> get(Family family, std::string_view key);
  /// Makes `get` see these batches, the oldest first, as if they had committed. Cursors do not see them.
  void read_through(std::span<const Batch* const> batches) { uncommitted_ = batches; }

  Isolation isolation() const { return isolation_; }
  Engine& engine() const { return engine_; }
  Budget& budget() const { return budget_; }

 private:
  friend class Cursor;

  void release() override;
  void pick_snapshot();
  rocksdb::ReadOptions options(Family family);

  Engine& engine_;
  Budget& budget_;
  Isolation isolation_;
  std::shared_ptr<Snapshot> snapshot_;
  std::optional<std::list<Pin*>::iterator> pin_;
  std::vector<Cursor*> cursors_;
  std::span<const Batch* const> uncommitted_;
};

/// Walks ranges of the keys that share a prefix. Ranges and keys are given without the prefix.
/// It must not outlive its reader, and has no rows before the first `seek`.
class Cursor {
 public:
  Cursor(Reader& reader, Family family, std::string prefix);
  ~Cursor();
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;

  /// Starts over, before the first row of `range`.
  void seek(const KeyRange& range, Direction direction = Direction::ascending);
  /// Moves to the next row; false at the end.
  bool next();
  /// The current row. Both views are valid until the cursor moves.
  std::string_view key() const { return key_; }
  std::string_view value() const;

 private:
  friend class Reader;
  enum class Place { before, on_row, done };

  void release();
  void open();
  void position();
  void close();

  Reader& reader_;
  Family family_;
  std::string prefix_;
  std::string lower_;
  std::string upper_;
  Direction direction_ = Direction::ascending;
  Place place_ = Place::done;
  std::unique_ptr<BoundedIterator> open_;
  std::string_view key_;
  std::string_view stored_value_;
  // If the reader's snapshot may be released, which closes the iterator, `key` and `value` return these copies.
  std::string kept_key_;
  mutable std::string kept_value_;
  mutable bool has_value_ = false;
};

}  // namespace sectional
