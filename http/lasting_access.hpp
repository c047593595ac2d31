#pragma once

#include <memory>

#include "http/request.hpp"

namespace sectional {

struct Account;

/// The right to a request that stays open, which its caller may lose meanwhile.
class LastingAccess {
 public:
  /// For a request that has just been authorised. It must outlive the result.
  static Task<LastingAccess> of(Request& request);

  /// Whether the caller may still make the request, by the present security object and the present roles of their
  /// account. A deleted account or a changed password gives false. The roles from a token or a proxy stay as they were,
  /// and the expiry of a session or a token does not count.
  Task<bool> holds();

 private:
  LastingAccess(Request& request, bool by_account, std::shared_ptr<const Account> account)
      : request_(request), by_account_(by_account), account_(std::move(account)) {}

  Request& request_;
  bool by_account_;
  /// As it was at the start.
  std::shared_ptr<const Account> account_;
};

}  // namespace sectional
