#pragma once

#include "cluster/directory/directory.hpp"
#include "server/catalog/database.hpp"
#include "server/rights/author.hpp"

namespace sectional {

/// A `_bulk_update`, with how far it has got. If it takes more than a moment, it is a job that the directory holds.
///
/// It reads the documents in the order of their ids, and saves each batch of matches before it changes them. Every
/// revision that it makes has its mark, so a batch that is sent again after a crash changes no document twice.
struct BulkUpdate {
  struct Match {
    std::string id;
    /// The generation of the winner that matched.
    std::uint64_t generation = 0;
  };
  struct Failure {
    std::string id;
    std::string error;
    std::string reason;
  };

  /// A random uuid.
  std::string id;
  std::string database;
  std::string uuid;
  /// Its scope is that of the update.
  Author author;
  /// The request's body. It is emptied when the job ends.
  std::string request;
  /// In seconds since 1970. `ended` is 0 while the job runs.
  std::int64_t started = 0;
  std::int64_t ended = 0;
  /// How many live documents the scope had at the start, and how many have been read.
  std::uint64_t documents = 0;
  std::uint64_t examined = 0;

  /// How many batches have been found.
  std::uint64_t batches = 0;
  /// The matches that are next to be changed, and the id from which the search goes on after them, if it does.
  std::vector<Match> batch;
  std::optional<std::string> next_id{""};

  /// The counts leave out `batch`.
  std::uint64_t matched = 0;
  std::uint64_t changed = 0;
  std::uint64_t failed = 0;
  /// The first few of the documents that failed.
  std::vector<Failure> failures;
  /// Why the job ended before its last document, if it did.
  std::string error;

  bool is_done() const { return batch.empty() && !next_id; }
  void end(std::int64_t now);

  /// Fills the empty `batch` with the next matches, which may be none. It blocks.
  void find_batch(const Database& from);
  /// Changes the documents of `batch`, counts them, and takes them out of it. If some remain because of a fault of the
  /// server, it throws that error. It blocks.
  void change_batch(Database& in, const Author& current_author);

  /// The jobs that the directory has, ended or not.
  static std::vector<BulkUpdate> list(const cluster::Directory& directory);
  static std::optional<BulkUpdate> find(const cluster::Directory& directory, const std::string& id);
  /// Changes a job that the directory has, and deletes it if `change` returns false. It blocks.
  static void change(cluster::Directory& directory, const std::string& id,
                     const std::function<bool(BulkUpdate&)>& change);
  /// The put that saves the job.
  cluster::Put saved() const;
};

}  // namespace sectional
