#pragma once

#include <utility>

#include "base/error.hpp"
#include "cluster/directory/directory.hpp"

namespace sectional::cluster {

/// The saved jobs that whichever node leads the cluster carries on with.
class DirectoryJobs final : public JobStore {
 public:
  explicit DirectoryJobs(Directory& directory) : directory_(directory) {}

  std::vector<SavedJob> jobs(const std::string& key_prefix) const override {
    std::vector<SavedJob> jobs;
    for (const auto& [name, stored] : directory_.list(key::kJobs + key_prefix)) {
      jobs.push_back({name.substr(key::kJobs.size()), stored.value});
    }
    return jobs;
  }

  void save_jobs(const std::vector<SavedJob>& jobs) override {
    std::vector<Put> puts;
    for (const auto& job : jobs) {
      puts.push_back({key::kJobs + job.key, job.json});
      if (puts.size() == kMostJobsAtOnce || &job == &jobs.back()) commit(std::exchange(puts, {}));
    }
  }

  void erase_job(const std::string& key) override { commit({{key::kJobs + key}}); }

 private:
  static constexpr std::size_t kMostJobsAtOnce = 64;

  void commit(std::vector<Put> puts) {
    if (!directory_.try_commit(std::move(puts))) throw Error::overloaded();
  }

  Directory& directory_;
};

}  // namespace sectional::cluster
