#pragma once

#include "base/json/json_writer.hpp"
#include "http/request/options.hpp"
#include "net/multipart.hpp"
#include "server/catalog/sequence_token.hpp"
#include "server/shard/revision_lookup.hpp"

namespace sectional {

/// What a read of a document asks to see beside its body.
struct ReadOptions {
  DocumentExtras extras;
  bool revs = false;
  bool revs_info = false;
  bool latest = false;
  bool attachments = false;
  /// Revisions whose attachments the client has.
  std::vector<Revision> atts_since;

  /// Whoever is shown masked sequences gets no `_local_seq`.
  static ReadOptions parse(const Options& options, TokenForm form);
  /// The shard request that reads the document's winning revision with these options.
  RevisionsRequest request_for(std::string id) const;
};

/// Parses a JSON array of revisions. Throws `bad_request`.
std::vector<Revision> parse_revision_list(JsonView list);

// If the options ask for attachments, the output of the functions below must pass through `with_attachment_data`.

void put_revision_json(JsonWriter& json, FoundRevision found, const ReadOptions& options);
/// Appends the JSON, or if attachments follow it a `multipart/related` body. Returns the content type.
std::string put_revision_body(std::string& out, FoundRevision found, const ReadOptions& options);
/// Appends that as a part of `multipart`, with these headers beside its type.
void put_revision_part(std::string& out, MultipartWriter& multipart, FoundRevision found, const ReadOptions& options,
                       std::string headers = {});

/// The headers of a part whose JSON says why a revision is not there.
inline constexpr std::string_view kErrorPartHeaders = "Content-Type: application/json; error=\"true\"\r\n";

}  // namespace sectional
