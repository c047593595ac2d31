#include "server/check/documents.hpp"

#include "base/bytes.hpp"
#include "base/crypto/crypto.hpp"
#include "base/text.hpp"
#include "model/attachment.hpp"
#include "server/check/expect.hpp"
#include "storage/shard/ancestry.hpp"
#include "storage/shard/blobs.hpp"
#include "storage/shard/keys.hpp"
#include "storage/shard/partition_usage.hpp"

namespace sectional {
namespace {

class DocumentCheck {
 public:
  DocumentCheck(const ShardStore& store, HashRange range, const ReportProblem& report_problem)
      : store_(store), range_(range), report_problem_(report_problem) {}

  std::uint64_t run() {
    const auto id = store_.id();
    auto documents = each(Family::documents, keys::documents(id), &DocumentCheck::check_document);
    documents += each(Family::documents, keys::tombstones(id), &DocumentCheck::check_tombstone);
    each(Family::documents, keys::local_documents(id), &DocumentCheck::check_local);
    each(Family::documents, keys::answers(id), &DocumentCheck::check_answer);
    each(Family::documents, keys::usage(id), &DocumentCheck::check_usage);
    each(Family::documents, keys::purge_records(id), &DocumentCheck::check_purge_record);
    each(Family::documents, keys::ancestries(id), &DocumentCheck::count_segment);
    if (stored_segments_ > owned_segments_) report_problem_("Some segments of revisions belong to no document.");
    each(Family::documents, keys::conflict_bodies(id), &DocumentCheck::check_conflict_owner);
    each(Family::history, keys::shard(id), &DocumentCheck::check_old_body);
    each(Family::attachments, blobs_.key(BlobStore::kBlobs), &DocumentCheck::check_blob);
    each(Family::attachments, blobs_.key(BlobStore::kChunks), &DocumentCheck::count_chunk);
    if (stored_chunks_ > owned_chunks_) report_problem_("Some chunks belong to no attachment and no upload.");
    return documents;
  }

 private:
  std::uint64_t each(Family family, std::string prefix,
                     void (DocumentCheck::*check)(std::string_view key, std::string_view value)) {
    std::uint64_t count = 0;
    Cursor cursor(shard_.reader(), family, std::move(prefix));
    for (cursor.seek(KeyRange::all()); cursor.next(); ++count) {
      try {
        subject_ = "A record";
        (this->*check)(cursor.key(), cursor.value());
      } catch (const Error& error) {
        report_problem_(subject_ + ": " + error.reason());
      }
    }
    return count;
  }

  std::string_view about(std::string_view id) {
    subject_ = excerpt(id);
    return id;
  }

  void check_document(std::string_view id, std::string_view value) {
    const auto partition = store_.partition_of(about(id));
    expect(range_.contains(routing_hash(partition ? partition->text() : id)), "It belongs in another shard.");
    const auto record = DocumentRecord::decode(value);
    owned_segments_ += record.ancestry.segments;
    if (record.ancestry.segments > 0) read_whole_tree(shard_.reader(), store_.id(), id, record);
    const auto& winner = record.tree.winner();
    const auto shown = decode_head(id, value);
    expect(shown.revision == winner.revision && shown.deleted == winner.deleted, "Its tree has another winner.");
    for (const auto* leaf : record.tree.leaves()) {
      const auto body = shard_.leaf_body(id, record, *leaf, leaf == &winner);
      expect(leaf != &winner || record.bytes_apart == 0 || record.bytes_apart == body.size(), "Its size is wrong.");
      expect(counted_size(leaf->deleted, body) == leaf->size, "A leaf's size is not that of its body.");
      for (const auto& attachment : stored_attachments(body)) {
        const auto blob = blobs_.find(id, attachment.digest);
        expect(blob && blob->length == attachment.length, "An attachment is missing.");
      }
    }
  }

  void check_tombstone(std::string_view id, std::string_view value) {
    about(id);
    const auto record = Tombstone::decode(value).record;
    check_document(id, record);
    expect(is_deleted_record(record), "It is live, and stored as a tombstone.");
    expect(!shard_.reader().get(Family::documents, keys::documents(store_.id()).append(id)), "It is stored twice.");
  }

  void check_local(std::string_view key, std::string_view value) {
    ByteReader parts(key);
    const auto owner = PartitionKey::of_document(parts.sized());
    const auto id = about(parts.rest());
    expect(range_.contains(routing_hash(owner ? owner->text() : id)), "It belongs in another shard.");
    LocalRecord::decode(value);
  }

