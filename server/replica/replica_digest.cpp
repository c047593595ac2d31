#include "server/replica/replica_digest.hpp"

#include <set>

#include "base/bytes.hpp"
#include "base/crypto/crypto.hpp"
#include "base/text.hpp"
#include "query/index/pending_rows.hpp"
#include "server/shard/shard.hpp"
#include "storage/shard/keys.hpp"
#include "storage/shard/mutation_codec.hpp"

namespace sectional::cluster {
namespace {

std::uint64_t hash_of_row(std::string_view key, std::string_view value) {
  return ByteReader(sha256({keys::sequence(key.size()), key, value})).fixed64();
}

/// The sum of the hashes of an index's rows, with the changes that it has yet to follow laid over them.
/// Summary trees are left out, since their shape depends on the steps in which they were built.
std::uint64_t sum_of_rows(ShardReader& shard, const IndexDefinition& index) {
  const auto state = IndexState::read(shard, index.id());
  if (!state || state->phase != IndexState::Phase::following) return 0;
  const auto pending = compute_pending_rows(shard, index, Scope(), state->checkpoint);
  if (!pending) throw Error::unavailable("An index is too far behind its documents to be hashed.");
  std::uint64_t sum = 0;
  Cursor rows(shard.reader(), Family::indexes, keys::index(shard.shard(), index.id(), keys::IndexPart::rows));
  for (rows.seek(KeyRange::all()); rows.next();) {
    // Pending rows come without their partition. A key is unique without it too.
    const auto key = rows.key().substr(index.partitioned() ? rows.key().find(':') + 1 : 0);
    if (!pending->contains(key)) sum += hash_of_row(key, rows.value());
  }
  for (const auto& [key, value] : *pending) sum += value ? hash_of_row(key, *value) : 0;
  return sum;
}

}  // namespace

std::string digest_of(ReplicaData& replica, const IndexDefinitions& indexes, Budget& budget) {
  std::map<IndexId, const IndexDefinition*> working;
  for (const auto& index : indexes) {
    // An index whose function fails stops at a different place on each replica.
    const auto failure =
        wait_for_index({&replica}, index->id(), replica.store().last_sequence(), [&] { budget.check(); });
    if (!failure) working.emplace(index->id(), index.get());
  }
  DigestStream digest(Digest::sha256);
  for (const auto stream = replica.snapshot(SnapshotKind::backup, budget); const auto mutation = stream->next();) {
    const auto bytes = encode_mutation(*mutation);
    digest.update(keys::sequence(bytes.size()));
    digest.update(bytes);
  }
  ShardReader shard(replica.store(), budget, Isolation::snapshot);
  for (const auto& [id, index] : working) digest.update(keys::sequence(sum_of_rows(shard, *index)));
  return to_hex(digest.finish());
}

}  // namespace sectional::cluster
