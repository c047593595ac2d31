#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "model/ids.hpp"

namespace sectional {

struct Settings;

/// The parts of a store that are checked. Those from `counters` on can be rebuilt.
enum class StorePart { checksums, catalog, documents, counters, changes, document_counts, index, stray };

std::string_view part_name(StorePart part);

/// All that is wrong with one part in one place.
struct Problem {
  StorePart part;
  /// Where the faults are: a file, or a database with a shard's range and perhaps an index.
  std::string place;
  /// Describes the first fault.
  std::string message;
  std::uint64_t faults = 1;
  bool repaired = false;
};

struct CheckReport {
  std::uint64_t databases = 0;
  std::uint64_t shards = 0;
  /// It includes deleted documents, and not the rows of the audit log.
  std::uint64_t documents = 0;
  /// One for each index in each shard.
  std::uint64_t indexes = 0;
  /// Dropped shards and resharding logs, which the next start erases.
  std::uint64_t leftovers = 0;
  std::vector<Problem> problems;
};

enum class CheckMode { read_only, repair };

/// Verifies a store that no server is using. `executable` is this binary, for the sandbox's children.
/// It blocks, and throws `Error` if the store cannot be opened.
CheckReport check_store(const std::filesystem::path& store, CheckMode mode, const Settings& settings,
                        const std::string& executable);

}  // namespace sectional
