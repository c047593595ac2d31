#pragma once

#include <string>
#include <vector>

#include "model/ids.hpp"
#include "storage/engine/engine.hpp"

// Checks and repairs of a whole store that no server is using. Every function blocks.

namespace sectional {

struct DamagedFile {
  Family family;
  std::string name;
  std::string reason;
};

/// Verifies the checksum of every block of every table file. Blob files are verified as their chunks are read.
std::vector<DamagedFile> find_damaged_files(const Engine& engine);

/// Every shard that has a key in some family, in order.
std::vector<ShardId> shards_with_keys(const Engine& engine);

/// Makes every commit so far durable.
void sync_store(Engine& engine);

/// Deletes a family's files without reading them. The next `Engine` on the store has the family again, empty.
void drop_family(Engine& engine, Family family);

}  // namespace sectional
