#pragma once

#include <functional>

#include "server/commit/policies.hpp"
#include "server/commit/unique_keys.hpp"
#include "server/shard/write_request.hpp"

namespace sectional {

/// Draws `count` consecutive sequences, and returns the first.
using DrawSequences = std::function<Sequence(std::uint64_t count)>;

/// The errors, by id, of the documents that cannot be written because one of their records is damaged.
using DamagedDocuments = std::map<std::string, Error>;

/// What checking a request needs beside its shard.
struct CommitContext {
  DrawSequences draw;
  /// If set, it sees each mutation before it is applied.
  std::function<void(const Mutation&)> record;
  const Policies& policies;
  /// Null if the database has no unique index.
  UniqueKeys* unique_keys = nullptr;
};

/// Checks each edit against the shard as the edits before it leave it, and applies what is accepted. An edit of a
/// document in `damaged` gets that document's error. After an exception the writer is unusable, but the request can be
/// checked again with a new one.
WriteAnswer check_request(ShardWriter& shard, const WriteRequest& request, const DamagedDocuments& damaged,
                          const CommitContext& context);

/// Whether a write only deletes, purges or compacts, and so is accepted when the disk is too full for any other.
bool is_erasure(const WriteRequest& request, const std::vector<Mutation>& mutations);

}  // namespace sectional
