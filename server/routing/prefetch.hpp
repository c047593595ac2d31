#pragma once

#include "server/routing/routing.hpp"

namespace sectional::cluster {

/// Thrown by a query on a brief budget whose `Prefetch` now knows what to ask for. Like `WouldBlock`, it is not a
/// `std::exception`.
struct AwaitsPeers {};

/// Lets a query that needs one short read of several nodes wait for them without a thread. The query runs twice on its
/// network thread: the first run only says what it wants, and the second gets the answers.
class Prefetch {
 public:
  explicit Prefetch(std::shared_ptr<SharedDatabase> database) : database_(std::move(database)) {}

  /// Call it after `AwaitsPeers`. It does not block. `done` runs on any thread, and the prefetch must live until then.
  void fetch(Deadline deadline, std::function<void()> done);

  /// The answers, if the operation has been fetched. The first call throws `AwaitsPeers`. Throws `IndexBehind`, or
  /// `WouldBlock` for any other failure and any further read.
  template <class Operation>
  std::vector<NodeAnswer> answers_to(const ShardSelection& selection, Operation operation) {
    const Identity identity{operation.scan.index, operation.scan.origin.has_value(),
                            std::is_same_v<Operation, read::Groups>};
    if (operation_) return take_answers(identity);
    identity_ = identity;
    operation_ = std::make_shared<const read::Any>(std::move(operation));
    parts_ = parts_of(*database_, selection);
    throw AwaitsPeers{};
  }

 private:
  /// What may differ between two runs of a query, if its design document or the roster has changed.
  using Identity = std::tuple<std::optional<IndexId>, bool, bool>;

  std::vector<NodeAnswer> take_answers(const Identity& identity);

  const std::shared_ptr<SharedDatabase> database_;
  Identity identity_;
  std::shared_ptr<const read::Any> operation_;
  std::vector<NodeShards> parts_;
  std::vector<Reply> replies_;
  std::atomic<std::size_t> missing_ = 0;
};

}  // namespace sectional::cluster
