#pragma once

#include <optional>
#include <string>

#include "cli/records/fields.hpp"
#include "cli/records/input_file.hpp"

namespace sectional {

/// A document that is ready to be sent.
struct NewDocument {
  /// Where its record is in the file.
  Place place;
  std::string id;
  /// The document's JSON, with `_id` first.
  std::string json;
};

/// Gives records their ids. Their other members stay as they are, except for those that name revisions.
class DocumentMaker {
 public:
  /// Takes the arguments of `--partition-by` and `--id`.
  DocumentMaker(const std::optional<std::string>& key_fields, const std::optional<std::string>& id_fields);

  /// From now on, documents keep the revisions and histories of their records.
  void keep_revisions() { keeps_revisions_ = true; }

  /// The fields that the arguments name.
  std::vector<FieldName> named_fields() const;

  /// The id is made of the `--id` fields, or else `_id`, or else generated, and is prefixed with the partition key if
  /// there is one. A design document keeps its id. Throws, with a sentence for the user, if no database would accept
  /// the result.
  NewDocument make(const Place& place, JsonView record) const;

 private:
  std::string id_of(JsonView record) const;
  std::string key_prefix_of(JsonView record) const;

  std::optional<KeyFields> key_fields_;
  std::optional<KeyFields> id_fields_;
  bool keeps_revisions_ = false;
};

}  // namespace sectional
