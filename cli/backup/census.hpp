#pragma once

#include "cli/backup/replay.hpp"

namespace sectional {

/// A first reading of a moment. It checks every file, and finds the documents that were written only once. Those need
/// no `Replay`, and most documents are such.
class Census {
 public:
  Census(const backups::Archive& archive, const Moment& moment);

  bool has_revisions() const { return has_revisions_; }
  /// Whether the mutation is all that there is of a document, which has no attachments and is no design document.
  bool is_whole_document(const Mutation& mutation) const;

 private:
  bool has_revisions_ = false;
  /// In order, the hashes that the ids of several mutations have. Two ids with one hash are merely replayed.
  std::vector<std::uint32_t> repeated_;
};

}  // namespace sectional
