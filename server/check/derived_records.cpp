#include "server/check/derived_records.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "base/text.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

Counters counters_of_document(std::string_view id, std::string_view stored) {
  const auto record = DocumentRecord::decode(stored);
  const auto& winner = record.tree.winner();
  Counters share{.active_bytes = id.size() + stored.size() + record.bytes_apart + record.ancestry.bytes,
                 .last_sequence = record.sequence};
  ++(winner.deleted ? share.deleted : share.documents);
  for (const auto* leaf : record.tree.leaves()) {
    share.external_bytes += leaf->size;
    if (leaf != &winner) share.active_bytes += leaf->size;
    if (leaf != &winner && !leaf->deleted) share.conflicted = 1;
  }
  return share;
}

std::string describe(const Counters& counters) {
  std::string text;
  const auto& partition_counts = counters.partitions;
  for (const auto& [name, value] : {std::pair{"live", counters.documents},
                                    {"deleted", counters.deleted},
                                    {"external", counters.external_bytes},
                                    {"active", counters.active_bytes},
                                    {"sequence", counters.last_sequence},
                                    {"purges", counters.purges},
                                    {"batch", counters.last_batch},
                                    {"partitions", partition_counts.known},
                                    {"live_partitions", partition_counts.live},
                                    {"singletons", partition_counts.singletons},
                                    {"local", counters.local_bytes},
                                    {"answers", counters.answer_bytes},
                                    {"conflicted", counters.conflicted},
                                    {"erased_through", counters.erased_through}}) {
    if (value != 0) text += (text.empty() ? "" : " ") + (name + ('=' + std::to_string(value)));
  }
  return '[' + text + ']';
}

class Recount {
 public:
  Recount(const ShardStore& store, unsigned format, const Correct& correct)
      : store_(store), correct_(correct), counts_conflicts_(format > 1) {
    // Format 1 does not count local documents.
    if (format > 1) local_bytes_ = shard_.local_bytes_by_partition();
  }

  void run() {
    count_documents();
    count_emptied_partitions();
    while (!local_bytes_.empty()) finish_partition(local_bytes_.begin()->first, {});
    while (!answer_bytes_.empty()) finish_partition(answer_bytes_.begin()->first, {});
    Cursor purges(shard_.reader(), Family::changes, keys::purges(store_.id()));
    purges.seek(KeyRange::all(), Direction::descending);
    if (purges.next()) total_ += {.last_sequence = ByteReader(purges.key()).fixed64()};
    const auto stored = stored_counters(Scope()).value_or(Counters{});
    total_.last_sequence = std::max(total_.last_sequence, stored.last_sequence);
    total_.purges = std::max(total_.purges, stored.purges);
    total_ += {.erased_through = stored.erased_through};
    compare(Scope(), total_);
  }

