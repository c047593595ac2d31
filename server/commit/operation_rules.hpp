#pragma once

#include "server/commit/draft.hpp"
#include "server/shard/write_request.hpp"

namespace sectional {

/// What an operation comes to, given its document.
struct OperationPlan {
  /// The operation's result if it has no edit.
  EditResult result;
  /// The live leaf that it reads or changes.
  std::optional<Document> subject;
  /// An ordinary edit, which is still to be checked as any other.
  std::optional<Edit> edit;
  /// The other live leaves of a document that is deleted as a whole.
  std::vector<Revision> conflicts;
};

/// Plans the operations of one request. They run on the shard's worker, so it bounds their work together.
class OperationPlanner {
 public:
  explicit OperationPlanner(const WriteRequest& request) : request_(request) {}

  OperationPlan plan(ShardWriter& shard, Draft& draft, const Edit& edit);

 private:
  std::optional<Error> limit_error();
  /// The result for a document that the request's mark shows to have been changed, or may have been.
  std::optional<EditResult> earlier_result(ShardWriter& shard, const Edit& edit) const;
  /// Fills in the plan's edit, given its subject. Throws the error that refuses the operation.
  void make_edit(const update::Operation& operation, const Edit& edit, OperationPlan& plan);

  const WriteRequest& request_;
  /// The bytes of the bodies that have been read and made.
  std::uint64_t bytes_ = 0;
  std::optional<Clock::time_point> started_;
};

}  // namespace sectional
