#include "storage/engine/integrity.hpp"

#include <rocksdb/convenience.h>
#include <rocksdb/db.h>

#include <array>
#include <set>

#include "base/bytes.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

constexpr std::array kFamilies{Family::catalog, Family::documents, Family::changes,
                               Family::indexes, Family::history,   Family::attachments};

}  // namespace

std::vector<DamagedFile> find_damaged_files(const Engine& engine) {
  std::vector<DamagedFile> damaged;
  for (const auto family : kFamilies) {
    const auto options = engine.db().GetOptions(engine.handle(family));
    rocksdb::ColumnFamilyMetaData files;
    engine.db().GetColumnFamilyMetaData(engine.handle(family), &files);
    for (const auto& level : files.levels) {
      for (const auto& file : level.files) {
        const auto status = rocksdb::VerifySstFileChecksum(options, {}, file.directory + '/' + file.relative_filename);
        if (!status.ok()) damaged.push_back({family, file.relative_filename, status.ToString()});
      }
    }
  }
  return damaged;
}

// This uses a plain iterator, since a `Cursor` ignores range deletions and would also see shards that are erased.
std::vector<ShardId> shards_with_keys(const Engine& engine) {
  std::set<ShardId> found;
  for (const auto family : kFamilies) {
    if (family == Family::catalog) continue;
    const std::unique_ptr<rocksdb::Iterator> keys(engine.db().NewIterator({}, engine.handle(family)));
    for (keys->SeekToFirst(); keys->Valid();) {
      const ShardId shard{ByteReader(keys->key().ToStringView()).fixed64()};
      found.insert(shard);
      const auto next = key_after_prefix(keys::shard(shard));
      if (!next) break;
      keys->Seek(*next);
    }
    check_status(keys->status());
  }
  return {found.begin(), found.end()};
}

void sync_store(Engine& engine) {
  check_status(engine.db().FlushWAL(true));
}

void drop_family(Engine& engine, Family family) {
  check_status(engine.db().DropColumnFamily(engine.handle(family)));
}

}  // namespace sectional
