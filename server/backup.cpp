#include "server/backup.hpp"

#include "config/settings.hpp"
#include "model/attachment.hpp"
#include "model/bytes.hpp"
#include "model/json_parse.hpp"
#include "model/text.hpp"
#include "server/applying.hpp"
#include "server/backup_frames.hpp"
#include "server/design_writes.hpp"
#include "server/writes.hpp"
#include "storage/mutation_codec.hpp"

namespace sectional {
namespace {

class BackupWriter final : public ResultWriter {
 public:
  BackupWriter(QuerySource& source, HashRange range, SnapshotKind kind) : source_(source), range_(range), kind_(kind) {
    source.budget().require_blocking();
    source.insist_on_moment();
    next_shard_ = layout().number_of(range.first);
  }

  bool write_next(std::string& out) override {
    if (const auto mutation = snapshot_ ? snapshot_->next() : std::nullopt) {
      const auto hash = routing_hash_of(*mutation, source_.database().partitioned());
      if (range_.contains(hash)) put_frame(out, encode_mutation(*mutation));
      return true;
    }
    if (next_shard_ > layout().number_of(range_.last)) {
      put_frame(out, {});
      return false;
    }
    const auto shard = next_shard_++;
    snapshot_ = layout().shards[shard]->snapshot(layout().places[shard].range, kind_, source_.budget());
    return true;
  }

 private:
  const Layout& layout() { return source_.shards().layout(); }

  QuerySource& source_;
  HashRange range_;
  SnapshotKind kind_;
  std::size_t next_shard_ = 0;
  std::unique_ptr<MutationStream> snapshot_;
};

void expect(bool holds, const std::string& otherwise) {
  if (!holds) throw Error::bad_request(otherwise);
}

/// Frames that have been checked, in the groups in which they are stored.
class Restoration {
 public:
  explicit Restoration(Database& database) : database_(database) {}

  void add(Mutation mutation) {
    std::visit([this](auto& which) { take(std::move(which)); }, mutation);
  }

  void store(Budget& budget) {
    apply(std::move(before_));
    for (auto& edit : designs_) throw_if_refused(write_design_document(database_, std::move(edit), budget));
    for (const auto& result : commit_edits(database_, std::move(documents_))) throw_if_refused(result);
    apply(std::move(after_));
  }

 private:
  static void throw_if_refused(const EditResult& result) {
    if (const auto* error = std::get_if<Error>(&result)) throw *error;
  }

  void apply(std::vector<Mutation> mutations) {
    Applying applying;
    for (auto& mutation : mutations) apply_mutation(database_, std::move(mutation), applying.callback());
    applying.wait();
  }

  void check_id(const std::string& id, bool is_local) const {
    if (auto error = document_id_error(id, database_.partitioned())) throw *error;
    expect(is_local_id(id) == is_local, "The id " + excerpt(id) + " is of the wrong kind.");
  }

  std::string checked_body(const std::string& body) const {
    auto checked = DocumentInput::parse(JsonView(parse_json(body, database_.settings().max_json_depth()))).body;
    for (const auto& [name, stub] : attachments_member(checked).members()) {
      expect(stub["content_type"].is_string() && stub["digest"].is_string() && stub["revpos"].as_integer() >= 0 &&
                 stub["length"].as_integer() >= 0 && stub["stub"].is_true(),
             "An attachment's stub is incomplete.");
    }
    return checked;
  }

  void take(RevisionMutation leaf) {
    check_id(leaf.id, false);
    const auto& path = leaf.path;
    expect(!path.empty() && path.generation >= path.hashes.size(), "A revision's history is longer than its number.");
    for (std::size_t step = 0; step < path.hashes.size(); ++step) {
      const auto text = path.at(step).text();
      expect(is_utf8(text) && Revision::try_parse(text), "A revision is malformed.");
    }
    auto& edits = is_design_id(leaf.id) ? designs_ : documents_;
    edits.push_back(
        {std::move(leaf.id), std::move(leaf.path), leaf.deleted, checked_body(leaf.body), EditMode::replicated});
  }

  void take(LocalMutation local) {
    check_id(local.id, true);
    expect(database_.partitioned() || !local.owner, "The database is not partitioned.");
    if (!local.record) throw Error::bad_request("A local document has no body.");
    local.record->body = checked_body(local.record->body);
    before_.emplace_back(std::move(local));
  }

  void take(UploadChunk chunk) {
    expect(chunk.blob_name.size() == kBlobNameBytes && chunk.bytes.size() == kChunkBytes, "A chunk is malformed.");
    before_.emplace_back(std::move(chunk));
  }

  void take(AddBlob added) {
    check_id(added.id, false);
    const auto& [name, length] = added.blob.blob;
    expect(name.size() == kBlobNameBytes && hash_in_blob_name(name) == database_.hash_of(added.id) &&
               added.blob.tail.size() == length % kChunkBytes,
           "An attachment of " + excerpt(added.id) + " is malformed.");
    before_.emplace_back(std::move(added));
  }

  void take(MarkForSweep mark) {
    check_id(mark.id, false);
    after_.emplace_back(std::move(mark));
  }

  template <class Other>
  void take(const Other& /*other*/) {
    throw Error::bad_request("A frame is of a kind that no backup has.");
  }

  Database& database_;
  std::vector<Mutation> before_;
  std::vector<Edit> designs_;
  std::vector<Edit> documents_;
  std::vector<Mutation> after_;
};

}  // namespace

std::unique_ptr<ResultWriter> open_backup(QuerySource& source, HashRange range, SnapshotKind kind) {
  return std::make_unique<BackupWriter>(source, range, kind);
}

void restore_frames(Database& database, std::string_view frames, Budget& budget) {
  Restoration restoration(database);
  try {
    for (ByteReader reader(frames); !reader.done();) {
      const auto frame = reader.bytes(reader.fixed64());
      budget.spend_bytes(frame.size());
      if (!frame.empty()) restoration.add(decode_mutation(frame));
    }
  } catch (const Error& error) {
    if (error.name() == "timeout") throw;
    throw Error::bad_request("These are not frames of a backup that fits this database. " + error.reason());
  }
  restoration.store(budget);
}

}  // namespace sectional
