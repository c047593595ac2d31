#include "server/backup/backup.hpp"

#include "http/api/common/query_response.hpp"
#include "http/routing/handlers.hpp"

namespace sectional::handlers {

Task<Response> backup(Request& request) {
  const auto text = request.options().text({"range"});
  const auto range = text ? HashRange::parse(*text) : HashRange::all();
  if (!range) throw Error::bad_request("`range` must be like 00000000-1fffffff.");
  auto kind = SnapshotKind::backup;
  if (const auto part = request.options().text({"part"})) {
    if (part != "documents" && part != "local") throw Error::bad_request("`part` must be `documents` or `local`.");
    kind = part == "local" ? SnapshotKind::local_documents : SnapshotKind::documents;
  }
  const OpenQuery open = [&](QuerySource& source) { return open_backup(source, *range, kind); };
  auto response = co_await respond_with_query(request, open, "");
  response.content_type = "application/octet-stream";
  co_return response;
}

Task<Response> restore(Request& request) {
  // A browser cannot send this type from another site's form.
  if (request.head.media_type() != "application/octet-stream") {
    throw Error(ErrorKind::unsupported_media_type, "bad_content_type", "Content-Type must be application/octet-stream");
  }
  const auto frames = co_await request.text_body();
  co_await request.call.offload([&](Budget& budget) { restore_frames(*request.database, frames, budget); });
  co_return Response::ok(201);
}

}  // namespace sectional::handlers
