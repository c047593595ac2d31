#include "server/commit/policies.hpp"

#include "base/json/misspelled_members.hpp"
#include "base/text.hpp"
#include "base/timestamp.hpp"
#include "http/request/json_response.hpp"
#include "http/routing/handlers.hpp"
#include "http/routing/known_options.hpp"
#include "query/expiry/expiry_rules.hpp"
#include "server/catalog/catalog.hpp"
#include "server/lifecycle/holds.hpp"
#include "server/read/query_source.hpp"

namespace sectional::handlers {
namespace {

using cluster::PolicyRecord;

constexpr std::uint64_t kDefaultCheckpointTtl = std::uint64_t{30} * 24 * 3600;
constexpr std::int64_t kLongestTtl = 10'000'000'000;
constexpr std::size_t kMostListedHolds = 100;

/// The timeout applies to each document, so that a dry run covers a database of any size.
void put_due_counts(JsonWriter& json, Request& request, const ExpiryRules& rules, const Budget& budget) {
  budget.require_blocking();
  QuerySource source(request.database, Scope(), request.database->arrival(), budget);
  const auto now = request.node.time().wall();
  std::uint64_t due_now = 0;
  std::uint64_t due_later = 0;
  std::uint64_t never = 0;
  for (const auto rows = source.scan({.ranges = {KeyRange::all()}}); rows->next() != nullptr;) {
    source.budget().set_deadline(Clock::now() + request.time_limit());
    const auto document = rows->document();
    if (!document || !rules.covers(document->id)) continue;
    const auto due = rules.due_time(*document);
    ++(!due ? never : *due <= now ? due_now : due_later);
  }
  json.begin_object().member("due_now", due_now).member("due_later", due_later).member("never", never).end_object();
}

Task<Response> change_policies(Request& request, std::function<void(PolicyRecord&)> change, int status = 200) {
  co_await request.call.offload(
      [&](Budget& /*budget*/) { request.node.catalog().change_policies(*request.database, change); });
  co_return Response::of_json(R"({"ok":true})", status);
}

void require_replicator(const Database& database) {
  if (!is_replicator_database(database.name()))
    throw Error::bad_request("Only a replicator database has replications to pause.");
}

/// The seconds of a period as CouchDB spells it, such as `30_day` or `2_weeks`.
std::optional<std::int64_t> seconds_of_period(std::string_view text) {
  static const std::map<std::string_view, std::int64_t> units{
      {"sec", 1},      {"second", 1},        {"min", 60},          {"minute", 60},        {"hour", 3600},
      {"day", 86'400}, {"week", 7 * 86'400}, {"mon", 30 * 86'400}, {"month", 30 * 86'400}};
  if (text.ends_with('s')) text.remove_suffix(1);
  const auto count = parse_integer<std::uint32_t>(text.substr(0, text.find('_')));
  const auto unit = units.find(text.substr(text.find('_') + 1));
  return count && unit != units.end() ? std::optional(*count * unit->second) : std::nullopt;
}

std::optional<std::uint64_t> seconds_in(JsonView body, const std::string& name) {
  const auto value = body[name];
  if (!value) return std::nullopt;
  const auto seconds = (value.is_string() ? seconds_of_period(value.as_string()) : value.as_integer()).value_or(-1);
  if (seconds < 0 || seconds > kLongestTtl) {
    throw Error::bad_request("`" + name + "` must be a whole number of seconds up to " + std::to_string(kLongestTtl) +
                             ", or a period such as 30_day.");
  }
  return seconds;
}

}  // namespace

Task<Response> get_expiry(Request& request) {
  co_return Response::of_json(request.database->policies()->expiry_json());
}

Task<Response> put_expiry(Request& request) {
  require_known_options(request, {"dry_run"});
  const auto body = co_await request.json_body();
  require_known_members("The body", body, {"rules", "paused"});
  if (body["paused"] && !body["paused"].is_bool()) throw Error::bad_request("`paused` must be true or false.");
  const auto rules =
      co_await request.call.offload([&](Budget& /*budget*/) { return std::make_shared<ExpiryRules>(body["rules"]); });
  if (request.options().flag("dry_run") == true) {
    const auto write = [&](JsonWriter& json, Budget& budget) { put_due_counts(json, request, *rules, budget); };
    co_return co_await respond_with_json(request, write);
  }
  const auto change = [body](PolicyRecord& record) {
    record.expiry_rules = body["rules"].size() > 0 ? body["rules"].text() : "";
    record.is_expiry_paused = body["paused"].is_true();
  };
  co_return co_await change_policies(request, change);
}

Task<Response> delete_expiry(Request& request) {
  return change_policies(request, [](PolicyRecord& record) {
    record.expiry_rules.clear();
    record.is_expiry_paused = false;
  });
}

Task<Response> get_auto_purge(Request& request) {
  return respond_with_json(request, [&database = *request.database](JsonWriter& json, Budget& budget) {
    const auto policies = database.policies();
    json.begin_object();
    if (policies->record.tombstone_ttl) {
      budget.require_blocking();
      for (const auto settings = policies->auto_purge_json(); const auto& member : JsonView(settings).members())
        json.raw(member.text());
      json.key("held_by").begin_array();
      for (const auto& hold : holds_behind(database, kMostListedHolds, budget)) {
        json.begin_object().member("id", hold.id);
        if (hold.partition) json.member("partition", hold.partition->text());
        json.member("seq", database.token(hold.sequence));
        json.member("checkpointed", timestamp_text(hold.written)).end_object();
      }
      json.end_array();
    }
    json.end_object();
  });
}

Task<Response> put_auto_purge(Request& request) {
  const auto body = co_await request.json_body();
  // `held_by` is ignored, so that what `GET` gave can be sent back.
  require_known_members("The body", body, {"deleted_document_ttl", "checkpoint_ttl", "held_by"});
  const auto ttl =
      body["deleted_document_ttl"].equals("infinity") ? std::nullopt : seconds_in(body, "deleted_document_ttl");
  const auto checkpoint_ttl = seconds_in(body, "checkpoint_ttl").value_or(kDefaultCheckpointTtl);
  const auto change = [=](PolicyRecord& record) {
    record.tombstone_ttl = ttl;
    record.checkpoint_ttl = checkpoint_ttl;
    record.may_have_erased = record.may_have_erased || ttl;
  };
  co_return co_await change_policies(request, change, 201);
}

Task<Response> get_paused(Request& request) {
  require_replicator(*request.database);
  co_return Response::of_json(request.database->policies()->record.are_replications_paused ? "true" : "false");
}

Task<Response> put_paused(Request& request) {
  require_replicator(*request.database);
  const auto body = co_await request.json_body();
  if (!body.is_bool()) throw Error::bad_request("The body must be true or false.");
  const auto change = [body](PolicyRecord& record) { record.are_replications_paused = body.is_true(); };
  co_return co_await change_policies(request, change);
}

}  // namespace sectional::handlers
