#pragma once

#include <future>
#include <vector>

#include "server/shard/shard.hpp"

namespace sectional {

/// Lets a thread that may block wait for calls of `Shard::apply`.
class PendingApplies {
 public:
  /// Returns a callback to pass to exactly one call of `Shard::apply`.
  ApplyCallback callback() {
    const auto result = std::make_shared<std::promise<std::optional<Error>>>();
    results_.push_back(result->get_future());
    return [result](const std::optional<Error>& error) { result->set_value(error); };
  }

  /// Waits for all calls so far, and gives the first error.
  [[nodiscard]] std::optional<Error> outcome() {
    std::optional<Error> first;
    for (auto& result : std::exchange(results_, {})) {
      if (auto error = result.get(); !first) first = std::move(error);
    }
    return first;
  }

  /// Waits for all calls so far, and throws the first error.
  void wait() {
    if (const auto error = outcome()) throw *error;
  }

 private:
  std::vector<std::future<std::optional<Error>>> results_;
};

inline void apply_and_wait(Shard& shard, std::vector<Mutation> mutations) {
  PendingApplies applying;
  shard.apply(std::move(mutations), applying.callback());
  applying.wait();
}

}  // namespace sectional
