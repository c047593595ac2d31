#include "server/replicator/peer/revision_download.hpp"

#include <algorithm>
#include <cctype>

#include "base/json/json_parse.hpp"
#include "base/text.hpp"
#include "server/replicator/peer/refusal.hpp"
#include "server/replicator/peer/revision_json.hpp"

namespace sectional::replicator {
namespace {

/// Room for boundaries and headers, in a body and for each of its attachments.
constexpr std::uint64_t kBodyOverheadBytes = 64 << 10;
constexpr std::uint64_t kPartOverheadBytes = 16 << 10;
/// Longer than any id or name that fits in a URL.
constexpr std::size_t kLongestKeptRun = 16 << 10;

std::optional<std::uint64_t> length_of(JsonView number) {
  const auto value = number.as_integer();
  return value && *value >= 0 ? std::optional(static_cast<std::uint64_t>(*value)) : std::nullopt;
}

bool is_base64(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '+' || letter == '/';
}

}  // namespace

RevisionDownload::RevisionDownload(JsonView document, std::uint64_t max_attachment_bytes,
                                   const std::filesystem::path& spool_folder)
    : id_(document["_id"].as_string()),
      revision_(document["_rev"].as_string()),
      max_attachment_bytes_(max_attachment_bytes),
      max_body_bytes_(2 * document.text().size() + kBodyOverheadBytes),
      spool_(spool_folder) {
  for (const auto& [name, stub] : document["_attachments"].members()) {
    ++attachment_count_;
    const auto declared = length_of(stub["length"]).value_or(max_attachment_bytes);
    if (declared > max_attachment_bytes) oversized_ = name.as_string();
    // Base64 makes it a third longer.
    const auto length = std::min(declared, max_attachment_bytes);
    max_body_bytes_ += length + length / 2 + kPartOverheadBytes;
  }
}

void RevisionDownload::begin(std::string_view content_type, bool may_have_stubs) {
  spool_.clear();
  body_ = {.may_have_stubs = may_have_stubs};
  const bool is_multipart = lower_case(content_type).starts_with("multipart/related");
  content_type_ = is_multipart ? content_type : "application/json";
  if (is_multipart) body_.parser.emplace(content_type);
}

void RevisionDownload::append(std::string_view bytes) {
  if (spool_.size() + bytes.size() > max_body_bytes_) {
    if (oversized_) throw AttachmentTooLarge{*oversized_};
    reject("is larger than its stubs declare");
  }
  if (body_.parser) {
    body_.parser->feed(bytes);
    read_parts();
  } else {
    add_to_outline(bytes);
  }
  spool_.append(bytes);
}

void RevisionDownload::finish() {
  if (!body_.parser) return check_document();
  if (!body_.has_closing_boundary) reject_as_cut_short();
  if (!body_.has_document || !body_.awaited_parts.empty()) reject("lacks one of its parts");
}

void RevisionDownload::read_parts() {
  using enum MultipartParser::Event;
  auto& parser = body_.parser.value();
  while (!body_.has_closing_boundary) {
    const auto event = parser.next();
    if (event == needs_input) return;
    if (event == done) body_.has_closing_boundary = true;
    if (event == part_ends) end_part();
    if (event != data) continue;
    if (!body_.has_document) {
      add_to_outline(parser.data());
      continue;
    }
    body_.part_bytes += parser.data().size();
    if (body_.awaited_parts.empty() || body_.part_bytes > *body_.awaited_parts.rbegin()) {
      reject("has an attachment that is longer than it declares");
    }
  }
}

void RevisionDownload::end_part() {
  if (!body_.has_document) return check_document();
  const auto awaited = body_.awaited_parts.find(std::exchange(body_.part_bytes, 0));
  if (awaited == body_.awaited_parts.end()) reject("has an attachment of another length than it declares");
  body_.awaited_parts.erase(awaited);
}

// Shortening a run of Base64 neither mends JSON nor breaks it, and keeps inline attachments out of memory.
void RevisionDownload::add_to_outline(std::string_view bytes) {
  for (const char letter : bytes) {
    body_.base64_run = is_base64(letter) ? body_.base64_run + 1 : 0;
    if (body_.base64_run <= kLongestKeptRun) body_.outline += letter;
  }
}

void RevisionDownload::check_document() {
  const auto text = parse_json_or_missing(body_.outline, kMaxDepth);
  if (text.empty()) {
    if (body_.outline.empty() || body_.outline.starts_with('{')) reject_as_cut_short();
    reject("is not JSON");
  }
  const JsonView document(text);
  if (!is_revision(document) || !document["_id"].equals(id_) || !document["_rev"].equals(revision_)) {
    reject("is not the revision that was asked for");
  }
  if (document["_attachments"].size() != attachment_count_) reject("has other attachments than that revision");
  for (const auto& [name, attachment] : document["_attachments"].members()) {
    if (attachment["data"].is_string() || (attachment["stub"].is_true() && body_.may_have_stubs)) continue;
    const auto length = length_of(attachment["length"]);
    if (!body_.parser || !attachment["follows"].is_true() || !length) reject("lacks the bytes of an attachment");
    if (*length > max_attachment_bytes_) throw AttachmentTooLarge{name.as_string()};
    body_.awaited_parts.insert(length_of(attachment["encoded_length"]).value_or(*length));
  }
  body_.has_document = true;
}

void RevisionDownload::reject(const std::string& fault) const {
  throw replication_failed("what it sent for document `" + excerpt(id_) + "` " + fault);
}

void RevisionDownload::reject_as_cut_short() const {
  throw Error::unavailable("what it sent for document `" + excerpt(id_) + "` is cut short");
}

}  // namespace sectional::replicator
