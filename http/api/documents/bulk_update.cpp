#include "base/json/json_writer.hpp"
#include "http/api/documents/keyed_write.hpp"
#include "http/routing/handlers.hpp"
#include "http/routing/known_options.hpp"
#include "server/update/bulk_updater.hpp"
#include "server/write/operations.hpp"

namespace sectional::handlers {
namespace {

/// The request goes into the job's record, which every node keeps.
constexpr std::size_t kMostBulkUpdateBytes = 64 << 10;

void put_outcome(JsonWriter& json, const BulkUpdate& job) {
  json.member("matched", job.matched).member("changed", job.changed).member("failed", job.failed);
  if (job.failures.empty()) return;
  json.key("failures").begin_array();
  for (const auto& [id, error, reason] : job.failures)
    json.begin_object().member("id", id).member("error", error).member("reason", reason).end_object();
  json.end_array();
}

std::string status_of(const BulkUpdate& job) {
  return json_object([&](JsonWriter& json) {
    json.member("job", job.id)
        .member("state", job.ended == 0      ? "running"
                         : job.error.empty() ? "completed"
                                             : "stopped");
    if (!job.error.empty()) json.member("reason", job.error);
    put_outcome(json, job);
  });
}

BulkUpdate named_job(const Request& request) {
  return request.node.bulk_updater().job(*request.database, request.scope, std::string(request.arguments.front()));
}

}  // namespace

Task<Response> bulk_update(Request& request) {
  require_known_options(request, {});
  refuse_idempotency_key(request, "a bulk update");
  if (has_system_documents(*request.database)) throw Error::bad_request("A system database takes no bulk updates.");
  const auto body = co_await request.json_object_body();
  if (body.text().size() > kMostBulkUpdateBytes) throw Error::too_large("A bulk update has at most 64 KiB.");
  const auto job = co_await request.call.offload([&](Budget& budget) {
    update::parse_bulk_update(body, request.settings.max_json_depth(), budget);
    return request.node.bulk_updater().start(*request.database, request.author, std::string(body.text()), budget);
  });
  if (job.ended == 0 || !job.error.empty()) co_return Response::of_json(status_of(job), 202);
  co_return Response::of_json(json_object([&](JsonWriter& json) { put_outcome(json, job); }));
}

Task<Response> get_bulk_update(Request& request) {
  co_return Response::of_json(status_of(named_job(request)));
}

Task<Response> cancel_bulk_update(Request& request) {
  const auto id = named_job(request).id;
  co_await request.call.offload([&](Budget& /*budget*/) { request.node.bulk_updater().cancel(id); });
  co_return Response::of_json(status_of(named_job(request)));
}

}  // namespace sectional::handlers
