#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/budget.hpp"
#include "model/error.hpp"

namespace sectional {

/// Throws `request_too_large()` as soon as the result passes `limit`, and `bad_request` for damaged input.
std::string gunzip(std::string_view compressed, std::uint64_t limit, Budget& budget);

inline Error request_too_large() {
  return {ErrorKind::too_large, "too_large", "the request entity is too large"};
}

}  // namespace sectional
