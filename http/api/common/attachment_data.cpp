#include "http/api/common/attachment_data.hpp"

#include "base/bytes.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"

namespace sectional {
namespace {

class Splicer final : public ResultWriter {
 public:
  Splicer(QuerySource& source, std::unique_ptr<ResultWriter> writer) : source_(source), writer_(std::move(writer)) {}

  bool write_next(std::string& out) override {
    if (next_chunk_ < blob_.chunks()) {
      const auto bytes = shard_->chunk(blob_, next_chunk_++, source_.budget());
      out += form_ == AttachmentForm::base64 ? to_base64(bytes) : bytes;
    } else {
      if (unread_.empty()) {
        text_.clear();
        more_ = writer_->write_next(text_);
        unread_ = text_;
      }
      copy_up_to_reference(out);
    }
    return more_ || !unread_.empty() || next_chunk_ < blob_.chunks();
  }

  bool wants_flush() const override { return writer_->wants_flush(); }
  void validate_remaining() override { writer_->validate_remaining(); }

 private:
  void copy_up_to_reference(std::string& out) {
    const auto plain = unread_.substr(0, unread_.find('\0'));
    out += plain;
    unread_.remove_prefix(plain.size());
    if (unread_.empty()) return;
    ByteReader reference(unread_.substr(1));
    form_ = static_cast<AttachmentForm>(reference.byte());
    const auto id = reference.sized();
    shard_ = &source_.shard_of(id);
    blob_ = find_blob(*shard_, id, reference.sized(), source_.budget());
    next_chunk_ = 0;
    unread_ = reference.rest();
  }

  QuerySource& source_;
  std::unique_ptr<ResultWriter> writer_;
  std::string text_;
  std::string_view unread_;
  bool more_ = true;
  Shard* shard_ = nullptr;
  Blob blob_;
  AttachmentForm form_ = AttachmentForm::bytes;
  std::uint64_t next_chunk_ = 0;
};

}  // namespace

void put_attachment_reference(std::string& out, std::string_view id, const Attachment& attachment,
                              AttachmentForm form) {
  out += '\0';
  out += static_cast<char>(form);
  put_sized(out, id);
  put_sized(out, attachment.digest);
}

std::vector<Attachment> expand_stubs(Document& document, std::uint64_t known, AttachmentForm form) {
  std::vector<Attachment> expanded;
  if (!has_attachments(document.body)) return expanded;
  std::string entries;
  JsonWriter json(entries);
  json.begin_object();
  for (const auto& attachment : stored_attachments(document.body)) {
    const bool is_new = known == 0 || attachment.revpos > known;
    attachment.begin_json(json);
    if (is_new && form == AttachmentForm::base64) {
      put_attachment_reference(json.key("data").next_value() += '"', document.id, attachment, form);
      entries += '"';
    } else {
      json.member("length", attachment.length).member(is_new ? "follows" : "stub", true);
    }
    json.end_object();
    if (is_new) expanded.push_back(attachment);
  }
  json.end_object();
  document.body = with_attachments_member(document.body, entries);
  return expanded;
}

std::unique_ptr<ResultWriter> with_attachment_data(QuerySource& source, std::unique_ptr<ResultWriter> writer) {
  return std::make_unique<Splicer>(source, std::move(writer));
}

Blob find_blob(Shard& shard, std::string_view id, std::string_view digest, Budget& budget) {
  auto blob = shard.blob(id, digest, budget);
  if (!blob) throw Error::not_found("Document is missing attachment");
  return std::move(*blob);
}

}  // namespace sectional
