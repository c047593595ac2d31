#include "query/index/index_state.hpp"

#include "base/bytes.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {

std::optional<IndexState> IndexState::read(ShardReader& shard, IndexId index) {
  const auto stored = shard.reader().get(Family::indexes, keys::index(shard.shard(), index, keys::IndexPart::state));
  if (!stored) return std::nullopt;
  ByteReader reader(*stored);
  return IndexState{Phase{reader.byte()}, reader.varint(), reader.varint(), reader.varint(),           reader.varint(),
                    reader.varint(),      reader.varint(), reader.varint(), std::string(reader.rest())};
}

void IndexState::write(Batch& batch, ShardId shard, IndexId index) const {
  std::string out(1, static_cast<char>(phase));
  for (const auto field : {checkpoint, documents_read, rows, bytes, documents, consistent_at, microseconds}) {
    put_varint(out, field);
  }
  batch.put(Family::indexes, keys::index(shard, index, keys::IndexPart::state), out + resume_at);
}

std::vector<IndexId> stored_indexes(ShardReader& shard) {
  std::vector<IndexId> found;
  Cursor cursor(shard.reader(), Family::indexes, keys::shard(shard.shard()));
  for (std::optional<std::string> from = ""; from;) {
    cursor.seek({*from, {}});
    if (!cursor.next()) break;
    const IndexId index{ByteReader(cursor.key()).fixed64()};
    if (index != keys::kDocumentCounts) found.push_back(index);
    from = key_after_prefix(cursor.key().substr(0, sizeof index));
  }
  return found;
}

}  // namespace sectional
