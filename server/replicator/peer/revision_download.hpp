#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "base/json/json_view.hpp"
#include "net/multipart.hpp"
#include "net/spool.hpp"

namespace sectional::replicator {

/// Thrown to end a download that would bring an attachment of more bytes than the limit.
struct AttachmentTooLarge {
  std::string name;
};

/// One revision with its attachments, in a spool file as the source sends it: `multipart/related`, or JSON with Base64.
/// It is checked as it arrives, so a target is never sent a damaged or a different document, and the file never grows
/// much past what the source has declared.
///
/// `append` and `finish` throw `AttachmentTooLarge`, or an `Error`, which is `unavailable` if the body was cut short.
class RevisionDownload {
 public:
  /// `document` is the revision with stubs for its attachments.
  RevisionDownload(JsonView document, std::uint64_t max_attachment_bytes, const std::filesystem::path& spool_folder);

  const std::string& id() const { return id_; }
  const std::string& revision() const { return revision_; }
  const std::string& content_type() const { return content_type_; }
  const Spool& spool() const { return spool_; }

  /// Starts a body, and drops any earlier one. Only an answer to `atts_since` may have stubs.
  void begin(std::string_view content_type, bool may_have_stubs);
  void append(std::string_view bytes);
  void finish();

 private:
  /// What has arrived of one body.
  struct Body {
    bool may_have_stubs = false;
    /// The parser of a multipart body, or nothing if the body is JSON.
    std::optional<MultipartParser> parser;
    /// The document's JSON without the bulk of any Base64, and the length of the run of Base64 at its end.
    std::string outline;
    std::size_t base64_run = 0;
    bool has_document = false;
    /// The declared lengths of the parts that have not ended, and how much of the present one has come.
    std::multiset<std::uint64_t> awaited_parts;
    std::uint64_t part_bytes = 0;
    bool has_closing_boundary = false;
  };

  void read_parts();
  void end_part();
  void add_to_outline(std::string_view bytes);
  void check_document();
  [[noreturn]] void reject(const std::string& fault) const;
  [[noreturn]] void reject_as_cut_short() const;

  const std::string id_;
  const std::string revision_;
  const std::uint64_t max_attachment_bytes_;
  std::size_t attachment_count_ = 0;
  /// The most bytes that a valid body can have.
  std::uint64_t max_body_bytes_;
  /// The name of an attachment whose stub is over the limit. That does no harm if the target has it already.
  std::optional<std::string> oversized_;
  Spool spool_;
  std::string content_type_;
  Body body_;
};

}  // namespace sectional::replicator
