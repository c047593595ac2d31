#pragma once

#include <deque>
#include <future>

#include "cli/common/remote.hpp"
#include "storage/shard/mutation.hpp"

namespace sectional {

/// Sends mutations to a database's `_restore`, in requests of a few megabytes. Requests that have only revisions go
/// side by side. Any other waits for those before it, and holds up those after it, since a revision needs its
/// attachments.
class FrameSender {
 public:
  explicit FrameSender(DatabaseOptions database) : database_(std::move(database)) {}

  void add(const Mutation& mutation);
  /// Returns once all has been stored.
  void finish();

 private:
  void send();
  /// Waits until no more than this many requests are in flight.
  void await(std::size_t most);

  const DatabaseOptions database_;
  std::string frames_;
  bool has_only_revisions_ = true;
  std::vector<std::unique_ptr<Remote>> idle_;
  /// Each gives its connection back.
  std::deque<std::future<std::unique_ptr<Remote>>> in_flight_;
};

}  // namespace sectional
