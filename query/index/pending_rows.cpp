#include "query/index/pending_rows.hpp"

#include "base/bytes.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

constexpr std::size_t kMostPendingBytes = 16 << 20;
/// The bytes that each document counts against `kMostPendingBytes`, in addition to its body.
constexpr std::size_t kDocumentOverhead = 1024;

}  // namespace

std::optional<PendingRows> compute_pending_rows(ShardReader& shard, const IndexDefinition& definition,
                                                const Scope& scope, Sequence checkpoint) {
  shard.reader().budget().require_blocking();
  const auto lists = keys::index(shard.shard(), definition.id(), keys::IndexPart::keys_of_document);
  PendingRows pending;
  std::vector<Document> live;
  std::size_t bytes = 0;
  for (const auto& prefix : {keys::changes(shard.shard(), scope), keys::purges(shard.shard())}) {
    Cursor ids(shard.reader(), Family::changes, prefix);
    for (ids.seek({keys::sequence(checkpoint + 1), {}}); ids.next();) {
      const auto id = ChangeEntry::id(ids.value());
      if (!definition.covers(id) || (scope && !scope->contains(id))) continue;
      const auto list = shard.reader().get(Family::indexes, lists + std::string(id)).value_or("");
      for (ByteReader old_keys(list); !old_keys.done();) pending.emplace(old_keys.sized(), std::nullopt);
      auto document = shard.document(id);
      bytes += kDocumentOverhead + list.size() + (document ? document->body.size() : 0);
      if (bytes > kMostPendingBytes) return std::nullopt;
      if (document && !document->deleted) live.push_back(std::move(*document));
    }
  }
  if (live.empty()) return pending;
  for (auto& rows : definition.rows_of(live)) {
    for (auto& row : rows) pending[std::move(row.key)] = std::move(row.value);
  }
  return pending;
}

}  // namespace sectional
