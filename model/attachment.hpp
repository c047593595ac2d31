#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/json_view.hpp"

// A body with attachments has `_attachments` as its first member. In a stored body every entry is a stub, so any answer
// that includes the body includes the stubs. The bytes are stored apart, under the document's id and the digest.

namespace sectional {

class JsonWriter;

struct Attachment {
  std::string name;
  std::string content_type;
  /// The generation of the revision that last set the attachment's bytes.
  std::uint64_t revpos = 0;
  /// `md5-` and the Base64 of the bytes' MD5.
  std::string digest;
  std::uint64_t length = 0;

  /// Writes the name and starts the entry. The caller adds `stub`, `data` or `follows`, and closes it.
  void begin_json(JsonWriter& json) const;
};

inline bool has_attachments(std::string_view body) {
  return body.starts_with(R"({"_attachments":)");
}

/// The `_attachments` member of a body, or the missing value.
JsonView attachments_member(std::string_view body);
/// Parses the stubs of a stored body. Throws `data_corruption` if one is malformed.
std::vector<Attachment> stored_attachments(std::string_view body);

/// The body with its `_attachments` replaced by the JSON object `attachments`, or removed if that object is empty.
std::string with_attachments_member(std::string_view body, std::string_view attachments);
std::string with_attachment_stubs(std::string_view body, const std::vector<Attachment>& attachments);

}  // namespace sectional
