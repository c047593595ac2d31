#pragma once

#include <cstdint>
#include <functional>

#include "cli/migrate/moves.hpp"
#include "config/settings.hpp"
#include "server/replicator/peer/peer.hpp"

namespace sectional {

/// Copies one database, or folds it into a partition, and compares the two. It writes nothing to the source: the
/// checkpoint that lets it resume is a local document of the target.
class DatabaseMove {
 public:
  struct Comparison {
    std::uint64_t leaves = 0;
    std::uint64_t missing_on_target = 0;
    std::uint64_t missing_on_source = 0;
  };

  /// Creates the target if need be. Throws if that holds documents which no migration from this source has put there.
  DatabaseMove(const MigrateOptions& options, Move move);

  /// Copies the revisions that the source has gained since the checkpoint. Returns how many it stored.
  std::uint64_t copy_revisions();
  /// Copies the local documents, and unless it folds, the `_security` and the limit of revisions.
  void copy_the_rest();
  /// Looks for every leaf of each side on the other, and prints the first that are missing. If the target lacks any,
  /// the next copy starts from the beginning.
  Comparison compare();

 private:
  using UsePage = std::function<void(replicator::ChangesPage&)>;

  void open_target();
  /// Whether a document of the source belongs on the target.
  bool is_copied(std::string_view id) const;
  void write_local(const std::string& name, JsonView body);
  void write_checkpoint(std::string_view sequence);
  static void read_feed(replicator::Peer& peer, replicator::Parameters parameters, const UsePage& use);
  std::uint64_t count_missing(replicator::Peer& peer, std::span<const replicator::Leaves> offered);

  const Move move_;
  const std::string id_prefix_;
  Settings settings_;
  const SystemTime time_;
  Remote source_;
  Remote target_;
  const replicator::Endpoint source_endpoint_;
  const replicator::Endpoint target_endpoint_;
  replicator::Peer source_peer_;
  replicator::Peer target_peer_;
  const std::string checkpoint_name_;
  std::uint64_t documents_ = 0;
  std::uint64_t shown_differences_ = 0;
};

}  // namespace sectional
