#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/error.hpp"

namespace sectional {

/// Names a shard for good: an id is never given out twice.
enum class ShardId : std::uint64_t {};
/// Names an index by what it computes, so that equal definitions share their rows.
enum class IndexId : std::uint64_t {};
/// A place in a database's order of changes. The first change is 1.
using Sequence = std::uint64_t;

/// The part of a document id before its first colon, in a partitioned database.
class PartitionKey {
 public:
  /// Throws `illegal_partition`.
  static PartitionKey parse(std::string_view text);
  static std::optional<PartitionKey> try_parse(std::string_view text);
  /// Nothing for design and local documents, and for an id without a colon.
  static std::optional<PartitionKey> of_document(std::string_view id);

  const std::string& text() const { return text_; }
  /// What the ids of its documents start with.
  std::string id_prefix() const { return text_ + ':'; }
  bool contains(std::string_view id) const {
    return id.size() > text_.size() && id[text_.size()] == ':' && id.starts_with(text_);
  }

  auto operator<=>(const PartitionKey&) const = default;

 private:
  explicit PartitionKey(std::string_view text) : text_(text) {}
  std::string text_;
};

/// What a query covers: one partition, or with no value the whole database.
using Scope = std::optional<PartitionKey>;

/// The scope's partition as a list of one, or of none. The scope must outlive it.
inline std::span<const PartitionKey> partitions_in(const Scope& scope) {
  return scope ? std::span(&*scope, 1) : std::span<const PartitionKey>();
}

inline constexpr std::string_view kDesignPrefix = "_design/";
inline constexpr std::string_view kLocalPrefix = "_local/";
/// How the ids of the local documents start that the server keeps for itself.
inline constexpr std::string_view kOwnLocalPrefix = "_local/_";

inline bool is_design_id(std::string_view id) {
  return id.starts_with(kDesignPrefix);
}
inline bool is_local_id(std::string_view id) {
  return id.starts_with(kLocalPrefix);
}

/// The reason why `id` is illegal in a partitioned or non-partitioned database, or nothing if it is legal.
[[nodiscard]] std::optional<Error> document_id_error(std::string_view id, bool partitioned);

inline constexpr std::string_view kReplicatorDatabase = "_replicator";
/// The database that holds the audit log. It is the server's own: no list shows it, and no client writes to it.
inline constexpr std::string_view kAuditDatabase = "_audit";

/// `_replicator`, and any name that ends in `/_replicator`.
inline bool is_replicator_database(std::string_view name) {
  return name == kReplicatorDatabase || name.ends_with("/_replicator");
}

/// Whether this is one of the few legal database names that start with an underscore.
bool is_system_database(std::string_view name);

/// Throws `illegal_database_name`.
void check_database_name(std::string_view name);

}  // namespace sectional
