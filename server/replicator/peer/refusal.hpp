#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/json/json_view.hpp"

namespace sectional::replicator {

/// The error for a peer that does not do what the protocol asks of it.
inline Error replication_failed(const std::string& reason) {
  return Error::internal("replication_failed", reason);
}

/// A target's reason for not storing a revision. Only a refusal lets a checkpoint pass a revision that was not copied.
struct Refusal {
  std::string id;
  std::string error;
  std::string reason;

  /// Parses the output of `json()`. Nothing for any other value.
  static std::optional<Refusal> parse(JsonView json);
  std::string json() const;
};

/// Whether CouchDB, Cloudant or Sectional gives this `error` for a fault of the document that was written. Any other,
/// such as a full disk, a timeout or an unknown name, may be transient, so the document must be sent again.
bool blames_document(std::string_view error);

}  // namespace sectional::replicator
