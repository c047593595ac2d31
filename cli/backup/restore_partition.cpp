#include <fmt/core.h>

#include <algorithm>

#include "base/crypto/crypto.hpp"
#include "base/json/json_writer.hpp"
#include "cli/backup/frame_sender.hpp"
#include "cli/backup/restore_moment.hpp"
#include "cli/backup/saved_keys.hpp"
#include "cli/backup/target.hpp"
#include "cli/common/console.hpp"
#include "cli/common/progress_bar.hpp"
#include "model/attachment.hpp"
#include "query/expiry/expiry_rules.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

constexpr std::size_t kChangesInPage = 2000;

/// A document as the live database has it.
struct LiveDocument {
  /// The winner first.
  std::vector<Revision> leaves;
  bool is_deleted = false;
  /// Whether it must be deleted first, because another document needs its unique key back.
  bool is_in_the_way = false;
};

/// By the ids without their partition.
using LiveDocuments = std::map<std::string, LiveDocument, std::less<>>;

LiveDocuments list_live(Remote& remote, const PartitionKey& partition, const SavedKeys& keys) {
  LiveDocuments documents;
  for (std::string since = "0";;) {
    const auto text = remote.json(
        "GET", fmt::format("/_partition/{}/_changes?style=all_docs&include_docs={}&limit={}&since={}",
                           url_encode(partition.text()), keys.has_indexes(), kChangesInPage, url_encode(since)));
    const JsonView page(text);
    for (const auto row : page["results"].elements()) {
      auto& document =
          documents[row["id"].as_string().substr(partition.id_prefix().size())] = {{}, row["deleted"].is_true()};
      for (const auto change : row["changes"].elements())
        document.leaves.push_back(Revision::parse(change["rev"].as_string()));
      if (row["doc"].is_object() && !document.is_deleted)
        document.is_in_the_way =
            keys.is_in_the_way({row["id"].as_string(), {}, false, DocumentInput::parse(row["doc"]).body});
    }
    if (page["results"].size() < kChangesInPage) return documents;
    since = page["last_seq"].as_string();
  }
}

/// The body without what changes when the same content is written again: the revision of each attachment.
std::string content_of(std::string_view body) {
  auto attachments = stored_attachments(body);
  for (auto& attachment : attachments) attachment.revpos = 0;
  return with_attachment_stubs(body, attachments);
}

RevisionMutation child_of(const std::string& id, const Revision* parent) {
  // The hash is random, since a device may know any that the content could give.
  RevisionMutation child{id, {parent != nullptr ? parent->generation + 1 : 1, {random_uuid()}}, true, "{}"};
  if (parent != nullptr) child.path.hashes.push_back(parent->hash);
  return child;
}

/// Compares a partition of a replayed store with one of a live database, and makes the second like the first.
class PartitionRestore {
 public:
  PartitionRestore(const RestoreOptions& options, const Replay& replay, PartitionKey from, PartitionKey to)
      : options_(options), shard_(*replay.store(), budget_), from_(std::move(from)), to_(std::move(to)) {}

  void run() {
    Cursor saved(shard_.reader(), Family::documents, keys::documents(shard_.shard()) + from_.id_prefix());
    SavedKeys unique_keys(remote_);
    for (saved.seek(KeyRange::all()); unique_keys.has_indexes() && saved.next();)
      unique_keys.add(renamed_winner(saved));
    auto live = list_live(remote_, to_, unique_keys);
    const auto expiry = remote_.json("GET", "/_expiry");
    if (!JsonView(expiry)["paused"].is_true()) rules_.emplace(JsonView(expiry)["rules"]);
    std::vector<std::string> differing;
    bool has_due = false;
    for (saved.seek(KeyRange::all()); saved.next();) {
      const auto document = renamed_winner(saved);
      const auto found = live.find(saved.key());
      if (found != live.end() && is_same(document, found->second)) {
        live.erase(found);
        continue;
      }
      differing.emplace_back(saved.key());
      has_due = has_due || is_due(document);
    }
    std::erase_if(live, [&](const auto& one) {
      return one.second.is_deleted && !std::ranges::binary_search(differing, one.first);
    });
    const auto deleted =
        std::ranges::count_if(live, [&](const auto& one) { return !std::ranges::binary_search(differing, one.first); });

    if (!options_.dry_run) {
      if (has_due) pause_expiry(remote_, JsonView(expiry)["rules"]);
      write(differing, std::move(live));
    }
    print_line(fmt::format("{} {} and {} {} in {}/_partition/{}.", options_.dry_run ? "Would put back" : "Put back",
                           count_text(differing.size(), "document"), options_.dry_run ? "delete" : "deleted",
                           count_text(static_cast<std::uint64_t>(deleted)), remote_.label(), url_encode(to_.text())));
  }

 private:
  /// The document that a cursor on the saved partition is at, under the id that it is to get.
  Document renamed_winner(const Cursor& saved) {
    auto document = shard_.winner(from_.id_prefix().append(saved.key()), saved.value());
    document.id = to_.id_prefix().append(saved.key());
    return document;
  }

  /// A document counts as due if it will be before anyone could look at what the restore has brought.
  bool is_due(const Document& document) const {
    const auto due = rules_ ? rules_->due_time(document) : std::nullopt;
    return due && *due <= SystemTime().wall() + std::chrono::minutes(1);
  }

