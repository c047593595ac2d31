#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace sectional {

/// Whose work something is, when threads and processes are shared out. It is a database, or for logins their source.
enum class Tenant : std::size_t { server = 0 };

inline Tenant tenant_named(std::string_view name) {
  return Tenant{std::hash<std::string_view>()(name)};
}

/// Whether a tenant that has `held` of a few places may take one more. The last two are for those that have none.
constexpr bool may_take_place(std::size_t held, std::size_t free) {
  return free > (held == 0 ? 0 : 2);
}

}  // namespace sectional
