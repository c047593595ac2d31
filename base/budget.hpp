#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <list>
#include <memory>

namespace sectional {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;

/// Set, on any thread, when some work should stop.
using CancelFlag = std::shared_ptr<std::atomic<bool>>;

/// Thrown by work that was tried on a network thread and turned out to need the disk, a child process or too much CPU
/// time. The caller starts the same work again on a thread that may block. It is not a `std::exception`, so that no
/// error handler swallows it.
struct WouldBlock {};

/// A read's hold on old data: its iterators and its snapshot. After `release`, the read carries on from where it was,
/// with newer data unless its budget has a `ReadSnapshot`.
class Pin {
 public:
  virtual void release() = 0;

 protected:
  ~Pin() = default;
};

/// Slows long work down for the sake of other work.
class Pacer {
 public:
  /// Called about ten times in a millisecond of work, on the thread that does it. It may sleep briefly.
  virtual void pace() = 0;

 protected:
  ~Pacer() = default;
};

/// One state of the store that several reads share. The first of those reads takes the snapshot.
struct ReadSnapshot {
  /// The snapshot of this node's store. Null until it is taken.
  std::shared_ptr<const void> local;
  /// A time shortly before the local snapshot was taken.
  Clock::time_point since;
  /// The read sessions that hold this snapshot on other nodes.
  std::shared_ptr<void> remote;
  /// Whether the reads must all see this very snapshot, so that continuing on a newer one would be wrong.
  bool is_needed = false;
};

/// How much a piece of read-only work may still do. Every loop whose length depends on data calls `spend`, which is
/// how a timeout stops the work. One thread uses a budget at a time.
class Budget {
 public:
  /// A budget for a thread that may block.
  static Budget until(Deadline deadline) { return {deadline, true}; }
  /// A budget for a network thread: cached data only, and a fraction of a millisecond of work.
  static Budget brief(Deadline deadline) { return {deadline, false}; }
  static Budget unlimited() { return until(Deadline::max()); }

  /// Accounts for work, in units of about a microsecond. Throws a `timeout` error or `WouldBlock`.
  void spend(std::uint64_t units = 1) {
    spent_ += units;
    if (spent_ >= next_check_) check();
  }
  /// Accounts for copying or scanning text.
  void spend_bytes(std::uint64_t bytes) { spend(1 + bytes / 512); }

  /// Checks the limits at once. `spend` checks them only every so many units.
  void check();

  /// Call before anything that waits. Throws `WouldBlock` on a network thread.
  void require_blocking() const {
    if (!may_block_) throw WouldBlock{};
  }

  bool may_block() const { return may_block_; }
  Deadline deadline() const { return deadline_; }
  void set_deadline(Deadline deadline) { deadline_ = deadline; }
  /// Makes `spend` throw once the flag is set. The flag must outlive the budget.
  void cancel_on(const std::atomic<bool>& flag) { cancelled_ = &flag; }
  /// The same for an admin's stopping of a query, which has an error of its own.
  void stop_on(const std::atomic<bool>& flag) { stopped_ = &flag; }
  /// Makes `spend` also throw once `asker`, for whose work this is a step, is cancelled or stopped. Null undoes that.
  void cancel_with(const Budget* asker) { asker_ = asker; }

  /// Has work that may block tell the pacer of its progress. The pacer must outlive the budget.
  void pace_with(Pacer& pacer) { pacer_ = &pacer; }

  /// The pins that this work's readers hold. Each pin adds and removes itself.
  std::list<Pin*>& pins() { return pins_; }
  /// Makes all reads on this budget share `snapshot`. With null, each reader chooses its own isolation.
  void read_at(ReadSnapshot* snapshot) { snapshot_ = snapshot; }
  ReadSnapshot* snapshot() const { return snapshot_; }

 private:
  Budget(Deadline deadline, bool may_block) : deadline_(deadline), may_block_(may_block) {}
  void check_flags() const;

  static constexpr std::uint64_t kUnitsBetweenChecks = 128;
  static constexpr std::uint64_t kBriefUnits = 1024;

  Deadline deadline_;
  bool may_block_;
  Pacer* pacer_ = nullptr;
  const std::atomic<bool>* cancelled_ = nullptr;
  const std::atomic<bool>* stopped_ = nullptr;
  const Budget* asker_ = nullptr;
  std::list<Pin*> pins_;
  ReadSnapshot* snapshot_ = nullptr;
  std::uint64_t spent_ = 0;
  std::uint64_t next_check_ = kUnitsBetweenChecks;
};

}  // namespace sectional
