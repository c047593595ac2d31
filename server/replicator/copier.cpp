#include "server/replicator/copier.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <limits>
#include <map>

#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "config/settings.hpp"
#include "model/ids.hpp"
#include "server/replicator/peer/revision_download.hpp"
#include "server/replicator/peer/revision_json.hpp"

namespace sectional::replicator {
namespace {

constexpr std::size_t kMostReadBytes = std::size_t{8} << 20;
constexpr std::size_t kMostWriteBytes = std::size_t{2} << 20;
constexpr std::size_t kMostReadCount = 10'000;
constexpr std::size_t kMostShownIdBytes = 2000;
/// One document may take this much memory even if this server would not store it, so that the target gets to decide.
constexpr std::size_t kLeastDocumentLimit = std::size_t{64} << 20;

std::size_t count_revisions(std::span<const Leaves> documents) {
  std::size_t count = 0;
  for (const auto& leaves : documents) count += leaves.revisions.size();
  return count;
}

/// Any other id would name one of the target's routes, such as `_security`.
bool can_replicate(std::string_view id) {
  return is_design_id(id) || (!id.empty() && !id.starts_with('_'));
}

}  // namespace

void Copier::copy(std::vector<Leaves> changes) {
  progress_.revisions_checked += count_revisions(changes);
  std::erase_if(changes, [this](const Leaves& leaves) {
    if (can_replicate(leaves.id)) return false;
    count_failure({leaves.id, "illegal_docid", "No database can hold a document with this id."},
                  leaves.revisions.size());
    return true;
  });
  std::vector<Leaves> missing;
  for (auto& leaves : changes) leaves.id.insert(0, id_prefix_);
  if (!changes.empty()) find_missing(changes, missing);
  for (auto& leaves : missing) leaves.id.erase(0, id_prefix_.size());
  progress_.missing_revisions_found += count_revisions(missing);

  for (std::span<const Leaves> rest = missing; !rest.empty();) {
    const auto batch = rest.first(std::min(rest.size(), read_count_));
    if (copy_batch(batch)) rest = rest.subspan(batch.size());
  }
  flush();
}

// CouchDB refuses a whole request for one id that it dislikes, so a refused request is halved until that id is alone.
// Its revisions then count as missing, and the target accepts or refuses them when they are written.
void Copier::find_missing(std::span<const Leaves> offered, std::vector<Leaves>& missing) {
  if (auto lacking = target_.missing(offered)) {
    std::ranges::move(*lacking, std::back_inserter(missing));
  } else if (offered.size() == 1) {
    missing.push_back(offered.front());
  } else {
    find_missing(offered.first(offered.size() / 2), missing);
    find_missing(offered.subspan(offered.size() / 2), missing);
  }
}

/// Returns false if the batch is too large, and must be tried again with fewer documents.
bool Copier::copy_batch(std::span<const Leaves> wanted) {
  auto batch = source_.read_batch(wanted, kMostReadBytes);
  if (!batch && wanted.size() > 1) {
    read_count_ = std::max<std::size_t>(1, wanted.size() / 4);
    return false;
  }
  progress_.bulk_get_attempts += count_revisions(wanted);

  std::map<std::string, std::vector<std::string>> found;
  std::size_t bytes = 0;
  for (auto& document : std::move(batch).value_or(std::vector<std::string>())) {
    bytes += document.size();
    auto id = JsonView(document)["_id"].as_string();
    found[std::move(id)].push_back(std::move(document));
  }
  if (bytes > 0) read_count_ = std::clamp<std::size_t>(wanted.size() * kMostReadBytes / 2 / bytes, 1, kMostReadCount);

  for (const auto& leaves : wanted) {
    if (auto documents = std::move(found[leaves.id]); covers(documents, leaves.revisions)) {
      progress_.bulk_get_docs += documents.size();
      for (auto& document : documents) accept(std::move(document), leaves);
      continue;
    }
    for (const auto& revision : leaves.revisions) {
      for (auto& document : read_singly(leaves.id, revision)) accept(std::move(document), leaves);
    }
  }
  return true;
}

std::vector<std::string> Copier::read_singly(const std::string& id, const std::string& revision) {
  // The answer also holds the document's history and stubs.
  const auto limit = std::max<std::size_t>(kLeastDocumentLimit, settings_.max_document_size() + kMostReadBytes);
  if (auto documents = source_.read_one(id, revision, limit)) return std::move(*documents);
  throw replication_failed("Document `" + excerpt(id) + "` of " + source_.endpoint().label + " has more than " +
                           std::to_string(limit) +
                           " bytes. Raise couchdb/max_document_size on this server, or leave it out with a selector.");
}

/// It asks by `_bulk_get` first, since there the id is in the body, where no proxy rewrites it.
bool Copier::is_still_leaf(const std::string& id, const std::string& revision) {
  const Leaves wanted{id, {revision}};
  auto leaves = source_.read_batch({&wanted, 1}, kMostReadBytes).value_or(std::vector<std::string>());
  if (!covers(leaves, wanted.revisions)) leaves = read_singly(id, revision);
  return std::ranges::any_of(leaves, [&](const std::string& leaf) { return JsonView(leaf)["_rev"].equals(revision); });
}

void Copier::accept(std::string document, const Leaves& wanted) {
  ++progress_.docs_read;
  const JsonView json(document);
  if (!json["_attachments"].members().empty()) return copy_with_attachments(json, wanted);
  if (!id_prefix_.empty()) {
    const auto id = json["_id"];
    document.replace(static_cast<std::size_t>(id.text().data() - document.data()), id.text().size(),
                     json_string(id_prefix_ + id.as_string()));
  }
  if (unwritten_bytes_ + document.size() > kMostWriteBytes) flush();
  unwritten_bytes_ += document.size();
  unwritten_.push_back(std::move(document));
}

void Copier::copy_with_attachments(JsonView document, const Leaves& wanted) {
  // The limit protects this server's disk from other servers' attachments, so a push of its own is exempt.
  const bool is_push = source_.endpoint().is_local() && !target_.endpoint().is_local();
  const auto limit = is_push ? std::numeric_limits<std::uint64_t>::max() : settings_.max_attachment_size();
  RevisionDownload download(document, limit, spool_folder_);
  try {
    for (std::span<const std::string> ancestors = wanted.ancestors;; ancestors = {}) {
      if (const auto not_found = source_.download(download, ancestors)) {
        if (is_still_leaf(wanted.id, download.revision())) throw replication_failed(not_found->reason());
        // The revision was replaced or purged after it was read. Whatever replaced it is further on in the feed.
        return;
      }
      auto refusal = target_.upload(download, id_prefix_ + download.id());
      if (!refusal) break;
      if (ancestors.empty()) return count_failure(std::move(*refusal));
      // The target may have lost an attachment that was left out, so the next try leaves out none.
    }
    ++progress_.docs_written;
  } catch (const AttachmentTooLarge& attachment) {
    const auto reason = "Attachment `" + excerpt(attachment.name) + "` of `" + excerpt(wanted.id) + "` has more than " +
                        std::to_string(limit) + " bytes, which is this server's couchdb/max_attachment_size.";
    // This server's limit is a refusal only where this server is the target.
    if (!target_.endpoint().is_local()) throw replication_failed(reason);
    count_failure({wanted.id, "attachment_too_large", reason});
  }
}

void Copier::flush() {
  if (!unwritten_.empty()) write(unwritten_);
  unwritten_.clear();
  unwritten_bytes_ = 0;
}

void Copier::write(std::span<const std::string> documents) {
  if (auto refusals = target_.write_batch(documents)) {
    progress_.docs_written += documents.size() - std::min(documents.size(), refusals->size());
    for (auto& refusal : *refusals) count_failure(std::move(refusal));
  } else {
    write(documents.first(documents.size() / 2));
    write(documents.subspan(documents.size() / 2));
  }
}

void Copier::count_failure(Refusal refusal, std::size_t revisions) {
  spdlog::warn("replication to {} skips {}: {}: {}", target_.endpoint().label, excerpt(refusal.id), refusal.error,
               refusal.reason);
  refusal.id = excerpt(refusal.id, kMostShownIdBytes);
  progress_.doc_write_failures += revisions;
  progress_.last_write_failure = std::move(refusal);
}

}  // namespace sectional::replicator
