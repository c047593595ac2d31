#include "server/backup/backup.hpp"

#include <fmt/format.h>

#include "base/json/misspelled_members.hpp"
#include "base/text.hpp"
#include "base/timestamp.hpp"
#include "http/api/common/query_response.hpp"
#include "http/request/json_response.hpp"
#include "http/routing/handlers.hpp"
#include "server/backup/continuous/backups.hpp"
#include "server/backup/restorer.hpp"

namespace sectional::handlers {
namespace {

constexpr std::size_t kLongestStatusText = 2000;
constexpr std::size_t kLongestRestoreOption = 10'000;

void put_databases(JsonWriter& json, const backups::Inventory& inventory, const Catalog& catalog) {
  std::map<std::string, std::vector<backups::Window>> by_name;
  for (const auto& [uuid, history] : inventory.databases) {
    for (const auto& window : history.windows()) by_name[history.description.value().name].push_back(window);
  }
  for (const auto& [name, all] : by_name) {
    const auto windows = join_windows(all);
    json.key(name).begin_object().member("earliest", timestamp_text(windows.front().from));
    json.member("latest", timestamp_text(windows.back().to)).member("deleted", catalog.find(name) == nullptr);
    if (windows.size() > 1) {
      json.key("gaps").begin_array();
      for (std::size_t i = 1; i < windows.size(); ++i)
        json.begin_object()
            .member("from", timestamp_text(windows[i - 1].to))
            .member("to", timestamp_text(windows[i].from))
            .end_object();
      json.end_array();
    }
    json.end_object();
  }
}

/// The options of `sectional restore` that a body stands for.
std::vector<std::string> restore_options_in(JsonView body) {
  require_known_members("The body", body, {"db", "source", "at", "partition", "as", "dry_run"});
  if (!body["db"]) throw Error::bad_request("`db` must name the database to restore into.");
  std::vector<std::string> options;
  for (const auto& [name, value] : body.members()) {
    if (name.equals("dry_run")) {
      if (!value.is_bool()) throw Error::bad_request("`dry_run` must be true or false.");
      if (value.is_true()) options.emplace_back("--dry-run");
      continue;
    }
    const auto text = value.string_or("");
    if (text.empty() || text.size() > kLongestRestoreOption || text.find('\0') != std::string::npos)
      throw Error::bad_request("`" + name.as_string() +
                               "` must be a string that is not empty, too long or with a NUL.");
    options.push_back("--" + name.as_string() + "=" + text);
  }
  if (body["as"] && !body["partition"]) throw Error::bad_request("`as` needs `partition`.");
  return options;
}

}  // namespace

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

Task<Response> restore_from_backup(Request& request) {
  const auto body = co_await request.json_object_body();
  Pending<Restorer::Outcome> pending(request.call.home());
  request.node.restorer().start({restore_options_in(body), request.author.user},
                                [deliver = pending.deliver()](Restorer::Outcome outcome) {
                                  deliver.result_of([&] { return std::move(outcome); });
                                });
  const auto outcome = co_await pending;
  if (!outcome.succeeded) throw Error::invalid("restore_failed", fmt::format("{}", fmt::join(outcome.messages, " ")));
  co_return Response::of_json(json_object([&](JsonWriter& json) {
    json.member("ok", true).key("messages").begin_array();
    for (const auto& message : outcome.messages) json.value(message);
    json.end_array();
  }));
}

Task<Response> backup_status(Request& request) {
  return respond_with_json(request, [&node = request.node](JsonWriter& json, Budget& budget) {
    budget.require_blocking();
    const auto status = node.backups().status();
    json.begin_object();
    for (const auto& [name, text] : {std::pair("destination", status.destination), std::pair("error", status.error)})
      text.empty() ? json.key(name).null() : json.member(name, excerpt(text, kLongestStatusText));
    json.key("databases").begin_object();
    if (status.inventory) put_databases(json, *status.inventory, node.catalog());
    json.end_object().end_object();
  });
}

}  // namespace sectional::handlers
