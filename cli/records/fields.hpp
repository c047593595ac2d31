#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/json_view.hpp"

// The fields of records as the command line names them, and the partition keys that their values make.

namespace sectional {

/// Normalises a name, so that letter case and the choice of a space, a hyphen or an underscore make no difference.
std::string fold_name(std::string_view name);

/// A field that the user names. Dots lead into nested objects.
class FieldName {
 public:
  explicit FieldName(std::string_view text);

  const std::string& text() const { return text_; }
  /// The member of exactly this name, or else the first whose name folds to the same. Missing if there is neither.
  JsonView in(JsonView record) const;

 private:
  std::string text_;
  std::string folded_;
};

/// Calls `use(name, value)` for each member that is not an object, in the record and the objects inside it.
template <class Use>
void for_each_field(JsonView object, std::string& path, Use& use) {
  const auto parent_size = path.size();
  std::string scratch;
  for (const auto& [name, value] : object.members()) {
    path += name.as_string(scratch);
    if (value.is_object()) {
      for_each_field(value, path += '.', use);
    } else {
      use(path, value);
    }
    path.resize(parent_size);
  }
}

/// A sentence that lists a record's fields, to follow an error about a field that was not found.
std::string describe_fields(JsonView record);

/// A value as part of an id: text as it is, a number or a boolean as it is spelled, and `12.0` as `12`. Nothing for
/// empty text and for any other value.
std::optional<std::string> id_text(JsonView value);

/// The fields whose values, joined by hyphens, make a record's partition key.
class KeyFields {
 public:
  /// Reads `FIELD[,FIELD]`, given as the argument `option`.
  KeyFields(std::string_view list, std::string_view option);

  const std::vector<FieldName>& fields() const { return fields_; }
  /// Nothing if any of the fields lacks an `id_text`. The result may be illegal as a partition key.
  std::optional<std::string> key_of(JsonView record) const;

 private:
  std::vector<FieldName> fields_;
};

}  // namespace sectional
