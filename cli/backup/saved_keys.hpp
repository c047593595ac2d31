#pragma once

#include <map>

#include "cli/common/remote.hpp"
#include "query/mango/index/json_index.hpp"

namespace sectional {

/// The keys that the documents of a saved partition have in a live database's unique indexes.
class SavedKeys {
 public:
  /// Asks the database for its indexes.
  explicit SavedKeys(Remote& remote);

  bool has_indexes() const { return !indexes_.empty(); }
  /// Throws `bad_request` if an earlier document has one of its keys.
  void add(const Document& saved);
  /// Whether the live document has a key that another document needs back.
  bool is_in_the_way(const Document& live) const;

 private:
  using Key = std::pair<const mango::JsonIndex*, std::string>;

  std::vector<Key> keys_of(const Document& document) const;

  std::vector<std::shared_ptr<const mango::JsonIndex>> indexes_;
  /// The id that has each key.
  std::map<Key, std::string> holders_;
};

}  // namespace sectional
