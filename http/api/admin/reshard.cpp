#include <algorithm>

#include "cluster/directory/directory.hpp"
#include "http/request/json_response.hpp"
#include "http/routing/handlers.hpp"
#include "http/routing/known_options.hpp"
#include "server/cluster/administration.hpp"
#include "server/cluster/cluster.hpp"
#include "server/peers/context.hpp"
#include "server/replicator/timestamps.hpp"
#include "server/reshard/job_queue.hpp"

namespace sectional::handlers {
namespace {

using replicator::iso_time;

/// CouchDB's name for a shard's file.
std::string shard_name(const ReshardJob& job, HashRange range) {
  return "shards/" + range.text() + "/" + job.database + "." + std::to_string(job.created);
}

void put_reason(JsonWriter& json, std::string_view name, const std::string& reason) {
  json.key(name);
  reason.empty() ? json.null() : json.value(reason);
}

ReshardState shown_state(const ReshardJob& job, const ReshardQueue::Switch& all) {
  return !job.has_ended() && !all.running ? ReshardState::stopped : job.state;
}

void put_job(JsonWriter& json, const ReshardJob& job, const Request& request) {
  json.begin_object().member("id", job.id).member("type", job.count > 0 ? "resize" : "split");
  json.member("db", job.database).member("source", shard_name(job, job.source));
  if (job.count > 0) json.member("q", job.count);
  json.key("target").begin_array();
  for (const auto range : job.targets()) json.value(shard_name(job, range));
  json.end_array().member("job_state", state_name(shown_state(job, request.node.reshardings().main_switch())));
  json.member("split_state", step_name(job.step)).key("state_info").begin_object();
  if (!job.reason.empty()) json.member("reason", job.reason);
  json.end_object()
      .member("progress", job.percent_done())
      .member("node", job.node.empty() ? request.node.name() : job.node);
  json.member("start_time", iso_time(job.history.front().time))
      .member("update_time", iso_time(job.history.back().time));
  json.key("history").begin_array();
  for (const auto& event : job.history) {
    json.begin_object().member("timestamp", iso_time(event.time)).member("type", event.type);
    put_reason(json, "detail", event.detail);
    json.end_object();
  }
  json.end_array().end_object();
}

/// Answers with what `write(json, queue)` writes, on a thread that may block.
template <class Write>
Task<Response> respond_with_queue(Request& request, Write write) {
  return respond_with_json(request, [&request, write](JsonWriter& json, Budget& budget) {
    budget.require_blocking();
    write(json, request.node.reshardings());
    // The shards of a job that is shown as completed must be in use.
    request.node.cluster().context().directory.await_observer();
  });
}

ReshardJob named_job(const Request& request) {
  auto job = request.node.reshardings().find(std::string(request.arguments.front()));
  if (!job) throw Error::not_found("missing");
  return std::move(*job);
}

std::optional<std::string> text_member(JsonView body, const std::string& name) {
  const auto value = body[name];
  if (!value || value.is_null()) return std::nullopt;
  if (!value.is_string()) throw Error::bad_request("Invalid `" + name + "`");
  return value.as_string();
}

ReshardQueue::Switch parse_switch(JsonView body) {
  if (!body["state"]) throw Error::bad_request("Expected a `state` field");
  if (body["state"].equals("running")) return {};
  if (!body["state"].equals("stopped")) throw Error::bad_request("State field not `running` or `stopped`");
  return {false, text_member(body, "reason").value_or("Stopped by user")};
}

/// The database and the shard that a new job names.
struct JobTarget {
  std::shared_ptr<Database> database;
  std::optional<HashRange> range;
};

JobTarget parse_shard_name(std::string_view name, const Catalog& catalog) {
  constexpr std::string_view kPrefix = "shards/";
  const auto slash = name.find('/', kPrefix.size());
  const auto dot = name.rfind('.');
  if (!name.starts_with(kPrefix) || dot == std::string_view::npos || slash >= dot) {
    throw Error::bad_request("Invalid `shard`");
  }
  JobTarget subject{catalog.find(name.substr(slash + 1, dot - slash - 1)),
                    HashRange::parse(name.substr(kPrefix.size(), slash - kPrefix.size()))};
  if (!subject.database || !subject.range) throw Error::bad_request("Invalid `shard`");
  return subject;
}

bool is_node(const Node& node, const std::string& name) {
  return std::ranges::count(node_statuses(node.cluster().context()), name, &cluster::NodeStatus::name) > 0;
}

JobTarget parse_subject(JsonView body, Node& node) {
  if (const auto named = text_member(body, "node"); named && !is_node(node, *named)) {
    throw Error::bad_request("Not connected to `node`");
  }
  const auto name = text_member(body, "db");
  const auto range = text_member(body, "range");
  if (const auto shard = text_member(body, "shard")) {
    if (name || range) throw Error::bad_request("`shard` cannot be used with `db` or `range`");
    return parse_shard_name(*shard, node.catalog());
  }
  if (!name) throw Error::bad_request("Either `db` or `shard` must be specified");
  JobTarget subject{node.catalog().find(*name), range ? HashRange::parse(*range) : std::nullopt};
  if (!subject.database) throw Error::bad_request("Invalid `db`");
  if (range && !subject.range) throw Error::bad_request("Invalid `range`");
  return subject;
}

std::vector<ReshardJob> add_jobs(JsonView body, const Request& request) {
  const auto type = body["type"];
  if (!type.equals("split") && !type.equals("resize"))
    throw Error::bad_request("`job type` must be `split` or `resize`");
  const auto [database, range] = parse_subject(body, request.node);
  if (type.equals("resize")) {
    if (range) throw Error::bad_request("A resize is of a whole database. Use a split for one shard.");
    const auto count = std::max<std::int64_t>(0, body["q"].as_integer().value_or(0));
    return request.node.reshardings().resize(*database, static_cast<std::uint64_t>(count));
  }
  return request.node.reshardings().split(*database, range);
}

}  // namespace

Task<Response> reshard_summary(Request& request) {
  return respond_with_queue(request, [](JsonWriter& json, const ReshardQueue& queue) {
    const auto all = queue.main_switch();
    const auto jobs = queue.jobs();
    const auto count = [&](ReshardState state) {
      return std::ranges::count(jobs, state, [&](const ReshardJob& job) { return shown_state(job, all); });
    };
    put_reason(json.begin_object().member("state", all.running ? "running" : "stopped"), "state_reason", all.reason);
    json.member("completed", count(ReshardState::completed)).member("failed", count(ReshardState::failed));
    json.member("running", count(ReshardState::running) + count(ReshardState::waiting));
    json.member("stopped", count(ReshardState::stopped)).member("total", jobs.size()).end_object();
  });
}

Task<Response> get_reshard_state(Request& request) {
  return respond_with_queue(request, [&request](JsonWriter& json, const ReshardQueue& queue) {
    const auto all = queue.main_switch();
    if (request.arguments.empty()) {
      put_reason(json.begin_object().member("state", all.running ? "running" : "stopped"), "reason", all.reason);
    } else {
      const auto job = named_job(request);
      put_reason(json.begin_object().member("state", state_name(shown_state(job, all))), "reason", job.reason);
    }
    json.end_object();
  });
}

Task<Response> put_reshard_state(Request& request) {
  const auto body = co_await request.json_object_body();
  check_body_options(request, put_reshard_state, body);
  const auto position = parse_switch(body);
  co_await request.call.offload([&](Budget& /*budget*/) {
    auto& queue = request.node.reshardings();
    request.arguments.empty() ? queue.set_main_switch(position)
                              : queue.set_running(std::string(request.arguments.front()), position);
  });
  co_return Response::ok();
}

Task<Response> reshard_jobs(Request& request) {
  return respond_with_queue(request, [&request](JsonWriter& json, const ReshardQueue& queue) {
    if (!request.arguments.empty()) return put_job(json, named_job(request), request);
    const auto jobs = queue.jobs();
    json.begin_object().member("total_rows", jobs.size()).member("offset", 0).key("jobs").begin_array();
    for (const auto& job : jobs) put_job(json, job, request);
    json.end_array().end_object();
  });
}

Task<Response> add_reshard_jobs(Request& request) {
  const auto body = co_await request.json_object_body();
  check_body_options(request, add_reshard_jobs, body);
  const auto jobs = co_await request.call.offload([&](Budget& /*budget*/) { return add_jobs(body, request); });
  std::string answer;
  JsonWriter json(answer);
  json.begin_array();
  for (const auto& job : jobs) {
    json.begin_object().member("ok", true).member("id", job.id).member("node", job.node);
    json.member("shard", shard_name(job, job.source)).end_object();
  }
  json.end_array();
  co_return Response::of_json(std::move(answer), 201);
}

Task<Response> delete_reshard_job(Request& request) {
  co_await request.call.offload(
      [&](Budget& /*budget*/) { request.node.reshardings().remove(std::string(request.arguments.front())); });
  co_return Response::ok();
}

}  // namespace sectional::handlers