  /// The live leaves of a document, the winner first.
  std::vector<Revision> live_leaves(const std::string& id, const LiveDocument& document) {
    if (document.is_deleted || document.leaves.size() == 1)
      return document.is_deleted ? std::vector<Revision>() : document.leaves;
    const auto text = remote_.json("GET", '/' + url_encode(id) + "?conflicts=true");
    std::vector leaves{Revision::parse(JsonView(text)["_rev"].as_string())};
    for (const auto& revision : JsonView(text)["_conflicts"].strings()) leaves.push_back(Revision::parse(revision));
    return leaves;
  }

  bool is_same(const Document& saved, const LiveDocument& live) {
    auto leaves = live_leaves(saved.id, live);
    if (leaves.empty()) return false;
    const auto winner = leaves.front();
    leaves.erase(leaves.begin());
    if (from_ == to_ && winner == saved.revision && leaves == saved.conflicts) return true;
    if (!leaves.empty()) return false;
    // An earlier restore leaves the same content under another revision.
    const auto text = remote_.json("GET", '/' + url_encode(saved.id) + "?rev=" + url_encode(winner.text()));
    return content_of(DocumentInput::parse(JsonView(text)).body) == content_of(saved.body);
  }

  void send_attachment(const std::string& saved_id, const std::string& id, const Attachment& attachment) {
    BlobStore blobs(shard_.reader(), shard_.shard());
    const auto blob = blobs.find(saved_id, attachment.digest);
    if (!blob) throw Error::corrupt("The backup lacks an attachment of " + in_quotes(saved_id) + ".");
    AddBlob added{id, {attachment.digest, {new_blob_name(routing_hash(to_.text())), blob->length}}};
    for (std::uint64_t number = 0; number < blob->chunks(); ++number) {
      auto bytes = blobs.chunk(*blob, number);
      bytes.size() == kChunkBytes ? sender_.add(UploadChunk{added.blob.blob.name, number, std::move(bytes)})
                                  : void(added.blob.tail = std::move(bytes));
    }
    sender_.add(added);
  }

  /// Deletes the documents whose unique keys others need back. Those that are to come back too follow their tombstones.
  void clear_the_way(LiveDocuments& live) {
    for (auto& [name, document] : live) {
      if (!document.is_in_the_way) continue;
      const auto id = to_.id_prefix() + name;
      delete_leaves(id, document, &document.leaves.front());
      const auto deletion = child_of(id, &document.leaves.front());
      sender_.add(deletion);
      document = {{deletion.path.newest()}, true};
    }
    sender_.finish();
  }

  /// The saved content becomes the child of the winner, and every other live leaf is deleted.
  void write(const std::vector<std::string>& differing, LiveDocuments live) {
    clear_the_way(live);
    ProgressBar progress("Restoring", differing.size(), ProgressBar::Unit::documents);
    for (std::uint64_t done = 0; const auto& name : differing) {
      const auto saved = shard_.document(from_.id_prefix() + name).value();
      const auto id = to_.id_prefix() + name;
      const auto found = live.extract(name);
      auto revision = child_of(id, found ? &found.mapped().leaves.front() : nullptr);
      auto attachments = stored_attachments(saved.body);
      std::set<std::string> digests;
      for (auto& attachment : attachments) {
        if (digests.insert(attachment.digest).second) send_attachment(saved.id, id, attachment);
        // A replicator fetches only the attachments that are newer than the revisions which it has.
        attachment.revpos = revision.path.generation;
      }
      revision.deleted = false;
      revision.body = with_attachment_stubs(saved.body, attachments);
      sender_.add(revision);
      if (found) delete_leaves(id, found.mapped(), &found.mapped().leaves.front());
      progress.set(++done);
    }
    for (const auto& [name, document] : live) delete_leaves(to_.id_prefix() + name, document, nullptr);
    sender_.finish();
  }

  void delete_leaves(const std::string& id, const LiveDocument& document, const Revision* except) {
    // The winner goes last, so that no other leaf takes its place, with a unique key that may be taken.
    const auto leaves = live_leaves(id, document);
    for (auto leaf = leaves.rbegin(); leaf != leaves.rend(); ++leaf) {
      if (except == nullptr || *leaf != *except) sender_.add(child_of(id, &*leaf));
    }
  }

  const RestoreOptions& options_;
  Remote remote_{options_.database};
  FrameSender sender_{options_.database};
  Budget budget_ = Budget::unlimited();
  ShardReader shard_;
  const PartitionKey from_;
  const PartitionKey to_;
  /// The live database's, unless they are paused.
  std::optional<ExpiryRules> rules_;
};

}  // namespace

void restore_partition(const RestoreOptions& options, const backups::Archive& archive, const Moment& moment) {
  const auto& from = moment.partition.value();
  const auto to = options.as ? PartitionKey::parse(*options.as) : from;
  Remote remote(options.database);
  const auto path = "/_quotas/" + url_encode(to.text());
  if (const auto quota = remote.json("GET", path); !JsonView(quota)["access"].equals("open")) {
    throw Error::bad_request(fmt::format(R"(The partition {} is {}. To open it, PUT {{"access":"open"}} to {}{}.)",
                                         in_quotes(to.text()), JsonView(quota)["access"].as_text(), remote.label(),
                                         path));
  }
  const Replay replay(archive, moment, "Reading");
  // A mistyped key would otherwise delete all of the partition that it is restored as.
  if (const auto counters = replay.counters(); counters.documents + counters.deleted == 0)
    throw Error::bad_request("The backup has no document in the partition " + in_quotes(from.text()) +
                             " at that time.");
  PartitionRestore(options, replay, from, to).run();
}

}  // namespace sectional
