#pragma once

#include <map>
#include <memory>

#include "query/design/design_document.hpp"

namespace sectional {

/// How many indexes a database has of one scope. Mango's JSON indexes are views, and its text indexes search.
struct IndexCounts {
  std::uint64_t views = 0;
  std::uint64_t search = 0;

  std::uint64_t total() const { return views + search; }
};

/// A database's live design documents at one moment. It is immutable once shared.
class DesignSet {
 public:
  using Documents = std::map<std::string, std::shared_ptr<const DesignDocument>, std::less<>>;

  /// In the order of their ids.
  const Documents& documents() const { return documents_; }
  /// Null if there is none.
  const DesignDocument* find(std::string_view id) const;
  /// Throws `not_found`.
  const DesignDocument& at(std::string_view id) const;
  bool has_validators() const { return has_validators_; }
  IndexCounts count_indexes(bool partitioned) const;
  std::vector<std::shared_ptr<const IndexDefinition>> definitions() const;

  /// Null removes the document.
  void set(const std::string& id, std::shared_ptr<const DesignDocument> document);

 private:
  Documents documents_;
  bool has_validators_ = false;
};

}  // namespace sectional
