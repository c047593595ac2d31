#include "server/rights/security.hpp"

#include "http/routing/handlers.hpp"
#include "server/catalog/catalog.hpp"

namespace sectional::handlers {

Task<Response> get_security(Request& request) {
  const auto security = request.database->security();
  auto response = Response::of_json(security->json());
  response.add_header("ETag", security_etag(security->json()));
  co_return response;
}

Task<Response> put_security(Request& request) {
  const auto& name = request.database->name();
  if (name == request.settings.users_database() && !request.settings.users_security_editable.is("true")) {
    throw Error::forbidden("The security object of " + name +
                           " cannot change unless couchdb/users_db_security_editable is true.");
  }
  const auto body = co_await request.json_body();
  if (body.text().size() > request.settings.max_document_size()) {
    throw Error::too_large("A security object may be no larger than a document.");
  }
  co_await request.call.offload([&](Budget& /*budget*/) {
    auto security = std::make_shared<const Security>(body);
    if (const auto& misspelling = security->misspelling()) throw Error::bad_request(*misspelling);
    if (security->has_partition_members() && !request.database->partitioned()) {
      throw Error::bad_request("`partition_members` needs a partitioned database.");
    }
    request.node.catalog().set_security(*request.database, *security, request.head.header("if-match"));
  });
  auto response = Response::ok();
  response.add_header("ETag", security_etag(body.text()));
  co_return response;
}

}  // namespace sectional::handlers
