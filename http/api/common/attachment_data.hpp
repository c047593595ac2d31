#pragma once

#include <memory>

#include "model/attachment.hpp"
#include "query/result_writer.hpp"
#include "server/read/query_source.hpp"

// Streams attachment data inside a response. A writer leaves a short reference where the bytes go. It starts with a
// NUL, which cannot occur in JSON or a header. `with_attachment_data` replaces it with the bytes, a chunk at a time.

namespace sectional {

enum class AttachmentForm { base64, bytes };

void put_attachment_reference(std::string& out, std::string_view id, const Attachment& attachment, AttachmentForm form);

/// Rewrites the stubs of the attachments newer than generation `known`, and returns those attachments. With `base64` a
/// stub gets a `data` member that holds a reference, and with `bytes` it is marked `follows`.
std::vector<Attachment> expand_stubs(Document& document, std::uint64_t known, AttachmentForm form);

std::unique_ptr<ResultWriter> with_attachment_data(QuerySource& source, std::unique_ptr<ResultWriter> writer);

/// Throws `not_found`.
Blob find_blob(Shard& shard, std::string_view id, std::string_view digest, Budget& budget);

}  // namespace sectional
