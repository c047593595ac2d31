#include "cli/import/shard_batches.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/ids.hpp"
#include "model/routing.hpp"

namespace sectional {
namespace {

constexpr std::size_t kBatchDocuments = 1000;
constexpr std::size_t kBatchBytes = 4 << 20;
constexpr std::size_t kMostHeldBytes = 32 << 20;

std::vector<std::uint32_t> shard_starts(Remote& remote) {
  std::vector<std::uint32_t> starts{0};
  const auto reply = remote.send({.method = "GET", .target = "/_shards"});
  // Not every server shows its shards to every login.
  if (!reply.ok()) return starts;
  const auto answer = remote.json_of(reply);
  if (!JsonView(answer)["hash"].equals("murmur3_x86_32")) return starts;
  for (const auto& shard : JsonView(answer)["shards"].members()) {
    const auto first = parse_integer<std::uint32_t>(shard.name.as_string().substr(0, 8), 16).value_or(0);
    if (first > 0) starts.push_back(first);
  }
  std::ranges::sort(starts);
  return starts;
}

}  // namespace

ShardBatches::ShardBatches(Remote& remote, bool partitioned, BulkWriter& writer)
    : partitioned_(partitioned), writer_(writer), starts_(shard_starts(remote)), batches_(starts_.size() + 1) {}

void ShardBatches::add(NewDocument document) {
  auto& batch = batch_for(document.id);
  // Flush first, so that a large record goes alone and its request is no larger than it must be.
  if (batch.bytes + document.json.size() > kBatchBytes) flush(batch);
  const auto bytes = sizeof document + document.id.size() + document.json.size();
  batch.bytes += bytes;
  held_bytes_ += bytes;
  batch.documents.push_back(std::move(document));
  if (batch.documents.size() == kBatchDocuments) flush(batch);
  while (held_bytes_ > kMostHeldBytes) flush(*std::ranges::max_element(batches_, {}, &Batch::bytes));
}

void ShardBatches::finish() {
  for (auto& batch : batches_) flush(batch);
}

ShardBatches::Batch& ShardBatches::batch_for(std::string_view id) {
  if (is_design_id(id)) return batches_.back();
  const auto next = std::ranges::upper_bound(starts_, routing_hash(routing_key(id, partitioned_)));
  return batches_[static_cast<std::size_t>(next - starts_.begin()) - 1];
}

void ShardBatches::flush(Batch& batch) {
  writer_.write(batch.documents);
  held_bytes_ -= batch.bytes;
  batch = {};
}

}  // namespace sectional
