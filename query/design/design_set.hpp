#pragma once

#include <map>
#include <memory>

#include "query/design/design_document.hpp"

namespace sectional {

/// How many partitioned, or global, indexes a database has. Mango's JSON indexes count as views, and its text indexes
/// as search indexes.
struct IndexCounts {
  std::uint64_t views = 0;
  std::uint64_t search = 0;

  std::uint64_t total() const { return views + search; }
};

/// A snapshot of a database's live design documents. It is immutable once shared.
class DesignSet {
 public:
  using Documents = std::map<std::string, std::shared_ptr<const DesignDocument>, std::less<>>;

  /// The design documents, in the order of their ids.
  const Documents& documents() const { return documents_; }
  /// The design document with that id, or null if there is none.
  const DesignDocument* find(std::string_view id) const;
  /// The design document with that id. Throws `not_found` if there is none.
  const DesignDocument& at(std::string_view id) const;
  bool has_validators() const { return has_validators_; }
  IndexCounts count_indexes(bool partitioned) const;
  std::vector<std::shared_ptr<const IndexDefinition>> definitions() const;
  /// The `unique_index_source` of each unique index, sorted and without repeats.
  std::vector<std::string> unique_sources() const;

  /// Adds or replaces the design document with that id. A null `document` removes it.
  void set(const std::string& id, std::shared_ptr<const DesignDocument> document);

 private:
  Documents documents_;
  bool has_validators_ = false;
};

}  // namespace sectional
