#include "http/middleware/auditing.hpp"

#include <algorithm>

#include "base/async/waits.hpp"
#include "http/routing/handlers.hpp"
#include "server/access/authenticator.hpp"
#include "server/access/user_documents.hpp"
#include "server/audit/audit_log.hpp"

namespace sectional {
namespace {

constexpr std::chrono::seconds kLongestAuditWait{1};

std::string_view action_on(const Database& database, std::string_view id, bool deletes) {
  if (is_design_id(id)) return deletes ? "delete_design" : "write_design";
  if (is_local_id(id) || !is_users_database(database.name(), database.settings())) return {};
  return deletes ? "delete_user" : "write_user";
}

/// The action of a request that has noted no changes of its own, if it is one for the log.
std::string_view action_of(const Request& request, const RouteMatch& match) {
  if (match.route == nullptr) return {};
  const auto& method = request.head.method;
  if (match.route->subject == Subject::document && request.database && method != "GET" && method != "HEAD" &&
      method != "COPY")
    return action_on(*request.database, request.target.segments.at(match.partition ? 3 : 1), method == "DELETE");
  const auto is_dry_run = [](const auto& parameter) {
    return parameter.first == "dry_run" && parameter.second == "true";
  };
  if (match.route->handler == handlers::put_expiry && std::ranges::any_of(request.target.parameters, is_dry_run))
    return {};
  return match.route->action;
}

std::string path_of(const Request& request) {
  std::string path;
  for (const auto& segment : request.target.segments) path.append("/").append(segment);
  return path.empty() ? "/" : path;
}

/// The name of a failed login, if an account has it. Any other text may be a password that was typed in the wrong
/// field.
Task<std::optional<std::string>> name_tried(Request& request) {
  try {
    const auto account = co_await request.node.authenticator().find(request.call, request.tried_login.value());
    co_return account ? request.tried_login : std::nullopt;
  } catch (const Error&) {
    co_return std::nullopt;
  }
}

}  // namespace

std::optional<Request::Change> audited_change(const Database& database, const Edit& edit) {
  const auto action = action_on(database, edit.id, edit.deleted);
  if (action.empty()) return std::nullopt;
  return Request::Change{edit.mode == EditMode::purge ? "purge" : action, '/' + database.name() + '/' + edit.id};
}

bool needs_audit(const Request& request, const RouteMatch& match) {
  if (request.exchange.peer().is_forwarded) return false;
  return request.tried_login || !request.changes.empty() || !action_of(request, match).empty();
}

Task<void> audit(Request& request, const RouteMatch& match, int status) {
  auto user = request.author.user.name;
  auto changes = std::move(request.changes);
  if (request.tried_login) {
    user = co_await name_tried(request);
    changes = {{"login", path_of(request), status}};
  }
  if (changes.empty()) changes.push_back({action_of(request, match), path_of(request), status});
  std::vector<AuditEvent> events;
  events.reserve(changes.size());
  for (auto& change : changes)
    events.push_back(
        {user, request.exchange.peer().address, std::string(change.action), std::move(change.target), change.status});
  const Startable record = [&](std::function<void()> done) {
    request.node.audit_log().record(events, std::move(done));
  };
  co_await await_at_most(request.call.home(), kLongestAuditWait, record);
}

}  // namespace sectional
