#pragma once

#include "http/api/common/writing.hpp"

// Writes that honour `Idempotency-Key`.

namespace sectional {

bool has_idempotency_key(const Request& request);
/// Throws `bad_request` if the request has a key. It is for the writes that could not honour one, which `what` names.
void refuse_idempotency_key(const Request& request, std::string_view what);

/// The id for a document that has none. In a partition it sorts by time. Elsewhere a key counts for one document, so a
/// request with a key gets an id that is made from it.
std::string new_document_id(const Request& request);

/// Awaits a check that a write depends on. If it throws for a request with a key, the error is returned instead: the
/// write may be a repeat, which fails the check only because it has been carried out.
Task<std::optional<Error>> refusal_in(const Request& request, Task<void> check);

/// Carries out the write with `write`, or fails it with `refusal`. If the request has a key, its edits must be of one
/// partition or document, and the answer is the first that was given to that key.
Task<WriteAnswer> write_once(Request& request, WriteRequest edits, WriteFunction write,
                             std::optional<Error> refusal = {});

/// Throws the error of a write that failed, or returns it as a marked response if it is that of an earlier request.
Response failure_response(const WriteAnswer& answer);
/// Marks the response if it is that of an earlier request.
Response marking_repeat(Response response, const WriteAnswer& answer);

}  // namespace sectional
