#pragma once

#include "storage/engine/reader.hpp"
#include "storage/shard/records.hpp"

// A document that changes often has up to `_revs_limit` revisions, which would be written again with each edit. So its
// record keeps only the leaves and their nearest ancestors. When those have become a few, the record's tree is stored
// as the next segment, and the record starts again from the leaves. The roots of each tree are thus the leaves of the
// segment before it. Any change but the growth of a leaf needs the whole tree, and stores it anew.

namespace sectional {

/// The record's tree, joined with its segments and stemmed. `reader` must see the state that the record is from.
/// Throws `data_corruption`.
RevisionTree read_whole_tree(Reader& reader, ShardId shard, std::string_view id, const DocumentRecord& record);

/// Whether merging the path changes nothing but the record's own tree: it adds descendants to one of the leaves.
bool only_grows_leaf(const DocumentRecord& record, const RevisionPath& path, std::uint64_t revs_limit);

/// Whether so many revisions have been appended that the whole tree should be stemmed and stored anew.
bool is_due_for_rewrite(const Ancestry& ancestry);

/// Moves the record's ancestors to a new segment, if they are enough.
void store_ancestors(Batch& batch, ShardId shard, std::string_view id, DocumentRecord& record,
                     std::uint64_t revs_limit);

/// Erases the segments, and empties `ancestry`.
void erase_ancestry(Batch& batch, ShardId shard, std::string_view id, Ancestry& ancestry);

}  // namespace sectional
