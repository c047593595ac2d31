#pragma once

#include <list>

#include "http/request/request.hpp"
#include "server/write/attachment_edits.hpp"

// Attachments that stream to their shard before their edit is written. Keep the `Uploads` alive until the edit commits.

namespace sectional {

using Uploads = std::list<Upload>;

/// Stores the request's body as the edit's blob of that name.
Task<void> upload_body(Request& request, const std::string& name, Edit& edit, Uploads& uploads);

/// Reads a `multipart/related` document whose id is `edit.id` into the edit: the JSON, and then the attachments that it
/// marks with `follows`.
Task<void> upload_multipart(Request& request, Edit& edit, Uploads& uploads);

/// Gives the edit, whose body is that of the document `source_id` in the request's database, its own copy of every
/// attachment in `destination`.
Task<void> upload_copies(Request& request, std::string_view source_id, std::shared_ptr<Database> destination,
                         Edit& edit, Uploads& uploads);

}  // namespace sectional
