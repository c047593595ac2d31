#pragma once

#include <functional>
#include <optional>
#include <string>

#include "storage/shard/shard_store.hpp"

// Recomputes the records of the changes family from a shard's documents, independently of the code that writes them.

namespace sectional {

/// A key of the changes family that is wrong, with the value that it should have, if any.
struct Correction {
  std::string key;
  std::optional<std::string> value;
  std::string message;
};

/// Called for each wrong key. It may commit the correction.
using Correct = std::function<void(const Correction&)>;

/// Reports the counters that differ from a recount. Documents do not show past purges or atomic batches, so those
/// counters are only checked against one another. `format` is the version of the data folder's format.
void compare_counters(const ShardStore& store, unsigned format, const Correct& correct);
void compare_changes(const ShardStore& store, unsigned format, const Correct& correct);

}  // namespace sectional
