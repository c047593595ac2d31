#include "http/middleware/authorisation.hpp"

#include <algorithm>

#include "http/routing/handlers.hpp"
#include "server/access/user_documents.hpp"
#include "server/catalog/database.hpp"
#include "server/commit/policies.hpp"
#include "server/replication_spec/document_rules.hpp"
#include "server/rights/security.hpp"

namespace sectional {
namespace {

Error not_server_admin() {
  return Error::unauthorized("You are not a server admin.");
}

Error not_database_admin() {
  return Error::unauthorized("You are not a server or db admin.");
}

bool leads_to(const RouteMatch& match, std::initializer_list<Handler> handlers) {
  return match.route != nullptr && std::ranges::count(handlers, match.route->handler) != 0;
}

/// The id of the one document that the route reads or writes. Empty for any other route.
std::string_view subject_of(const RouteMatch& match) {
  const bool has_one = match.route != nullptr && match.route->subject == Subject::document;
  return has_one ? match.arguments.front() : std::string_view();
}

bool allows(Rights rights, const RouteMatch& match) {
  if (match.route == nullptr) return !rights.empty();
  const auto subject = subject_of(match);
  // The rights to design and local documents cover both reading and writing them.
  const bool owns_subject =
      (is_design_id(subject) && rights.has(Rights::design)) || (is_local_id(subject) && rights.has(Rights::checkpoint));
  switch (match.route->access) {
    case Access::anyone:
    case Access::logged_in:
    case Access::metrics:
    case Access::server_admin:
      return true;
    case Access::member:
      return !rights.empty();
    case Access::reader:
      return rights.has(Rights::read) || owns_subject;
    case Access::writer:
      return rights.has(Rights::write) || owns_subject;
    case Access::reader_or_writer:
      return rights.has(Rights::read) || rights.has(Rights::write);
    case Access::editor:
      // The destination of a `COPY` may be a local document, and writes of those get no per-document rights check.
      return rights.has(Rights::read | Rights::write) || (owns_subject && rights.has(Rights::checkpoint));
    case Access::checkpointer:
      return rights.has(Rights::checkpoint);
    case Access::design_reader:
      return rights.has(Rights::read) || rights.has(Rights::design);
    case Access::designer:
      return rights.has(Rights::design);
    case Access::security_view:
      return rights.has(Rights::read_security);
    case Access::security_edit:
      return rights.has(Rights::write_security);
    case Access::database_admin:
      return rights.has(Rights::maintain);
  }
  return false;
}

Error refusal(const UserContext& user, Rights rights, const RouteMatch& match) {
  const bool needs_admin = !rights.empty() && match.route->access == Access::database_admin;
  if (needs_admin) return not_database_admin();
  if (!user.name) return Error::unauthorized("You are not authorized to access this db.");
  return Error::forbidden(rights.empty() ? "You are not allowed to access this db."
                                         : "Your rights in this db do not allow this request.");
}

/// Whether the route takes the ids of documents, and so is open to the members of those documents' partitions.
bool takes_ids(const RouteMatch& match) {
  return match.route != nullptr &&
         (match.route->subject == Subject::document || match.route->subject == Subject::documents);
}

/// The partitions by whose membership the caller would use the route. Sets the author's `partitions`.
std::vector<PartitionKey> claimed_partitions(Request& request, const RouteMatch& match, const Security& security) {
  auto& author = request.author;
  // The author's scope comes only from the path, so a `partition` parameter grants no access.
  if (author.scope) return {*author.scope};
  if (!takes_ids(match)) return author.partitions = request.partitions;
  if (!security.has_partition_members() || allows(security.rights_of(author.user), match)) return {};
  author.partitions = security.partitions_of(author.user);
  std::erase_if(author.partitions, [&, policies = request.database->policies()](const PartitionKey& key) {
    return !allows(security.rights_in(author.user, {&key, 1}), match) ||
           policies->access_to(key) == PartitionAccess::closed;
  });
  if (match.route->subject == Subject::documents) return author.partitions;
  const auto partition = PartitionKey::of_document(subject_of(match));
  return partition ? std::vector{*partition} : std::vector<PartitionKey>();
}

// The documents of `_users` and of replicator databases hold secrets. Whoever is not such a database's admin gets only
// the routes named here, so a new route is closed to them.

/// Whether the route returns no document's content. Its writes are checked later, document by document.
bool shows_no_document(const RouteMatch& match) {
  using namespace handlers;
  return leads_to(match, {database_info, get_security, put_security, put_document, post_document, bulk_docs});
}

bool works_on_one_document(const RouteMatch& match) {
  return !subject_of(match).empty() && !leads_to(match, {handlers::copy_document, handlers::patch_document});
}

void guard_users(const UserContext& user, const RouteMatch& match) {
  if (shows_no_document(match)) return;
  if (!works_on_one_document(match)) throw not_database_admin();
  if (!user.name || subject_of(match) != user_document_id(*user.name)) throw Error::not_found("missing");
}

/// Refuses listings and queries, which would show the credentials that `hide_secrets` removes, or let them be guessed.
void guard_replications(const RouteMatch& match) {
  using namespace handlers;
  if (shows_no_document(match) || works_on_one_document(match)) return;
  if (!leads_to(match, {revs_diff, missing_revs, ensure_full_commit})) throw not_database_admin();
}

}  // namespace

bool requires_login(const Settings& settings) {
  return settings.require_valid_user.is("true") || settings.require_valid_user_except_for_up.is("true");
}

void authorise_on_server(const Request& request, const RouteMatch& match) {
  const auto& user = request.author.user;
  if (!user.name && requires_login(request.settings)) {
    using namespace handlers;
    const bool up_is_open = request.settings.require_valid_user_except_for_up.is("true");
    const bool is_open = leads_to(match, {post_session, delete_session}) || (up_is_open && leads_to(match, {up}));
    if (!is_open) throw Error::unauthorized("Authentication required.");
  }
  if (match.route == nullptr || match.route->access == Access::anyone) return;
  if (match.route->access == Access::logged_in) {
    if (!user.name) throw Error::unauthorized("Authentication required.");
    return;
  }
  if (match.route->access == Access::metrics && std::ranges::count(user.roles, kMetricsRole) > 0) return;
  // A right in a database means nothing on a route that has no database, so such a route is for admins.
  if ((match.route->access == Access::server_admin || !match.database) && !is_server_admin(user)) {
    throw not_server_admin();
  }
}

bool depends_on_partition_list(const Request& request, const RouteMatch& match) {
  using namespace handlers;
  const auto& user = request.author.user;
  if (request.scope || !user.name || request.head.method != "POST" ||
      !leads_to(match, {find, aggregate_documents, explain, all_docs, view}))
    return false;
  const auto security = request.database->security();
  return security->has_partition_members() && !security->rights_of(user).has(Rights::read);
}

void authorise_in_database(Request& request, const RouteMatch& match) {
  auto& author = request.author;
  const auto security = request.database->security();
  const auto partitions = claimed_partitions(request, match, *security);
  const auto rights = security->authorise(author, partitions);
  const auto is_closed = [&](const PartitionKey& key) {
    return request.database->policies()->access_to(key) == PartitionAccess::closed;
  };
  if (author.partition_member && std::ranges::any_of(partitions, is_closed))
    throw Error::forbidden("The partition is closed.");
  if (!allows(rights, match)) throw refusal(author.user, rights, match);
  if (match.route != nullptr && !rights.has(Rights::kAdmin)) {
    const auto& name = request.database->name();
    if (is_users_database(name, request.settings)) guard_users(author.user, match);
    if (is_replicator_database(name)) guard_replications(match);
  }
}

bool shows_secrets(const Request& request) {
  const auto& name = request.database->name();
  return is_users_database(name, request.settings) || is_replicator_database(name);
}

void hide_secrets(const Request& request, Document& revision) {
  if (!is_replicator_database(request.database->name())) return;
  const auto& user = request.author.user;
  if (request.database->security()->rights_of(user).has(Rights::kAdmin)) return;
  revision.body = replicator::body_shown_to(user, JsonView(revision.body));
}

}  // namespace sectional
