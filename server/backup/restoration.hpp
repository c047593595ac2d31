#pragma once

#include "server/shard/edit.hpp"
#include "storage/shard/mutation.hpp"

namespace sectional {

/// A backup's frames, checked, in the groups and the order in which they are stored.
struct Restoration {
  std::vector<Mutation> chunks;
  std::vector<Mutation> before;
  std::vector<Edit> designs;
  std::vector<Edit> documents;
  std::vector<Mutation> after;

  /// Throws `bad_request` unless the frames are whole, and fit a database with this partitioning and JSON depth.
  static Restoration parse(std::string_view frames, bool partitioned, std::size_t max_json_depth, Budget& budget);
};

}  // namespace sectional
