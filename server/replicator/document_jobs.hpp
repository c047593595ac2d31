#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "model/document.hpp"
#include "server/replicator/job_status.hpp"
#include "server/shard/change_signal.hpp"

namespace sectional {
class Catalog;
class Database;
}  // namespace sectional

namespace sectional::replicator {

class Scheduler;
struct Environment;

/// Keeps the scheduler's jobs in step with the documents of the replicator databases, and writes to a document how its
/// job ended. The documents are all the state there is, so their jobs resume after a restart. Every node follows
/// every document, and runs the jobs that fall to it. Any thread may call it.
class DocumentJobs {
 public:
  DocumentJobs(Catalog& catalog, Scheduler& scheduler, const Environment& environment);
  ~DocumentJobs();

  /// Acts on every acknowledged write on the caller's thread, without waiting for the watcher thread. It blocks.
  void catch_up();
  /// The statuses of a database's documents, in the order of their ids. This and `status` call `catch_up` first.
  std::vector<JobStatus> statuses(const std::string& database);
  std::optional<JobStatus> status(const DocumentKey& key);

  /// Call it when jobs may fall to other nodes than before.
  void share_out_again();
  void stop();

 private:
  /// A document whose job has not ended.
  struct Open {
    Document document;
    /// The job's id, or the document's if it describes no job.
    std::string job;
    bool is_own = false;
  };
  struct Followed {
    std::shared_ptr<Database> database;
    bool is_paused = false;
    Sequence read_to = 0;
    /// The database's count of purges when it was last read.
    std::uint64_t purges = 0;
    /// The statuses by document id. For a job that has not ended, the scheduler has the current one.
    std::map<std::string, JobStatus> documents;
    std::map<std::string, Open> open;
  };

  void watch(const std::stop_token& stop);
  void wake();
  void share_out(Followed& followed);
  void refresh(const std::string& name);
  void apply(Followed& followed, const Document& document);
  JobStatus current(const JobStatus& known) const;

  Catalog& catalog_;
  Scheduler& scheduler_;
  const Environment& environment_;
  std::atomic<bool> must_share_out_ = false;
  std::mutex mutex_;
  Sequence events_read_to_ = 0;
  std::map<std::string, Followed, std::less<>> followed_;
  std::atomic<bool> woken_ = true;
  ChangeSignal::Subscription subscription_;
  std::jthread watcher_;
};

}  // namespace sectional::replicator
