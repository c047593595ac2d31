#pragma once

#include "server/commit/draft.hpp"
#include "server/commit/operation_rules.hpp"
#include "server/commit/policies.hpp"

namespace sectional {

/// What becomes of one edit.
struct Verdict {
  EditResult result;
  /// What to apply, if anything. Its sequence is still to be drawn.
  std::optional<Mutation> mutation;
  /// The deletions of the other live leaves, which go before it.
  std::vector<RevisionMutation> of_conflicts;
  /// What the answer is to show of the document. Its `place` is still to be set.
  std::optional<EditedVersion> version;

  bool is_refusal() const { return std::holds_alternative<Error>(result); }
  RevisionMutation* revision() { return mutation ? std::get_if<RevisionMutation>(&*mutation) : nullptr; }
};

/// The rules for one edit by itself: all but the size limit of partitions and unique keys.
class EditRules {
 public:
  EditRules(ShardWriter& shard, const WriteRequest& request, const Policies& policies)
      : shard_(shard), request_(request), policies_(policies) {}

  /// Checks an edit against the documents as `draft` has them. Of the server's own, it takes only those of local
  /// documents.
  Verdict check(Draft& draft, const Edit& edit);
  /// Why the edit's partition takes no writes, if it does not.
  std::optional<Error> access_error(const Edit& edit) const;

 private:
  Verdict check_local(const Edit& edit) const;
  Verdict check_operation(Draft& draft, const Edit& edit);
  /// `has_own_attachments` is false for a body whose attachments are known to be those of its parent.
  Verdict check_revision(const RevisionTree& tree, const Edit& edit, bool has_own_attachments) const;
  void salt(const RevisionTree& tree, const Edit& edit, std::string& hash) const;

  ShardWriter& shard_;
  const WriteRequest& request_;
  const Policies& policies_;
  OperationPlanner operations_{request_};
};

}  // namespace sectional
