#pragma once

#include <future>
#include <vector>

#include "server/shard/shard.hpp"

namespace sectional {

/// Lets a thread that may block wait for mutations to be applied.
class PendingApplies {
 public:
  /// Returns a callback that must be called exactly once.
  ApplyCallback callback() {
    const auto result = std::make_shared<std::promise<std::optional<Error>>>();
    results_.push_back(result->get_future());
    return [result](const std::optional<Error>& error) { result->set_value(error); };
  }

  /// Waits for all calls so far, and throws the first error.
  void wait() {
    std::optional<Error> first;
    for (auto& result : std::exchange(results_, {})) {
      if (auto error = result.get(); !first) first = std::move(error);
    }
    if (first) throw *first;
  }

 private:
  std::vector<std::future<std::optional<Error>>> results_;
};

}  // namespace sectional
