#pragma once

#include <memory>

#include "model/attachment.hpp"
#include "query/result_writer.hpp"
#include "server/read/query_source.hpp"

// Attachments' bytes inside an answer. A writer leaves a short reference where the bytes go, starting with a NUL,
// which no JSON or header holds. `with_attachment_data` replaces each by the bytes, a chunk at a time.

namespace sectional {

enum class AttachmentForm { base64, bytes };

void put_attachment_reference(std::string& out, std::string_view id, const Attachment& attachment, AttachmentForm form);

/// Rewrites the stubs of the attachments that are newer than generation `known`: to `data` with a reference, or for
/// `bytes` to `follows`. Returns those attachments.
std::vector<Attachment> expand_stubs(Document& document, std::uint64_t known, AttachmentForm form);

std::unique_ptr<ResultWriter> with_attachment_data(QuerySource& source, std::unique_ptr<ResultWriter> writer);

/// Throws `not_found`.
Blob find_blob(Shard& shard, std::string_view id, std::string_view digest, Budget& budget);

}  // namespace sectional
