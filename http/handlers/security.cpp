#include "server/access/security.hpp"

#include "http/handlers/handlers.hpp"
#include "model/json_writer.hpp"
#include "server/access/user_documents.hpp"
#include "server/catalog.hpp"
#include "server/writes.hpp"

namespace sectional::handlers {

Task<Response> get_security(Request& request) {
  const auto security = request.database->security();
  auto response = Response::of_json(security->json());
  response.add_header("ETag", security_etag(security->json()));
  co_return response;
}

Task<Response> put_security(Request& request) {
  if (request.database->name() == kUsersDatabase && !request.settings.users_security_editable.is("true")) {
    throw Error::forbidden(
        "The security object of _users cannot change unless couchdb/users_db_security_editable is true.");
  }
  const auto body = co_await request.json_body();
  if (body.text().size() > request.settings.max_document_size()) {
    throw Error(ErrorKind::too_large, "too_large", "A security object may be no larger than a document.");
  }
  co_await request.call.offload([&](Budget& /*budget*/) {
    auto security = std::make_shared<const Security>(body);
    if (const auto& slip = security->slip()) throw Error::bad_request(*slip);
    if (security->has_partition_members() && !request.database->partitioned()) {
      throw Error::bad_request("`partition_members` needs a partitioned database.");
    }
    request.node.catalog().set_security(*request.database, *security, request.head.header("if-match"));
  });
  auto response = Response::ok();
  response.add_header("ETag", security_etag(body.text()));
  co_return response;
}

Task<Response> create_api_key(Request& request) {
  const auto users = request.node.catalog().find(kUsersDatabase);
  if (!users) throw Error::not_found("API keys are kept in the _users database, which does not exist.");
  auto key = ApiKey::generate();
  auto author = request.author;
  author.may_write_documents = true;
  auto writing = write_document(request.call, *users, author, std::move(key.edit));
  co_await writing;

  std::string body;
  JsonWriter(body)
      .begin_object()
      .member("ok", true)
      .member("key", key.name)
      .member("password", key.password)
      .end_object();
  auto response = Response::of_json(std::move(body), 201);
  response.add_header("Cache-Control", "no-store");
  co_return response;
}

}  // namespace sectional::handlers
