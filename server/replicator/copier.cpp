#include "server/replicator/copier.hpp"

#include <spdlog/spdlog.h>

#include <map>

#include "model/ids.hpp"
#include "model/text.hpp"
#include "net/spool.hpp"

namespace sectional::replicator {
namespace {

constexpr std::size_t kMostReadBytes = std::size_t{8} << 20;
constexpr std::size_t kMostWriteBytes = std::size_t{2} << 20;
constexpr std::size_t kMostReadCount = 10'000;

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
    if (!can_replicate(leaves.id)) count_failure(leaves.id, "the id is reserved", leaves.revisions.size());
    return !can_replicate(leaves.id);
  });
  std::vector<Leaves> missing;
  if (!changes.empty()) find_missing(changes, missing);
  progress_.missing_revisions_found += count_revisions(missing);

  for (std::span<const Leaves> rest = missing; !rest.empty();) {
    const auto batch = rest.first(std::min(rest.size(), read_count_));
    if (copy_batch(batch)) rest = rest.subspan(batch.size());
  }
  flush();
}

// CouchDB refuses a whole request for one id that it dislikes, so a refused request is halved until that id is alone.
void Copier::find_missing(std::span<const Leaves> offered, std::vector<Leaves>& missing) {
  auto reply = target_.missing(offered);
  if (reply.outcome == BatchOutcome::done) {
    std::ranges::move(reply.items, std::back_inserter(missing));
  } else if (offered.size() == 1) {
    count_failure(offered.front().id, reply.reason, offered.front().revisions.size());
  } else {
    find_missing(offered.first(offered.size() / 2), missing);
    find_missing(offered.subspan(offered.size() / 2), missing);
  }
}

/// False if it must be tried again with fewer documents.
bool Copier::copy_batch(std::span<const Leaves> wanted) {
  auto reply = source_.read_batch(wanted, kMostReadBytes);
  if (reply.outcome == BatchOutcome::too_large && wanted.size() > 1) {
    read_count_ = std::max<std::size_t>(1, wanted.size() / 4);
    return false;
  }
  progress_.bulk_get_attempts += count_revisions(wanted);

  std::map<std::string, std::vector<std::string>> found;
  std::size_t bytes = 0;
  for (auto& document : reply.items) {
    bytes += document.size();
    auto id = JsonView(document)["_id"].as_string();
    found[std::move(id)].push_back(std::move(document));
  }
  if (bytes > 0) read_count_ = std::clamp<std::size_t>(wanted.size() * kMostReadBytes / 2 / bytes, 1, kMostReadCount);

  for (const auto& leaves : wanted) {
    const auto documents = found.extract(leaves.id);
    if (documents.empty()) {
      copy_singly(leaves);
      continue;
    }
    progress_.bulk_get_docs += documents.mapped().size();
    for (auto& document : documents.mapped()) accept(std::move(document), leaves);
  }
  return true;
}

void Copier::copy_singly(const Leaves& wanted) {
  for (const auto& revision : wanted.revisions) {
    auto reply = source_.read_one(wanted.id, revision);
    if (reply.outcome != BatchOutcome::done) count_failure(wanted.id, reply.reason);
    for (auto& document : reply.items) accept(std::move(document), wanted);
  }
}

void Copier::accept(std::string document, const Leaves& wanted) {
  ++progress_.docs_read;
  const JsonView json(document);
  if (!json["_attachments"].members().empty()) return copy_with_attachments(wanted, json["_rev"].as_string());
  if (unwritten_bytes_ + document.size() > kMostWriteBytes) flush();
  unwritten_bytes_ += document.size();
  unwritten_.push_back(std::move(document));
}

void Copier::copy_with_attachments(const Leaves& wanted, const std::string& revision) {
  Spool spool(spool_folder_);
  for (std::span<const std::string> ancestors = wanted.ancestors;; ancestors = {}) {
    const auto media_type = source_.download(wanted.id, revision, ancestors, spool);
    // It has been replaced or purged since it was read, and whatever replaced it is further on in the feed.
    if (!media_type) return;
    const auto refusal = target_.upload(wanted.id, *media_type, spool);
    if (!refusal) break;
    if (ancestors.empty()) return count_failure(wanted.id, *refusal);
    // The target may have lost an attachment that was left out, so the next try leaves out none.
  }
  ++progress_.docs_written;
}

void Copier::flush() {
  if (!unwritten_.empty()) write(unwritten_);
  unwritten_.clear();
  unwritten_bytes_ = 0;
}

void Copier::write(std::span<const std::string> documents) {
  const auto reply = target_.write_batch(documents);
  if (reply.outcome == BatchOutcome::done) {
    for (const auto& refusal : reply.items) count_failure(refusal.id, refusal.reason);
    progress_.docs_written += documents.size() - std::min(documents.size(), reply.items.size());
  } else if (documents.size() == 1) {
    count_failure(JsonView(documents.front())["_id"].as_string(), reply.reason);
  } else {
    write(documents.first(documents.size() / 2));
    write(documents.subspan(documents.size() / 2));
  }
}

void Copier::count_failure(std::string_view id, const std::string& reason, std::size_t revisions) {
  progress_.doc_write_failures += revisions;
  spdlog::warn("replication to {} skips {}: {}", target_.endpoint().label, excerpt(id), reason);
}

}  // namespace sectional::replicator
