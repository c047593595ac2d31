#include "server/replicator/peer/refusal.hpp"

#include <algorithm>
#include <array>

#include "base/json/json_writer.hpp"

namespace sectional::replicator {

std::optional<Refusal> Refusal::parse(JsonView json) {
  if (!json["id"].is_string() || !json["error"].is_string() || !json["reason"].is_string()) return std::nullopt;
  return Refusal{json["id"].as_string(), json["error"].as_string(), json["reason"].as_string()};
}

std::string Refusal::json() const {
  std::string text;
  JsonWriter(text).begin_object().member("id", id).member("error", error).member("reason", reason).end_object();
  return text;
}

bool blames_document(std::string_view error) {
  constexpr auto kErrors = std::to_array<std::string_view>(
      {"attachment_too_large", "bad_arg", "bad_request", "compilation_error", "doc_validation", "document_too_large",
       "forbidden", "illegal_docid", "illegal_partition", "missing_required_key", "missing_stub", "partition_overflow",
       "script_error", "too_large", "too_many_indexes", "unauthorized"});
  // The `invalid_` errors are faults of a design document. When a validation function throws on a document, CouchDB
  // gives the name of the exception, such as `TypeError`.
  return std::ranges::count(kErrors, error) != 0 || error.starts_with("invalid_") || error.ends_with("Error");
}

}  // namespace sectional::replicator
