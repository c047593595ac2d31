#pragma once

#include <map>

#include "query/update/field_update.hpp"

namespace sectional::update {

/// The updates of one patch by their paths, so that one pass over a document makes them all.
class PathTree {
 public:
  /// Throws `bad_request` if another update has the same path, or one of the two is within the other.
  void add(const mango::FieldPath& path, FieldUpdate update);

  /// The object with the updates made. Members that are new come last, in the order of the updates.
  /// Throws `bad_request`.
  std::string apply(JsonView body, bool is_insert, Budget& budget) const;

 private:
  /// The updates at one path or within it.
  struct Node {
    std::string name;
    /// Indexes into `updates_`: the first of them, the one at this very path, one that creates the path in a stored
    /// document or in a new one, and a `$pull`.
    std::size_t first = 0;
    std::optional<std::size_t> own;
    std::optional<std::size_t> creator;
    std::optional<std::size_t> creator_on_insert;
    std::optional<std::size_t> puller;
    /// Indexes into `nodes_`, which rise in the order of the updates.
    std::map<std::string, std::size_t, std::less<>> children;
  };
  class Pass;

  std::vector<FieldUpdate> updates_;
  std::vector<Node> nodes_{1};
};

}  // namespace sectional::update
