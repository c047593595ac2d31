#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/key_range.hpp"
#include "model/collation.hpp"
#include "model/document.hpp"
#include "model/ids.hpp"

namespace sectional {

class Reducer;

/// One row of an index. Its key must be unique among all documents' rows, so it holds the document's id.
struct IndexRow {
  std::string key;
  std::string value;
};

/// Errors, by the places of the documents that caused them.
using DocumentFailures = std::map<std::size_t, std::string>;

/// What an index computes. Views, Mango indexes and search indexes differ only in this: the indexer follows each
/// shard's changes, asks for the documents' rows, and stores them by shard and, for a partitioned index, by partition.
/// A definition is immutable, and any thread may call it.
class IndexDefinition {
 public:
  IndexDefinition(const IndexDefinition&) = delete;
  IndexDefinition& operator=(const IndexDefinition&) = delete;
  virtual ~IndexDefinition() = default;

  IndexId id() const { return id_; }
  /// The id by which nodes name the index to each other. It does not depend on their versions of ICU.
  IndexId portable_id() const { return portable_id_; }
  bool partitioned() const { return partitioned_; }
  /// Whether the index takes in writes only when somebody waits for it. That is no part of its identity.
  bool is_on_demand() const { return is_on_demand_; }
  void set_on_demand(bool is_on_demand) { is_on_demand_ = is_on_demand; }

  /// Computes the rows of each document, in the documents' order. No document is deleted. The call may block.
  /// A thrown `Error` fails the index until a later attempt succeeds.
  virtual std::vector<std::vector<IndexRow>> rows_of(std::span<const Document> documents) const = 0;
  /// The same, and it notes the documents that have no rows because the index's function failed on them.
  virtual std::vector<std::vector<IndexRow>> rows_and_failures(std::span<const Document> documents,
                                                               DocumentFailures& /*failures*/) const {
    return rows_of(documents);
  }

  /// One index's part in `map_jointly`.
  struct JointRows {
    const IndexDefinition& definition;
    /// The place of the first document that the index needs. `rows` and `failures` count from there.
    std::size_t first = 0;
    std::vector<std::vector<IndexRow>> rows;
    DocumentFailures failures;
  };
  /// Whether the index gains from `map_jointly`. Those that do are of one class, and cover the same documents.
  virtual bool maps_jointly() const { return false; }
  /// Does the work of `rows_and_failures` for several such indexes of one database, on a few documents.
  /// If it throws, any of them may be the cause.
  virtual void map_jointly(std::span<const Document> /*documents*/, std::span<JointRows> /*indexes*/) const {}

  /// Whether `rows_of` is given design documents. A partitioned index never is.
  virtual bool includes_design_documents() const { return false; }
  bool covers(std::string_view id) const { return !is_design_id(id) || (includes_design_documents() && !partitioned_); }
  /// The keys whose counts and reductions are kept in a summary tree. Other ranges are counted by scanning them.
  virtual std::optional<KeyRange> summarised_keys() const { return std::nullopt; }
  /// The reducer of the summarised rows, or null if the summary tree keeps only counts.
  virtual const Reducer* reducer() const { return nullptr; }

  // For an index of `ViewRow`s.

  virtual Collation collation() const { return Collation::unicode; }
  /// The bytes with which the keys of all rows that have this JSON key start.
  virtual std::string collated(JsonView key) const;

 protected:
  /// `identity` is everything that decides the rows and their reductions, starting with the kind of index. The id
  /// is a digest of it, of the scope and of ICU's collator version, so a change in any of them builds a new index.
  IndexDefinition(bool partitioned, std::initializer_list<std::string_view> identity);

 private:
  IndexId id_;
  IndexId portable_id_;
  bool partitioned_;
  bool is_on_demand_ = false;
};

}  // namespace sectional
