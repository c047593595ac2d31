#pragma once

#include <span>
#include <string>

#include "base/budget.hpp"
#include "query/index/definition.hpp"

// Adding one number costs far less than a unit of budget, so reducers charge for their whole input at once, by size.

namespace sectional {

inline constexpr std::size_t kReducedBytesPerUnit = 256;

inline void spend_on(std::span<const IndexRow> rows, Budget& budget) {
  std::size_t bytes = 0;
  for (const auto& row : rows) bytes += row.value.size();
  budget.spend(1 + bytes / kReducedBytesPerUnit);
}

inline void spend_on(std::span<const std::string> partials, Budget& budget) {
  std::size_t bytes = 0;
  for (const auto& partial : partials) bytes += partial.size();
  budget.spend(1 + bytes / kReducedBytesPerUnit);
}

}  // namespace sectional
