#include "server/replication_spec/job_rights.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "config/settings.hpp"
#include "server/access/account.hpp"
#include "server/access/setting_list.hpp"
#include "server/rights/security.hpp"

namespace sectional::replicator {
namespace {

std::optional<Error> endpoint_error(const Endpoint& endpoint, const std::string& role, const Settings& settings) {
  if (endpoint.is_local()) return std::nullopt;
  const auto hosts = split_setting_list(settings.replication_allowed_hosts());
  if (std::ranges::none_of(hosts, [&](const std::string& host) { return host == "*" || endpoint.is_at(host); })) {
    return Error::forbidden("`" + role +
                            "` is a URL, which only a server admin may use unless its host is in "
                            "replicator/allowed_hosts. Give a database of this server by its name.");
  }
  if (!endpoint.proxy.empty()) return Error::forbidden("Only a server admin may use a proxy.");
  // A `Host` header could reach other sites behind an allowed address.
  if (std::ranges::count(endpoint.headers, "host", &Headers::value_type::first) != 0) {
    return Error::forbidden("Only a server admin may put `Host` in `" + role + ".headers`.");
  }
  return std::nullopt;
}

}  // namespace

UserContext narrow_to_account(UserContext user, const Logins& logins) {
  if (!user.name || (user.external && logins.accepts_external())) return user;
  const auto account = logins.find_account(*user.name);
  if (!account || account->conflicted) {
    throw RightsLost("The job is that of `" + excerpt(*user.name) + "`, who cannot log in to this server.");
  }
  const auto is_lost = [&](std::string_view role) { return std::ranges::count(account->roles, role) == 0; };
  if (is_lost(kAdminRole)) std::erase_if(user.roles, is_lost);
  return user;
}

std::optional<Error> url_error(const Spec& spec, const UserContext& user, const Settings& settings) {
  if (is_server_admin(user)) return std::nullopt;
  auto error = endpoint_error(spec.source, "source", settings);
  return error ? error : endpoint_error(spec.target, "target", settings);
}

UserContext current_user(const Spec& spec, const Logins& logins, const Settings& settings) {
  const auto owner = narrow_to_account(spec.owner, logins);
  if (const auto error = url_error(spec, owner, settings)) throw RightsLost(error->reason());
  if (!spec.uses_rights()) return spec.user;
  const bool is_anonymous = !spec.user.name && spec.user.roles.empty();
  if (!is_server_admin(owner) && spec.user.name != owner.name && !is_anonymous) {
    // A user may keep their own roles in a `user_ctx` that has no name.
    if (spec.user.name) throw RightsLost("`user_ctx` names another user, and `owner` is not a server admin.");
    auto user = spec.user;
    user.name = owner.name;
    user.external = owner.external;
    return {std::nullopt, narrow_to_account(std::move(user), logins).roles};
  }
  return narrow_to_account(spec.user, logins);
}

}  // namespace sectional::replicator
