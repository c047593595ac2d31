#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/budget.hpp"

namespace sectional {

/// The queries of one node that have turned out not to be short. Any thread may call it.
class RunningQueries {
 public:
  struct Query {
    std::string id;
    Clock::time_point started;
    /// The members of a JSON object that say what the query is.
    std::string description;
  };

  /// Lists a query until the result is released. `stop` must be brief, and is not called after that.
  std::shared_ptr<void> add(Query query, std::function<void()> stop);
  std::vector<Query> list() const;
  /// Whether there is a query of that id.
  bool stop(const std::string& id);

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::pair<Query, std::function<void()>>> queries_;
};

}  // namespace sectional
