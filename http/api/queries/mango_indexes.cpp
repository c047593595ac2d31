#include <functional>
#include <limits>

#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "http/api/common/writing.hpp"
#include "http/routing/handlers.hpp"
#include "query/mango/parse/options.hpp"
#include "query/mango/plan/index_edit.hpp"
#include "query/mango/plan/index_list.hpp"
#include "server/catalog/database.hpp"
#include "server/read/first_builds.hpp"

namespace sectional::handlers {
namespace {

/// What becomes of a design document: it stays as it is, gets a new body, or is deleted.
struct DesignChange {
  std::optional<std::string> body;
  bool deletes = false;
};

/// Decides how to change a design document, given its body. The body is missing if the document does not exist.
using DesignEditor = std::function<DesignChange(JsonView)>;

std::optional<Edit> edit_of(const Database& database, const std::string& id, const DesignEditor& editor,
                            Budget& budget) {
  auto live = database.shard_of(id)->document(id, budget);
  if (live && live->deleted) live.reset();
  auto change = editor(live ? JsonView(live->body) : JsonView());
  if (!change.body && !change.deletes) return std::nullopt;
  return Edit{id, live ? RevisionPath::of(live->revision) : RevisionPath(), change.deletes,
              std::move(change.body).value_or("{}")};
}

/// Applies `editor` to a design document, and returns whether anything was written. It retries after a conflict until
/// the request times out, since every conflict means that another edit succeeded.
Task<bool> edit_design(Request& request, const std::string& id, const DesignEditor& editor) {
  const auto prepare = [&](Budget& budget) { return edit_of(*request.database, id, editor, budget); };
  while (auto edit = co_await request.call.offload(prepare)) {
    try {
      auto writing = write_edit(request, WriteTarget::of(request), std::move(*edit));
      co_await writing;
      co_return true;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::conflict || error.cause() == ErrorCause::duplicate_key) throw;
    }
  }
  co_return false;
}

/// A negative number counts as 0.
std::uint64_t paging_option(const Options& options, std::string_view name, std::uint64_t fallback) {
  const auto text = options.text({name});
  if (!text) return fallback;
  if (const auto number = parse_integer<std::int64_t>(*text))
    return *number < 0 ? 0 : static_cast<std::uint64_t>(*number);
  throw Error::invalid("invalid_list_index_params",
                       "`" + std::string(name) + "` must be an integer, not: " + excerpt(*text));
}

}  // namespace

Task<Response> list_indexes(Request& request) {
  const auto options = request.options();
  const auto skip = paging_option(options, "skip", 0);
  const auto limit = paging_option(options, "limit", std::numeric_limits<std::uint64_t>::max());
  const auto designs = request.database->designs();
  const auto indexes = mango::mango_indexes(*designs);
  FirstBuilds builds(request.call, *request.database, request.scopes());
  try {
    for (const auto* index : indexes) co_await builds.discover(index->definition->id());
  } catch (const Error& error) {
    // The definitions can be listed while a shard is down.
    if (error.kind() != ErrorKind::unavailable) throw;
  }
  co_return Response::of_json(mango::list_indexes(*designs, skip, limit, builds.unbuilt()));
}

Task<Response> create_index(Request& request) {
  const auto body = co_await request.json_object_body();
  const auto parse = [&](Budget& /*budget*/) { return mango::NewIndex::parse(body); };
  const auto index = co_await request.call.offload(parse);
  const DesignEditor add = [&](JsonView design) {
    return DesignChange{mango::with_index(design, index, request.database->design_context().partitioned_by_default)};
  };
  const bool created = co_await edit_design(request, index.design_id, add);

  std::string answer;
  JsonWriter json(answer);
  json.begin_object().member("result", created ? "created" : "exists");
  json.member("id", index.design_id).member("name", index.name).end_object();
  co_return Response::of_json(std::move(answer));
}

Task<Response> delete_index(Request& request) {
  const auto id = mango::design_id_of(request.arguments.at(0));
  const DesignEditor remove = [&](JsonView design) {
    auto left = mango::without_index(design, request.arguments.at(1), request.arguments.at(2));
    const bool is_empty = !left;
    return DesignChange{std::move(left), is_empty};
  };
  co_await edit_design(request, id, remove);
  co_return Response::ok();
}

Task<Response> bulk_delete_indexes(Request& request) {
  const auto body = co_await request.json_object_body();
  const auto parse = [&](Budget& /*budget*/) { return mango::parse_bulk_delete(body); };
  const auto ids = co_await request.call.offload(parse);
  const DesignEditor remove = [](JsonView design) { return DesignChange{.deletes = mango::holds_indexes(design)}; };

  std::string deleted;
  std::string missing;
  for (const auto& id : ids) {
    const bool found = co_await edit_design(request, id, remove);
    auto& list = found ? deleted : missing;
    if (!list.empty()) list += ',';
    JsonWriter(list)
        .begin_object()
        .member("id", id)
        .raw(found ? R"("ok":true)" : R"("error":"not_found")")
        .end_object();
  }
  co_return Response::of_json(R"({"success":[)" + deleted + R"(],"fail":[)" + missing + "]}");
}

}  // namespace sectional::handlers
