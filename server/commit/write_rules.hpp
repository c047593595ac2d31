#pragma once

#include <functional>

#include "server/shard/shard.hpp"
#include "storage/shard/shard_writer.hpp"

namespace sectional {

/// Gives the first of `count` sequences in a row.
using DrawSequences = std::function<Sequence(std::uint64_t count)>;

/// By id, the documents that cannot be written because a record of theirs is damaged.
using DamagedDocuments = std::map<std::string, Error>;

/// Judges each edit against the shard as the edits before it leave it, and applies what is accepted. An edit of a
/// damaged document gets that error. `record` sees each mutation before it is applied. If it throws, the writer is
/// spoilt, but the request can be judged again with another.
std::vector<EditResult> check_request(ShardWriter& shard, WriteRequest& request, const DamagedDocuments& damaged,
                                      const DrawSequences& draw,
                                      const std::function<void(const Mutation&)>& record = {});

/// Whether a write only deletes, purges or compacts, and so is taken when the disk is too full for any other.
bool is_erasure(const WriteRequest& request, const std::vector<Mutation>& mutations);

}  // namespace sectional
