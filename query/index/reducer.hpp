#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/budget.hpp"
#include "query/index/definition.hpp"

namespace sectional {

/// Folds index rows into partial reductions, which are opaque bytes that summary trees store.
/// It is immutable, and any thread may call it. Callers never pass an empty span.
class Reducer {
 public:
  Reducer() = default;
  Reducer(const Reducer&) = delete;
  Reducer& operator=(const Reducer&) = delete;
  virtual ~Reducer() = default;

  /// Reduces rows that all come from one shard, in key order.
  virtual std::string reduce(std::span<const IndexRow> rows, Budget& budget) const = 0;
  /// Combines partial reductions, which come in any order and may come from different shards.
  virtual std::string rereduce(std::span<const std::string> partials, Budget& budget) const = 0;
  /// Turns a partial reduction into the JSON that a client sees.
  virtual std::string finish(std::string_view partial) const = 0;
  /// Whether a reduction is the same bytes however its rows are ordered and grouped.
  virtual bool is_exact() const { return false; }
  /// Whether reducing needs a thread that may block.
  virtual bool blocks() const { return false; }
};

}  // namespace sectional
