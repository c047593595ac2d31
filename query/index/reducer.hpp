#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/budget.hpp"
#include "query/index/definition.hpp"

namespace sectional {

/// Folds index rows into partial reductions, which are opaque bytes that summary trees store.
/// It is immutable, and any thread may call it. No span is empty.
class Reducer {
 public:
  Reducer() = default;
  Reducer(const Reducer&) = delete;
  Reducer& operator=(const Reducer&) = delete;
  virtual ~Reducer() = default;

  /// The rows are of one shard and in key order.
  virtual std::string reduce(std::span<const IndexRow> rows, Budget& budget) const = 0;
  /// The partial reductions come in any order, and may be of different shards.
  virtual std::string rereduce(std::span<const std::string> partials, Budget& budget) const = 0;
  /// The JSON that a client sees.
  virtual std::string finish(std::string_view partial) const = 0;
};

}  // namespace sectional