 private:
  /// The scope's stored counters, or nothing if they are malformed.
  std::optional<Counters> stored_counters(const Scope& scope) {
    const auto stored = shard_.reader().get(Family::changes, keys::counters(store_.id(), scope));
    try {
      return stored ? Counters::decode(*stored) : Counters{};
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  void compare(const Scope& scope, const Counters& right) {
    const auto stored = stored_counters(scope);
    if (stored && stored->encode() == right.encode()) return;
    correct_({keys::counters(store_.id(), scope), right.encode(),
              (scope ? "Partition " + excerpt(scope->text()) : "The shard") + " counts " +
                  (stored ? describe(*stored) : "nothing readable") + " and should count " + describe(right) + "."});
  }

  void finish_partition(const Scope& partition, Counters sum) {
    if (partition) {
      const auto stored = stored_counters(partition).value_or(Counters{});
      if (stored.purges > 0)
        sum +=
            {.last_sequence = stored.last_sequence, .purges = stored.purges, .erased_through = stored.erased_through};
      sum.last_batch = std::min(stored.last_batch, sum.last_sequence);
      auto with_locals = sum;
      if (const auto local = local_bytes_.extract(*partition)) with_locals.local_bytes = local.mapped();
      if (const auto answers = answer_bytes_.extract(*partition)) with_locals.answer_bytes = answers.mapped();
      compare(partition, with_locals);
      sum.partitions = {sum.documents + sum.deleted > 0 ? 1U : 0U, sum.documents > 0 ? 1U : 0U,
                        sum.documents == 1 ? 1U : 0U};
    }
    total_ += sum;
  }

  void count_documents() {
    Scope partition;
    Counters sum;
    for (documents_.seek(KeyRange::all()); documents_.next();) {
      if (auto next = store_.partition_of(documents_.id()); next != partition) {
        finish_partition(std::exchange(partition, std::move(next)), std::exchange(sum, {}));
      }
      sum += counters_of_document(documents_.id(), documents_.record());
      if (!counts_conflicts_) sum.conflicted = 0;
    }
    finish_partition(partition, sum);
  }

  void count_emptied_partitions() {
    Cursor counted(shard_.reader(), Family::changes, keys::counters(store_.id(), Scope()));
    for (counted.seek({key_after(""), {}}); counted.next();) {
      const auto partition = PartitionKey::parse(counted.key());
      documents_.seek(KeyRange::with_prefix(partition.id_prefix()));
      if (!documents_.next()) finish_partition(partition, {});
    }
  }

  const ShardStore& store_;
  const Correct& correct_;
  const bool counts_conflicts_;
  Budget budget_ = Budget::unlimited();
  ShardReader shard_{store_, budget_, Isolation::snapshot};
  DocumentCursor documents_{shard_};
  Counters total_;
  /// The bytes of local documents and of kept answers in each partition that is still to be compared.
  std::map<PartitionKey, std::uint64_t> local_bytes_;
  std::map<PartitionKey, std::uint64_t> answer_bytes_ = shard_.answer_bytes_by_partition();
};

/// The keys under which the cursor's document should be listed: by sequence, a tombstone by time too, and from
/// format 2 on, one with conflicts by id.
std::vector<std::string> change_keys(const ShardStore& store, unsigned format, const DocumentCursor& document) {
  const auto winner = decode_head(document.id(), document.record());
  const auto sequence = winner.sequence;
  std::vector found{keys::changes(store.id(), Scope()) + keys::sequence(sequence)};
  if (const auto partition = store.partition_of(document.id())) {
    found.push_back(keys::changes(store.id(), partition) + keys::sequence(sequence));
  }
  if (const auto time = document.deleted_at()) found.push_back(keys::tombstone_by_time(store.id(), *time, sequence));
  if (format > 1 && !winner.conflicts.empty()) found.push_back(keys::conflicted(store.id()) + winner.id);
  return found;
}

}  // namespace

void compare_counters(const ShardStore& store, unsigned format, const Correct& correct) {
  Recount(store, format, correct).run();
}

void compare_changes(const ShardStore& store, unsigned format, const Correct& correct) {
  auto budget = Budget::unlimited();
  ShardReader shard(store, budget, Isolation::snapshot);
  DocumentCursor documents(shard);
  for (const auto& prefix : {keys::changes(store.id(), Scope()), keys::partition_changes(store.id()),
                             keys::tombstones_by_time(store.id()), keys::conflicted(store.id())}) {
    Cursor changes(shard.reader(), Family::changes, prefix);
    for (changes.seek(KeyRange::all()); changes.next();) {
      const auto key = prefix + std::string(changes.key());
      const auto id = ChangeEntry::id(changes.value());
      documents.seek(KeyRange::only(id));
      if (documents.next() && std::ranges::count(change_keys(store, format, documents), key) > 0) continue;
      correct({key, std::nullopt, "A change of " + excerpt(id) + " is listed that is not its latest."});
    }
  }
  for (documents.seek(KeyRange::all()); documents.next();) {
    const std::string id(documents.id());
    for (const auto& key : change_keys(store, format, documents)) {
      const auto stored = shard.reader().get(Family::changes, key);
      if (stored == id) continue;
      const bool may_hold_leaf = format > 1 && key.starts_with(keys::changes(store.id(), Scope()));
      const auto entry = may_hold_leaf ? ChangeEntry::encode(id, DocumentRecord::decode(documents.record()).tree) : id;
      if (stored == entry) continue;
      correct(
          {key, entry, "The latest change of " + excerpt(id) + (stored ? " is listed wrongly." : " is not listed.")});
    }
  }
}

}  // namespace sectional
