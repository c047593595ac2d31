#pragma once

#include "http/request/request.hpp"
#include "model/document.hpp"
#include "server/shard/edit.hpp"

// Helpers shared by the handlers of single documents and of attachments.

namespace sectional {

class JsonWriter;

/// The route's document id. Throws if no document of the route's scope can have it.
std::string_view id_to_read(const Request& request);
std::string_view id_to_write(const Request& request);

/// Reads the revision in `named`, or the winner if `named` is empty, even if it is a deletion. A local document is that
/// of the request's scope, and has only one revision.
std::optional<Document> read_document(const Request& request, std::string_view id, const RevisionPath& named,
                                      Budget& budget);
/// Throws `not_found` if the document is missing or deleted.
Document require_live(std::optional<Document> document);

/// Fills an empty `revisions` from `?rev=` or `If-Match`. Throws `bad_request` unless the body's revision, the query
/// string and the header agree.
void take_named_revision(const Request& request, RevisionPath& revisions);

/// Writes the edit as the request's author. `attachment` is added to the answer's `Location`. `refusal` is as in
/// `write_once`.
Task<Response> write_and_respond(Request& request, Edit edit, std::string_view attachment = {},
                                 std::optional<Error> refusal = {});

/// The URL of a document, or of its attachment, in the request's scope.
std::string location_of(const Request& request, std::string_view id, std::string_view attachment = {});

/// The 409 of an atomic batch or a transaction. `put_results` writes the array of its results.
Response aborted_response(std::string_view reason, const std::function<void(JsonWriter&)>& put_results);

void put_written(JsonWriter& json, std::string_view id, const Revision& revision);

}  // namespace sectional
