#pragma once

#include <map>
#include <unordered_map>

#include "query/aggregate/request.hpp"

namespace sectional::aggregate {

/// The groups of an aggregation so far. Throws `too_many_groups` once they exceed their limits.
class Groups {
 public:
  struct Group {
    /// The JSON array of the values that its documents share.
    std::string key;
    /// One for each function that the request computes.
    std::vector<std::unique_ptr<Tally>> tallies;

    /// What `merge` takes.
    std::string encode() const;
  };

  /// The request and the budget must outlive it.
  Groups(const Request& request, Budget& budget);

  /// Adds a document, given the values of the request's fields. It changes those that lie in the unwound array.
  void add(std::span<JsonView> values);
  /// Adds a group of the same request that another node has encoded.
  void merge(std::string_view encoded);

  /// The groups by the collation keys of their keys.
  std::map<std::string, Group>& all() { return groups_; }

 private:
  void add_row(std::span<const JsonView> values);
  Group& group_of(const std::string& key);
  void grow(std::ptrdiff_t bytes);

  const Request& request_;
  Budget& budget_;
  std::map<std::string, Group> groups_;
  /// The groups by each spelling of their keys, which spares most documents a collation key.
  std::unordered_map<std::string, Group*> by_text_;
  std::string key_;
  std::ptrdiff_t bytes_ = 0;
};

}  // namespace sectional::aggregate
