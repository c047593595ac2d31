#include "server/access/account.hpp"

#include <algorithm>

namespace sectional {

WallTime wall_time_of(double seconds_since_1970) {
  constexpr double kYear10000 = 253'402'300'800;
  const std::chrono::duration<double> since(std::clamp(seconds_since_1970, 0.0, kYear10000));
  return WallTime(std::chrono::round<std::chrono::milliseconds>(since));
}

std::string Credential::quick_digest(std::string_view password) const {
  return sha256({hash_.salt, hash_.key, password});
}

Credential::CacheResult Credential::check_cached(std::string_view password) const {
  if (!remembers_) return CacheResult::unknown;
  return secrets_equal(remembered_, quick_digest(password)) ? CacheResult::right : CacheResult::wrong;
}

bool Credential::verify(std::string_view password) {
  if (check_cached(password) == CacheResult::right) return true;
  if (!hash_.matches(password)) return false;
  remember(password);
  return true;
}

void Credential::remember(std::string_view password) {
  std::call_once(once_, [&] {
    remembered_ = quick_digest(password);
    remembers_ = true;
  });
}

}  // namespace sectional
