#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "cli/common/remote.hpp"
#include "cli/import/document_maker.hpp"

namespace sectional {

/// What to do where the database has another document of the same id. `merge` is for documents that have their
/// revisions, and stores them as a replication would.
enum class IfDifferent { refuse, overwrite, merge };

/// Writes batches of documents, and accounts for each one: it is stored, or was there already, or is refused.
class BulkWriter {
 public:
  struct Totals {
    std::uint64_t written = 0;
    std::uint64_t already_there = 0;
  };
  using Refuse = std::function<void(const Place&, std::string_view reason)>;

  BulkWriter(Remote& remote, IfDifferent if_different, Refuse refuse)
      : remote_(remote), if_different_(if_different), refuse_(std::move(refuse)) {}

  /// Throws if the server cannot be used at all.
  void write(std::span<const NewDocument> batch);
  const Totals& totals() const { return totals_; }

 private:
  /// Posts the batch, and adds the documents whose ids are taken to `conflicts`.
  void send(std::span<const NewDocument> batch, std::vector<NewDocument>& conflicts);
  /// Reads the answer to a batch of revisions, which lists only those that were refused.
  void count_merged(std::span<const NewDocument> batch, JsonView refusals);
  /// Counts or refuses each conflict, except those that are to be overwritten. Returns those, with the stored revision.
  std::vector<NewDocument> compare_with_stored(const std::vector<NewDocument>& conflicts);

  Remote& remote_;
  IfDifferent if_different_;
  Refuse refuse_;
  Totals totals_;
};

}  // namespace sectional
