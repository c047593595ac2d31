#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/budget.hpp"
#include "query/mango/selector/field_set.hpp"

namespace sectional::mango {

/// The `fields` of a query: which parts of a document come back, in the order that they were first named.
class Projection {
 public:
  /// Reads a list of field names. An empty list gives nothing, and stands for whole documents. Throws a 400.
  static std::optional<Projection> parse(JsonView list, Budget& budget);

  void add(const FieldPath& path);

  const FieldSet& fields() const { return fields_; }
  bool selects(FieldId field) const { return parts_[field].selected; }

  /// Appends the object of the selected fields that have a value. An array's element becomes a member named by its
  /// array index, as in CouchDB.
  void write(std::string& out, std::span<const JsonView> values) const;

 private:
  struct Part {
    /// The field's name as a JSON string, followed by a colon.
    std::string label;
    bool selected = false;
    std::vector<FieldId> children;
  };

  bool write_members(std::string& out, FieldId parent, std::span<const JsonView> values) const;

  FieldSet fields_;
  std::vector<Part> parts_{1};
};

}  // namespace sectional::mango
