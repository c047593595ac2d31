#include "http/authorisation.hpp"

#include "http/handlers/handlers.hpp"
#include "server/access/security.hpp"
#include "server/access/user_documents.hpp"
#include "server/database.hpp"

namespace sectional {
namespace {

Error not_server_admin() {
  return Error::unauthorized("You are not a server admin.");
}

/// The id of the document that the route itself reads or writes, or anything else that it has in that place.
std::string_view subject_of(const RouteMatch& match) {
  const bool names_function = match.route->pattern.find("{ddoc}") != std::string_view::npos;
  return match.arguments.empty() || names_function ? std::string_view() : match.arguments.front();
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
      return rights.has(Rights::read | Rights::write) || owns_subject;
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
  if (needs_admin) return Error::unauthorized("You are not a server or db admin.");
  if (!user.name) return Error::unauthorized("You are not authorized to access this db.");
  return Error::forbidden(rights.empty() ? "You are not allowed to access this db."
                                         : "Your rights in this db do not allow this request.");
}

/// In `_users`, someone who is not its admin sees no document but their own. Writes are judged one by one.
void guard_users(const UserContext& user, const RouteMatch& match) {
  using namespace handlers;
  const auto handler = match.route->handler;
  for (const Handler harmless : {database_info, get_security, put_document, post_document, bulk_docs}) {
    if (handler == harmless) return;
  }
  const bool on_document = match.route->pattern.starts_with("/{scope}/{name}") && handler != copy_document;
  if (!on_document) throw not_server_admin();
  if (!user.name || subject_of(match) != user_document_id(*user.name)) throw Error::not_found("missing");
}

}  // namespace

bool requires_login(const Settings& settings) {
  return settings.require_valid_user.is("true") || settings.require_valid_user_except_for_up.is("true");
}

void authorise_on_server(const Request& request, const RouteMatch& match) {
  const auto& user = request.author.user;
  if (!user.name && requires_login(request.settings)) {
    const auto handler = match.route != nullptr ? match.route->handler : nullptr;
    const bool up_is_open = request.settings.require_valid_user_except_for_up.is("true");
    if (handler != handlers::post_session && (handler != handlers::up || !up_is_open)) {
      throw Error::unauthorized("Authentication required.");
    }
  }
  if (match.route == nullptr || match.route->access == Access::anyone) return;
  if (match.route->access == Access::logged_in) {
    if (!user.name) throw Error::unauthorized("Authentication required.");
    return;
  }
  // A right in a database means nothing on a route that has no database, so such a route is for admins.
  if ((match.route->access == Access::server_admin || !match.database) && !is_server_admin(user)) {
    throw not_server_admin();
  }
}

void authorise_in_database(Request& request, const RouteMatch& match) {
  auto& author = request.author;
  const auto security = request.database->security();
  auto rights = security->rights_of(author.user);
  // The scope is still the path's alone here, so a `partition` parameter lets nobody in.
  author.partition_member =
      request.scope && !rights.has(Rights::kMember) && security->is_partition_member(author.user, *request.scope);
  if (author.partition_member) rights.grant(Rights::read | Rights::write | Rights::checkpoint);
  if (!allows(rights, match)) throw refusal(author.user, rights, match);
  if (request.database->name() == kUsersDatabase && match.route != nullptr && !rights.has(Rights::kAdmin)) {
    guard_users(author.user, match);
  }
  author.may_write_documents = rights.has(Rights::write);
  author.may_write_design = rights.has(Rights::design);
}

}  // namespace sectional
