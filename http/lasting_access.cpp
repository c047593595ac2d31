#include "http/lasting_access.hpp"

#include "http/authorisation.hpp"
#include "server/access/authenticator.hpp"

namespace sectional {
namespace {

// Logging in again would count an outdated password as a guess, once for each open request.
Task<SharedAccount> find_account(Request& request) {
  return request.node.authenticator().find(request.call, *request.author.user.name);
}

bool is_authorised(Request& request) {
  try {
    const auto match = match_route(request.head.method, request.target.segments);
    authorise_on_server(request, match);
    if (request.database) authorise_in_database(request, match);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

Task<LastingAccess> LastingAccess::of(Request& request) {
  const bool by_account = request.authenticated_by == name_of(AuthenticationHandler::basic) ||
                          request.authenticated_by == name_of(AuthenticationHandler::cookie);
  SharedAccount account;
  if (by_account) account = co_await find_account(request);
  co_return LastingAccess(request, by_account, std::move(account));
}

Task<bool> LastingAccess::holds() {
  if (by_account_) {
    // The lookup gets time of its own, and leaves the request's deadline as it was.
    const auto deadline = request_.call.budget().deadline();
    request_.restart_clock();
    const auto account = co_await find_account(request_);
    request_.call.budget().set_deadline(deadline);
    if (!account_ || !account || account->conflicted) co_return false;
    if (account->credential->hash() != account_->credential->hash()) co_return false;
    request_.author.user.roles = account->roles;
  }
  co_return is_authorised(request_);
}

}  // namespace sectional
