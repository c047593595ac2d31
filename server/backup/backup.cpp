#include "server/backup/backup.hpp"

#include "config/settings.hpp"
#include "server/backup/backup_frames.hpp"
#include "server/backup/restoration.hpp"
#include "server/shard/pending_applies.hpp"
#include "server/write/design_writes.hpp"
#include "server/write/submission.hpp"
#include "storage/shard/mutation_codec.hpp"

namespace sectional {
namespace {

class BackupWriter final : public ResultWriter {
 public:
  BackupWriter(QuerySource& source, HashRange range, SnapshotKind kind) : source_(source), range_(range), kind_(kind) {
    source.budget().require_blocking();
    source.require_one_snapshot();
    next_shard_ = layout().number_of(range.first);
    // In a cluster, reading the first shard could fix the snapshot before a later shard has a primary. Reading the
    // counters waits for all primaries.
    if (next_shard_ < layout().number_of(range.last)) source.database().counters(Scope(), source.budget());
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
    snapshot_ = layout().shards[next_shard_++]->snapshot(kind_, source_.budget());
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

void throw_if_refused(const EditResult& result) {
  if (const auto* error = std::get_if<Error>(&result)) throw *error;
}

void apply_all(const Database& database, std::vector<Mutation> mutations) {
  PendingApplies applying;
  for (auto& mutation : mutations) apply_mutation(database, std::move(mutation), applying.callback());
  applying.wait();
}

}  // namespace

std::unique_ptr<ResultWriter> open_backup(QuerySource& source, HashRange range, SnapshotKind kind) {
  return std::make_unique<BackupWriter>(source, range, kind);
}

void restore_frames(Database& database, std::string_view frames, Budget& budget) {
  auto parts = Restoration::parse(frames, database.partitioned(), database.settings().max_json_depth(), budget);
  // Writes that are not awaited can overtake each other, and a blob must not come before its chunks.
  apply_all(database, std::move(parts.chunks));
  apply_all(database, std::move(parts.before));
  for (auto& edit : parts.designs)
    throw_if_refused(write_design_document(database, std::move(edit), IndexLimits::waived, budget));
  for (const auto& result : commit_edits(database, std::move(parts.documents))) throw_if_refused(result);
  apply_all(database, std::move(parts.after));
}

}  // namespace sectional
