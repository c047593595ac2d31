#pragma once

#include <string_view>

#include "base/async/call.hpp"
#include "base/crypto/crypto.hpp"
#include "server/write/edited_document.hpp"

namespace sectional {

/// Turns the `_attachments` of an edit's body, as a client wrote them, into the stubs that are stored. Inline data
/// joins the edit's blobs, an entry with `follows` takes the blob of its name, and a stub inherits from the revision
/// that the edit replaces. Throws `bad_request`, `missing_stub` or `attachment_too_large`.
void resolve_attachments(const Database& database, Edit& edit, EditedDocument& stored, Budget& budget);

/// Throws `bad_request`.
void check_attachment_name(std::string_view name);
/// Throws `attachment_too_large`.
void check_attachment_size(std::string_view name, std::uint64_t length, const Settings& settings);

/// An attachment's bytes on their way to a document's shard, a chunk at a time.
/// Unless an edit has committed its blob by then, destroying it erases what was stored.
class Upload {
 public:
  Upload(std::shared_ptr<Database> database, std::string_view id, std::string name);
  ~Upload();
  Upload(const Upload&) = delete;
  Upload& operator=(const Upload&) = delete;

  /// Throws `attachment_too_large`.
  Task<void> append(Call& call, std::string_view bytes);
  /// Adds the blob to the edit under the attachment's name.
  void finish(Edit& edit);

 private:
  std::shared_ptr<Database> database_;
  std::string name_;
  Blob blob_;
  std::string tail_;
  std::uint64_t chunks_sent_ = 0;
  DigestStream digest_{Digest::md5};
};

}  // namespace sectional
