#pragma once

#include <vector>

#include "storage/engine/engine.hpp"

namespace sectional {

/// RocksDB starts a new `MANIFEST` once it has passed this size, and there is no other way to make it do so. A scrub
/// needs one, since the old one has the first and the last key of every file that there has been.
inline constexpr std::size_t kLargestManifest = 256 << 10;

/// Does what `Engine::scrub` promises, in all `families`.
bool scrub_files(const Engine& engine, const std::vector<rocksdb::ColumnFamilyHandle*>& families,
                 const std::vector<KeyRange>& ranges, std::atomic<bool>& cancelled);

}  // namespace sectional
