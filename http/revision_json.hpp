#pragma once

#include "http/options.hpp"
#include "model/json_writer.hpp"
#include "server/revision_lookup.hpp"

namespace sectional {

/// What a read of a document asks to see beside its body.
struct ReadOptions {
  DocumentExtras extras;
  bool revs = false;
  bool revs_info = false;
  bool latest = false;

  static ReadOptions parse(const Options& options);
  /// For the winner.
  RevisionsRequest request_for(std::string id) const;
};

void put_revision_json(JsonWriter& json, const FoundRevision& found, const ReadOptions& options);

}  // namespace sectional
