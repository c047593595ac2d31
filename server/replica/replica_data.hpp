#pragma once

#include "server/peers/shared_database.hpp"
#include "server/shard/stored_shard.hpp"

namespace sectional::cluster {

/// An entry's payload is this as a byte, and then sized mutations.
enum class PayloadKind : char {
  ordinary = 0,
  /// Part of a snapshot.
  partial = 1,
  /// It only takes data away, so it is stored on a full disk too.
  erasure = 2,
};

std::string begin_payload(PayloadKind kind);
void add_to_payload(std::string& payload, const Mutation& mutation);
PayloadKind kind_of(const std::string& payload);
void for_each_mutation(const std::string& payload, const std::function<void(Mutation)>& use);

/// The data of a copy. It is indexed only once it is whole and the database's definitions are known, since the indexer
/// erases what is not defined. Any thread may call it.
class ReplicaData final : public StoredShard {
 public:
  /// It blocks, unless the shard `is_new`.
  ReplicaData(std::shared_ptr<const SharedDatabase> database, ShardId id, HashRange range, bool is_new);

  HashRange range() const { return range_; }

  /// It counts as partial until it is told otherwise.
  void set_partial(bool is_partial);
  /// Takes the database's current definitions.
  void follow_definitions();
  /// Call after each commit that takes a sequence.
  void notify_indexer();

  /// As `Shard::log`, from the applied entries. A position is an entry's, and then a mutation's place in it.
  std::unique_ptr<LogStream> log(std::uint64_t after, Budget& budget) const;
  std::uint64_t log_end(Budget& budget) const;
  Applied applied(Budget& budget) const;

 private:
  const std::shared_ptr<const SharedDatabase> database_;
  const HashRange range_;
  std::mutex mutex_;
  bool is_partial_ = true;
  std::atomic<bool> is_indexed_ = false;
};

}  // namespace sectional::cluster
