#pragma once

#include "server/shard/write_request.hpp"
#include "storage/shard/shard_writer.hpp"

namespace sectional {

struct Policies;

/// The size limit of partitions and their quotas of bytes, as they apply to the edits of one request.
///
/// A partition is full once its bodies, attachments and local documents reach the limit. A write that would grow a full
/// partition is refused, so the last one that is accepted may cross the limit. Replicated edits and local documents are
/// exempt, unless a partition's member writes them.
class PartitionLimit {
 public:
  PartitionLimit(ShardWriter& shard, const WriteRequest& request, const Policies& policies)
      : shard_(shard), request_(request), policies_(policies) {}

  bool refuses(const Edit& edit, const RevisionMutation& mutation) const;
  bool refuses(const LocalMutation& mutation) const;
  /// Whether an atomic batch is refused. `growths` has the bytes by which each edit grows its document.
  bool refuses_batch(const std::vector<std::int64_t>& growths) const;

  static Error overflow(const Edit& edit);

 private:
  Scope partition_of(const Edit& edit) const;
  std::uint64_t limit_of(const PartitionKey& partition) const;
  std::uint64_t size_of(const PartitionKey& partition) const;
  bool has_too_much_metadata(const PartitionKey& partition) const;

  ShardWriter& shard_;
  const WriteRequest& request_;
  const Policies& policies_;
};

}  // namespace sectional
