#include "query/index/first_live_id.hpp"

#include "base/bytes.hpp"
#include "storage/engine/derived_cache.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

/// Fewer erased keys than this cost less to step over than to avoid.
constexpr std::uint64_t kLeastRemovalsToSkip = 32;
/// After more changes than this, the cached id is given up.
constexpr int kMostChangesSinceCached = 500;

/// The lowest of `id` and the ids that have changed after `since`. Nothing if there are too many to read.
std::optional<std::string> lowest_with_changes(ShardReader& shard, const Scope& scope, std::string id, Sequence since) {
  Cursor changes(shard.reader(), Family::changes, keys::changes(shard.shard(), scope));
  changes.seek({keys::sequence(since + 1), {}});
  for (int count = 0; changes.next(); ++count) {
    if (count == kMostChangesSinceCached) return std::nullopt;
    if (const auto changed = ChangeEntry::id(changes.value()); changed < id) id = changed;
  }
  return id;
}

}  // namespace

std::string id_before_live_documents(ShardReader& shard, const Scope& scope, const Counters& counters) {
  const auto prefix = scope ? scope->id_prefix() : "";
  if (counters.deleted + counters.purges < kLeastRemovalsToSkip) return prefix;
  auto ids = scope ? KeyRange::with_prefix(prefix) : KeyRange::all();
  const auto& cache = shard.reader().engine().derived_cache();
  const auto subject = keys::changes(shard.shard(), scope);
  // The value is a sequence, and then the id.
  if (const auto cached = cache.find(subject)) {
    ByteReader known(*cached);
    const auto sequence = known.fixed64();
    if (sequence == counters.last_sequence) return std::string(known.rest());
    // This snapshot is older than the cached one.
    if (sequence > counters.last_sequence) return prefix;
    ids.begin = lowest_with_changes(shard, scope, std::string(known.rest()), sequence).value_or(prefix);
  }
  Cursor documents(shard.reader(), Family::documents, keys::documents(shard.shard()));
  documents.seek(ids);
  // With no live document, any id will do, and one after the scope's last leaves nothing to step over.
  auto first = documents.next() ? std::string(documents.key()) : prefix + '\xff';
  cache.keep(subject, keys::sequence(counters.last_sequence) + first);
  return first;
}

}  // namespace sectional
