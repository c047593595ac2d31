#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "server/replicator/peer/peer.hpp"
#include "server/replicator/progress.hpp"

namespace sectional {
struct Settings;
}

namespace sectional::replicator {

/// Brings revisions from a source to a target that lacks them. It holds a few megabytes of documents at a time, or one
/// document if that is more; attachments pass through a file in `spool_folder`.
class Copier {
 public:
  /// It counts its work in `progress`.
  Copier(Peer& source, Peer& target, const Settings& settings, std::filesystem::path spool_folder, Progress& progress)
      : source_(source),
        target_(target),
        settings_(settings),
        spool_folder_(std::move(spool_folder)),
        progress_(progress) {}

  /// From now on, each document gets this in front of its id on the target.
  void prefix_ids(std::string prefix) { id_prefix_ = std::move(prefix); }

  /// Once it returns, each revision is on the target, refused by it, or gone from the source. Otherwise it throws.
  void copy(std::vector<Leaves> changes);

 private:
  void find_missing(std::span<const Leaves> offered, std::vector<Leaves>& missing);
  bool copy_batch(std::span<const Leaves> wanted);
  std::vector<std::string> read_singly(const std::string& id, const std::string& revision);
  bool is_still_leaf(const std::string& id, const std::string& revision);
  void accept(std::string document, const Leaves& wanted);
  void copy_with_attachments(JsonView document, const Leaves& wanted);
  void flush();
  void write(std::span<const std::string> documents);
  void count_failure(Refusal refusal, std::size_t revisions = 1);

  Peer& source_;
  Peer& target_;
  const Settings& settings_;
  const std::filesystem::path spool_folder_;
  Progress& progress_;
  std::string id_prefix_;
  /// How many documents to read at once. It adapts to their size.
  std::size_t read_count_ = 512;
  std::vector<std::string> unwritten_;
  std::size_t unwritten_bytes_ = 0;
};

}  // namespace sectional::replicator
