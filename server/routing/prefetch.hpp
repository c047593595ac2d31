#pragma once

#include "server/routing/routing.hpp"

namespace sectional::cluster {

/// The most rows or groups of a read that counts as short.
inline constexpr std::uint64_t kMostShortItems = 200;

/// Lets a query that needs one short read of several nodes wait for them without a thread. The query runs twice on its
/// network thread: the first run only says what it wants, and the second gets the answers.
class Prefetch {
 public:
  /// With `may_guess`, a scan may fetch only the rows that the query is likely to take.
  Prefetch(std::shared_ptr<SharedDatabase> database, bool may_guess)
      : database_(std::move(database)), may_guess_(may_guess) {}

  /// Thrown by a scan whose guess was wrong. The query starts again with a prefetch that may not guess.
  struct WrongGuess {};
  struct Guess {
    /// The partition that has all those rows, if any.
    Scope partition;
    /// Whether they are spread evenly over the shards.
    bool is_spread = false;
  };
  /// What `make` guesses, or no guess. Both runs of the query get the same.
  template <class Make>
  const Guess& guess(Make make) {
    if (std::exchange(may_guess_, false)) guess_ = make();
    return guess_;
  }

  /// Whether the run so far has asked for something that is yet to be fetched. Its result is then to be thrown away.
  bool is_wanted() const { return operation_ && !is_fetched_; }
  /// Call it once `is_wanted`. It does not block. `done` runs on any thread, and the prefetch must live until then.
  void fetch(Deadline deadline, std::function<void()> done);

  /// The answers, if the operation has been fetched. The first call gets none. Throws `IndexBehind`, or
  /// `WouldBlock` for any other failure and any further read.
  template <class Operation>
  std::vector<NodeAnswer> answers_to(std::vector<NodeShards> parts, Operation operation) {
    const Identity identity{operation.scan.index, operation.scan.origin.has_value(),
                            std::is_same_v<Operation, read::Groups>};
    if (operation_) return take_answers(parts, identity);
    if (parts.empty()) return {};
    identity_ = identity;
    operation_ = std::make_shared<const read::Any>(std::move(operation));
    parts_ = std::move(parts);
    return {};
  }

 private:
  /// What may differ between two runs of a query, if its design document or the roster has changed.
  using Identity = std::tuple<std::optional<IndexId>, bool, bool>;

  std::vector<NodeAnswer> take_answers(const std::vector<NodeShards>& parts, const Identity& identity);

  const std::shared_ptr<SharedDatabase> database_;
  bool may_guess_;
  Guess guess_;
  Identity identity_;
  std::shared_ptr<const read::Any> operation_;
  std::vector<NodeShards> parts_;
  bool is_fetched_ = false;
  std::vector<Reply> replies_;
  std::atomic<std::size_t> missing_ = 0;
};

}  // namespace sectional::cluster
