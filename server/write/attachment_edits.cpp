#include "server/write/attachment_edits.hpp"

#include <map>

#include "base/text.hpp"
#include "config/settings.hpp"
#include "model/attachment.hpp"
#include "server/peers/shared_database.hpp"
#include "server/write/submission.hpp"

namespace sectional {
namespace {

constexpr std::size_t kMostNameBytes = 4096;

std::string digest_text(std::string_view md5) {
  return "md5-" + to_base64(md5);
}

class Resolver {
 public:
  Resolver(const Database& database, Edit& edit, EditedDocument& stored, Budget& budget)
      : database_(database), shard_(database.shard_of(edit.id)), edit_(edit), stored_(stored), budget_(budget) {
    stored_.turn_to(edit);
  }

  void run() {
    std::vector<Attachment> resolved;
    for (const auto& [name, entry] : attachments_member(edit_.body).members()) {
      budget_.spend_bytes(entry.text().size() * 4);
      auto text = name.as_string();
      check_attachment_name(text);
      resolved.push_back(entry["stub"].is_true() ? from_stub(text, entry) : from_data(std::move(text), entry));
    }
    edit_.body = with_attachment_stubs(edit_.body, resolved);
  }

 private:
  bool replicated() const { return edit_.mode == EditMode::replicated; }

  /// The generation of the revision that the edit will make.
  std::uint64_t generation() {
    if (!edit_.revisions.empty()) return edit_.revisions.generation + (replicated() ? 0 : 1);
    return stored_.tree().empty() ? 1 : stored_.tree().winner().revision.generation + 1;
  }

  Attachment from_data(std::string name, JsonView entry) {
    const auto invalid = [&] { return Error::bad_request("Invalid attachment data for " + excerpt(name)); };
    if (const auto data = entry["data"]; data.is_string()) {
      auto text = data.as_string();
      // Tools such as `base64` wrap their output in lines.
      std::erase_if(text, [](char next) { return next == '\n' || next == '\r' || next == ' ' || next == '\t'; });
      auto bytes = from_base64(text);
      if (!bytes || entry["encoding"].equals("gzip")) throw invalid();
      check_attachment_size(name, bytes->size(), database_.settings());
      edit_.blobs[name] = {
          digest_text(md5({*bytes})), {new_blob_name(database_.hash_of(edit_.id)), bytes->size()}, std::move(*bytes)};
    }
    const auto blob = edit_.blobs.find(name);
    if (blob == edit_.blobs.end()) throw invalid();
    const auto revpos = replicated() ? entry["revpos"].as_integer().value_or(0) : 0;
    return {std::move(name), entry["content_type"].string_or("application/octet-stream"),
            revpos > 0 ? static_cast<std::uint64_t>(revpos) : generation(), blob->second.digest,
            blob->second.blob.length};
  }

  /// The attachments of the newest revision on the edit's path whose body the shard has.
  const std::map<std::string, Attachment>& inherited() {
    if (inherited_) return *inherited_;
    inherited_.emplace();
    for (std::size_t step = 0; step < edit_.revisions.hashes.size(); ++step) {
      const auto* found = stored_.find(edit_.revisions.at(step));
      if (found == nullptr) continue;
      for (auto& attachment : stored_attachments(found->document.body)) {
        inherited_->emplace(attachment.name, attachment);
      }
      return *inherited_;
    }
    if (!replicated() && !stored_.tree().empty()) throw Error::conflict();
    return *inherited_;
  }

  // CouchDB's digest of a compressible attachment is that of its gzipped form, so a stub is matched by name first.
  Attachment from_stub(const std::string& name, JsonView stub) {
    const auto revpos = static_cast<std::uint64_t>(stub["revpos"].as_integer().value_or(0));
    const auto digest = stub["digest"].string_or("");
    if (const auto found = inherited().find(name); found != inherited().end()) {
      if (!replicated() || revpos == 0 || revpos == found->second.revpos) return found->second;
    }
    const auto blob = replicated() ? shard_->blob(edit_.id, digest, budget_) : std::nullopt;
    if (!blob || !stub["content_type"].is_string()) throw missing_stub(edit_.id, name);
    return {name, stub["content_type"].as_string(), std::min(revpos, generation()), digest, blob->length};
  }

  const Database& database_;
  const std::shared_ptr<Shard> shard_;
  Edit& edit_;
  EditedDocument& stored_;
  Budget& budget_;
  std::optional<std::map<std::string, Attachment>> inherited_;
};

}  // namespace

void resolve_attachments(const Database& database, Edit& edit, EditedDocument& stored, Budget& budget) {
  Resolver(database, edit, stored, budget).run();
}

void check_attachment_name(std::string_view name) {
  if (name.size() > kMostNameBytes || !is_utf8(name)) {
    throw Error::bad_request("An attachment's name must be UTF-8, of at most 4096 bytes.");
  }
  if (name.starts_with('_')) {
    throw Error::bad_request("Attachment name '" + excerpt(name) + "' starts with prohibited character '_'");
  }
}

void check_attachment_size(std::string_view name, std::uint64_t length, const Settings& settings) {
  if (length > settings.max_attachment_size())
    throw Error(ErrorKind::too_large, "attachment_too_large", excerpt(name)).because(ErrorCause::attachment_size_limit);
}

Upload::Upload(std::shared_ptr<Database> database, std::string_view id, std::string name)
    : database_(std::move(database)), name_(std::move(name)), blob_{new_blob_name(database_->hash_of(id))} {}

Upload::~Upload() {
  if (chunks_sent_ == 0) return;
  apply_mutation(*database_, AbandonUpload{blob_.name}, [](const std::optional<Error>& /*error*/) {});
}

Task<void> Upload::append(Call& call, std::string_view bytes) {
  blob_.length += bytes.size();
  check_attachment_size(name_, blob_.length, database_->settings());
  digest_.update(bytes);
  while (tail_.size() + bytes.size() >= kChunkBytes) {
    const auto taken = kChunkBytes - tail_.size();
    tail_ += bytes.substr(0, taken);
    bytes.remove_prefix(taken);
    UploadChunk chunk{blob_.name, chunks_sent_++, std::exchange(tail_, {}),
                      static_cast<std::uint64_t>(database_->shared()->self().session)};
    Pending<void> stored(call.home());
    apply_mutation(*database_, std::move(chunk), [deliver = stored.deliver()](const std::optional<Error>& error) {
      deliver.result_of([&] {
        if (error) throw *error;
      });
    });
    co_await stored;
  }
  tail_ += bytes;
}

void Upload::finish(Edit& edit) {
  edit.blobs[name_] = {digest_text(digest_.finish()), blob_, std::move(tail_)};
}

}  // namespace sectional
