#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "query/aggregate/bucket.hpp"
#include "query/aggregate/tally.hpp"
#include "query/mango/parse/find_request.hpp"

namespace sectional::aggregate {

/// Whether a body is that of an `_aggregate`, and not of a `_find`.
bool is_aggregation(JsonView body);

/// The body of an `_aggregate`. Its field ids are those of the projection of `matches`.
struct Request {
  struct GroupField {
    std::string name;
    mango::FieldId field = mango::kRootField;
    /// Null if the value itself is the key.
    std::unique_ptr<Bucket> bucket;
  };

  struct Computed {
    std::string name;
    Function function = Function::count;
    mango::FieldId field = mango::kRootField;
    double percent = 0;
  };

  struct SortColumn {
    /// The place among the group's fields and then the computed values.
    std::size_t place = 0;
    Direction direction = Direction::ascending;
  };

  /// The documents to read, and the fields that are needed of them.
  mango::FindRequest matches;
  std::optional<mango::FieldId> unwind;
  std::vector<GroupField> group_by;
  std::vector<Computed> compute;
  std::vector<SortColumn> sort;
  std::uint64_t skip = 0;
  std::optional<std::uint64_t> limit;
  /// In partitions, the most rows that an answer may have.
  std::optional<std::uint64_t> cap;

  /// Throws a 400 that names the fault.
  static Request parse(JsonView body, const mango::FindScope& where, Budget& budget);
};

}  // namespace sectional::aggregate
