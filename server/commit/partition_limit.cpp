#include "server/commit/partition_limit.hpp"

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "server/commit/policies.hpp"

namespace sectional {
namespace {

/// Ids, tombstones and revision trees do not count towards a partition's size. So that a member cannot grow them
/// without bound, all that a partition holds is capped at this many times the limit, plus an allowance for tiny limits.
constexpr std::uint64_t kMostActivePerLimit = 4;
constexpr std::uint64_t kActiveAllowance = 1 << 20;
/// A member who only reads writes checkpoints, but not past this part of the limit, so as to leave room for the
/// writers.
constexpr std::uint64_t kLimitPerReadersBytes = 10;

}  // namespace

Error PartitionLimit::overflow(const Edit& edit) {
  return Error(ErrorKind::forbidden, "partition_overflow",
               "Partition limit exceeded due to update on '" + excerpt(edit.id) + "'")
      .because(ErrorCause::partition_size_limit);
}

/// The partition whose limit an edit obeys, if any.
Scope PartitionLimit::partition_of(const Edit& edit) const {
  const bool is_exempt = edit.mode == EditMode::replicated && !request_.is_by_partition_member;
  return is_exempt || request_.max_partition_size == 0 ? Scope() : shard_.store().partition_of(edit.id);
}

std::uint64_t PartitionLimit::limit_of(const PartitionKey& partition) const {
  return policies_.size_limit_of(partition, request_.max_partition_size);
}

std::uint64_t PartitionLimit::size_of(const PartitionKey& partition) const {
  const auto& counters = shard_.counters_of(partition);
  return counters.external_bytes + counters.local_bytes;
}

bool PartitionLimit::has_too_much_metadata(const PartitionKey& partition) const {
  const auto active = shard_.counters_of(partition).active_bytes;
  return request_.is_by_partition_member && active > kActiveAllowance &&
         (active - kActiveAllowance) / kMostActivePerLimit >= limit_of(partition);
}

bool PartitionLimit::refuses(const Edit& edit, const RevisionMutation& mutation) const {
  const auto partition = partition_of(edit);
  if (!partition) return false;
  const bool exceeds_metadata_cap = has_too_much_metadata(*partition);
  if (!exceeds_metadata_cap && size_of(*partition) < limit_of(*partition)) return false;
  const RevisionTree::Node* ancestor = nullptr;
  std::size_t step = 1;
  for (; ancestor == nullptr && step < mutation.path.hashes.size(); ++step) {
    ancestor = shard_.recent_tree(edit.id).find(mutation.path.at(step));
  }
  const bool deletes_a_leaf =
      mutation.deleted && step == 2 && ancestor != nullptr && ancestor->leaf && !ancestor->deleted;
  if (exceeds_metadata_cap && !deletes_a_leaf) return true;
  return counted_size(mutation.deleted, mutation.body) > (ancestor != nullptr ? ancestor->size : 0);
}

bool PartitionLimit::refuses(const LocalMutation& mutation) const {
  const auto& [owner, id, record] = mutation;
  if (!owner || !record || !request_.is_by_partition_member || request_.max_partition_size == 0) return false;
  const auto before = shard_.local_size(*owner, id);
  if (record->counted_size(id) <= before) return false;
  const auto local_bytes = shard_.counters_of(*owner).local_bytes - before + record->counted_size(id);
  const auto limit = limit_of(*owner);
  return size_of(*owner) >= limit || (request_.is_by_reader && local_bytes > limit / kLimitPerReadersBytes);
}

// A batch that grows its partition may cross the limit, as a single write may, but by no more than one document.
bool PartitionLimit::refuses_batch(const std::vector<std::int64_t>& growths) const {
  const auto partition = partition_of(request_.edits.front());
  if (!partition) return false;
  if (has_too_much_metadata(*partition) && std::ranges::max(growths) >= 0) return true;
  const auto net = std::reduce(growths.begin(), growths.end());
  if (net <= 0) return false;
  const auto before_largest = static_cast<std::uint64_t>(std::max<std::int64_t>(net - std::ranges::max(growths), 0));
  return size_of(*partition) + before_largest >= limit_of(*partition);
}

}  // namespace sectional
