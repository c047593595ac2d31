#pragma once

#include <deque>
#include <span>
#include <unordered_map>

#include "query/mango/index/json_index.hpp"
#include "server/commit/draft.hpp"

namespace sectional {

using UniqueIndexes = std::vector<std::shared_ptr<const mango::JsonIndex>>;

/// Keeps the keys of one shard's unique indexes unique, on its primary.
///
/// An index is built behind its shard, as any other. So the documents that may have a key are those in its stored rows,
/// and those that have claimed it in an entry which the index has yet to read. The claims are only in memory. A new
/// primary has none, so its writes wait until the index has all that came before. Each candidate is then looked up as
/// it is now, so a row or a claim that no longer holds does no harm. Only the shard's writer may use it.
class UniqueKeys {
 public:
  struct Lag {
    IndexId index;
    Sequence needed;
  };
  struct Duplicate {
    /// An index into the documents that were given.
    std::size_t place;
    Error error;
  };

  /// `last` is the shard's last sequence. No entry may be in flight.
  UniqueKeys(std::shared_ptr<const UniqueIndexes> indexes, const ShardStore& store, Sequence last);

  const std::shared_ptr<const UniqueIndexes>& indexes() const { return indexes_; }
  /// Whether the indexes are so far behind that the claims should be dropped, and the writes wait.
  bool is_full() const;

  /// Reads the indexes for the next entry, and drops the claims that they have. Returns an index that lacks changes
  /// which no claim covers, if there is one. A `claim` that needs it fails.
  std::optional<Lag> begin_entry();
  /// Finds a document whose key another has, among these or in `draft`. `documents` are the live winners that one write
  /// leaves. If there is none, they claim their keys.
  std::optional<Duplicate> claim(std::span<const Document> documents, Draft& draft);
  /// `last` is the last sequence that the shard will have if the entry commits.
  void end_entry(Sequence last);

 private:
  /// What the keys of an index's rows start with: the partition, and the collated values.
  struct Key {
    const mango::JsonIndex* index;
    std::string bytes;

    auto operator<=>(const Key&) const = default;
    std::size_t hash() const;
  };
  struct Claim {
    std::string id;
    /// The latest entry that has made it, by its number.
    std::uint64_t entry;
  };
  struct Entry {
    Sequence last = 0;
    std::vector<std::size_t> hashes;
  };

  std::optional<Key> key_of(const mango::JsonIndex& index, const Document& document) const;
  bool is_held_by_another(const Key& key, const std::string& id, Draft& draft);
  void add_claim(const Key& key, const std::string& id);

  const std::shared_ptr<const UniqueIndexes> indexes_;
  const ShardStore& store_;
  /// The claims cover every change after this sequence.
  Sequence known_after_;
  /// By their keys' hashes.
  std::unordered_multimap<std::size_t, Claim> claims_;
  /// The entries that have ended and still have claims, the number of the first of them, and the one being made.
  std::deque<Entry> entries_;
  std::uint64_t first_entry_ = 0;
  Entry open_;
  std::size_t listed_hashes_ = 0;

  Budget budget_ = Budget::unlimited();
  /// While an entry is being made: one snapshot of the indexes.
  std::optional<ShardReader> reader_;
  bool is_lagging_ = false;
};

}  // namespace sectional
