#pragma once

#include "cli/common/scratch_folder.hpp"
#include "server/backup/archive/inventory.hpp"
#include "storage/shard/mutation.hpp"
#include "storage/shard/shard_store.hpp"

namespace sectional {

/// What to read of a database's history.
struct Moment {
  const backups::History& history;
  WallTime at;
  Scope partition;

  bool partitioned() const { return history.description.value().partitioned; }
};

/// Calls `use` with the mutations that make the moment's state, under a labelled progress bar. Those of one document
/// are in order. Throws for a file that is missing or damaged.
void read_moment(const backups::Archive& archive, const Moment& moment, const std::string& label,
                 const std::function<void(Mutation)>& use);

/// A store in a temporary folder, in which a moment's state is worked out by the code that a server applies its log
/// with. So what is then sent has no history of edits.
class Replay {
 public:
  /// The mutations for which `diverts` returns true are left out.
  Replay(const backups::Archive& archive, const Moment& moment, const std::string& label,
         const std::function<bool(const Mutation&)>& diverts = nullptr);

  const std::shared_ptr<ShardStore>& store() const { return store_; }
  Counters counters() const;

 private:
  void apply(std::vector<Mutation> mutations);

  const ScratchFolder folder_;
  Engine engine_;
  const std::shared_ptr<ShardStore> store_;
};

}  // namespace sectional
