#include "server/replica/kept_answers.hpp"

#include "server/peers/envelope.hpp"

namespace sectional::cluster {
namespace {

WriteAnswer repeat_of(const KeptAnswer& kept, const WriteRequest& request) {
  if (kept.request == request.idempotency->request) {
    try {
      auto answer = decode_answer(kept.answer);
      answer.is_repeat = true;
      if (answer.fits(request)) return answer;
    } catch (const Error& error) {
      return WriteAnswer::of_failure(count_results(request), Error::corrupt(error.reason()));
    }
  }
  const Error reused(ErrorKind::unprocessable, "idempotency_key_reused",
                     "This Idempotency-Key was used for another request in the last 24 hours.");
  return WriteAnswer::of_failure(count_results(request), reused);
}

/// A partition's members may keep as many bytes of answers there as of documents.
bool has_room_for_answer(ShardWriter& shard, const WriteRequest& request, const Policies& policies) {
  const auto& partition = request.idempotency->partition;
  return !request.is_by_partition_member || !partition || request.max_partition_size == 0 ||
         shard.counters_of(*partition).answer_bytes < policies.size_limit_of(*partition, request.max_partition_size);
}

}  // namespace

WriteAnswer check_request_once(ShardWriter& shard, const WriteRequest& request, const CommitContext& context) {
  const auto& [key, digest, partition, hash, refusals] = request.idempotency.value();
  if (const auto& kept = shard.kept_answer(partition, key); kept && shard.time() < kept->time + KeptAnswer::kLifetime)
    return repeat_of(*kept, request);
  if (!has_room_for_answer(shard, request, context.policies)) {
    const auto full =
        Error(ErrorKind::forbidden, "partition_overflow",
              "The answers that are kept for the partition's idempotency keys have reached its size limit.")
            .because(ErrorCause::partition_size_limit);
    return WriteAnswer::of_failure(count_results(request), full);
  }

  auto answer = refusals.empty() ? check_request(shard, request, {}, context) : WriteAnswer{refusals};
  // Nothing may be stored in a closed partition, which may be being erased.
  const bool is_closed = context.policies.access_to(partition) == PartitionAccess::closed;
  if (request.is_rehearsal || is_closed || (refusals.empty() && answer.error() != nullptr)) return answer;
  for (const auto& edit : request.edits) answer.ids.push_back(edit.id);
  // A sequence means nothing in a database that this one is restored to.
  const auto last = std::exchange(answer.last, 0);
  Mutation keep = KeepAnswer{partition, key, {shard.time(), hash, digest, encode_answer(answer)}};
  answer.last = last;
  context.record(keep);
  shard.apply(std::move(keep));
  return answer;
}

}  // namespace sectional::cluster
