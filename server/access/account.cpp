#include "server/access/account.hpp"

namespace sectional {

std::string Credential::quick_digest(std::string_view password) const {
  return sha256({hash_.salt, hash_.key, password});
}

Credential::Recall Credential::recall(std::string_view password) const {
  if (!remembers_) return Recall::unknown;
  return secrets_equal(remembered_, quick_digest(password)) ? Recall::right : Recall::wrong;
}

bool Credential::verify(std::string_view password) {
  if (recall(password) == Recall::right) return true;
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
