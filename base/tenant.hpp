#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace sectional {

/// The unit among which threads and processes are shared fairly: a database, one of its partitions, or for a
/// login its address and user name.
enum class Tenant : std::size_t { server = 0 };

inline Tenant tenant_named(std::string_view name) {
  return Tenant{std::hash<std::string_view>()(name)};
}

/// A tenant within another, such as a partition of a database.
inline Tenant tenant_within(Tenant outer, std::string_view name) {
  return Tenant{static_cast<std::size_t>(outer) * 31 + std::hash<std::string_view>()(name)};
}

/// Whether a tenant that holds `held` slots of a small pool may take another. The last two free slots are kept for
/// tenants that hold none.
constexpr bool may_take_slot(std::size_t held, std::size_t free) {
  return free > (held == 0 ? 0 : 2);
}

}  // namespace sectional