  void check_answer(std::string_view /*key*/, std::string_view value) {
    subject_ = "The answer for an idempotency key";
    expect(range_.contains(KeptAnswer::decode(value).hash), "It belongs in another shard.");
  }

  void check_usage(std::string_view partition, std::string_view value) {
    subject_ = "The usage of partition " + excerpt(partition);
    expect(PartitionUsage::decode(value).encode() == value, "It is malformed.");
    expect(range_.contains(routing_hash(partition)), "It belongs in another shard.");
  }

  void check_purge_record(std::string_view key, std::string_view revision) {
    const auto id = keys::split_purge_record(key).first;
    subject_ = "The record of a purge of " + excerpt(id);
    expect(Revision::try_parse(revision).has_value(), "It is malformed.");
    expect(range_.contains(routing_hash(routing_key(id, store_.partitioned()))), "It belongs in another shard.");
  }

  void count_segment(std::string_view /*key*/, std::string_view /*value*/) { ++stored_segments_; }

  void check_conflict_owner(std::string_view key, std::string_view /*value*/) {
    ByteReader parts(key);
    const auto id = about(parts.sized());
    if (id != owner_id_) {
      auto record = shard_.record(id).value_or(DocumentRecord{});
      owner_ = std::move(record.tree);
      owner_id_ = id;
      owner_winner_ = owner_.empty() || record.bytes_apart > 0 ? nullptr : &owner_.winner();
    }
    const auto* node = owner_.find({parts.varint(), std::string(parts.rest())});
    expect(node != nullptr && node->leaf && node != owner_winner_, "It has a body that is no losing leaf's.");
  }

  void check_old_body(std::string_view key, std::string_view value) {
    about(ByteReader(key).sized());
    if (!BodyDifference::decode(value)) RevisionBody::decode(value);
  }

  void check_blob(std::string_view key, std::string_view value) {
    ByteReader parts(key);
    about(parts.sized());
    const auto blob = Blob::decode(value);
    owned_chunks_ += blob.chunks();
    DigestStream digest(Digest::md5);
    for (std::uint64_t number = 0; number < blob.chunks(); ++number) {
      try {
        digest.update(blobs_.chunk(blob, number));
      } catch (const Error& error) {
        expect(error.kind() != ErrorKind::not_found, "A chunk of an attachment is missing.");
        throw;
      }
    }
    expect(parts.rest() == "md5-" + to_base64(digest.finish()), "An attachment does not match its digest.");
  }

  void count_chunk(std::string_view key, std::string_view /*value*/) {
    const auto has = [&](const std::string& whole) { return shard_.reader().get(Family::attachments, whole); };
    // The cursor still sees the chunks of an abandoned upload.
    if (has(blobs_.key(BlobStore::kUploads, key.substr(0, kBlobNameBytes)))) return;
    if (has(blobs_.key(BlobStore::kChunks, key))) ++stored_chunks_;
  }

  const ShardStore& store_;
  const HashRange range_;
  const ReportProblem& report_problem_;
  Budget budget_ = Budget::unlimited();
  ShardReader shard_{store_, budget_};
  BlobStore blobs_{shard_.reader(), store_.id()};
  /// How a report of a fault names the current record.
  std::string subject_;
  /// The document whose losing leaves' bodies are being read.
  std::string owner_id_;
  RevisionTree owner_;
  const RevisionTree::Node* owner_winner_ = nullptr;
  std::uint64_t owned_segments_ = 0;
  std::uint64_t stored_segments_ = 0;
  std::uint64_t owned_chunks_ = 0;
  std::uint64_t stored_chunks_ = 0;
};

}  // namespace

std::uint64_t check_documents(const ShardStore& store, HashRange range, const ReportProblem& report_problem) {
  return DocumentCheck(store, range, report_problem).run();
}

void add_design_document(const std::string& id, std::string body, const DesignContext& context, DesignSet& designs) {
  try {
    designs.set(id, std::make_shared<DesignDocument>(DesignDocument::parse(id, std::move(body), context)));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has no indexes.
  }
}

void add_design_documents(const ShardStore& store, const DesignContext& context, DesignSet& designs) {
  auto budget = Budget::unlimited();
  ShardReader shard(store, budget, Isolation::snapshot);
  Cursor cursor(shard.reader(), Family::documents, keys::documents(store.id()));
  for (cursor.seek(KeyRange::with_prefix(kDesignPrefix)); cursor.next();) {
    auto document = shard.winner(cursor.key(), cursor.value());
    if (!document.deleted) add_design_document(document.id, std::move(document.body), context, designs);
  }
}

}  // namespace sectional
