#include "base/json/json_writer.hpp"
#include "http/api/admin/replication_status.hpp"
#include "http/request/forwarding.hpp"
#include "http/routing/handlers.hpp"
#include "server/cluster/administration.hpp"
#include "server/cluster/cluster.hpp"
#include "server/replicator/replicator.hpp"

namespace sectional::handlers {
namespace {

using replicator::Scheduler;
using replicator::Spec;

Response job_response(const std::string& id, int status) {
  return Response::of_json(R"({"ok":true,"_local_id":)" + json_string(id) + "}", status);
}

Task<Spec> parse_spec(Request& request, JsonView body) {
  co_return co_await request.call.attempt([&](Budget& budget) {
    budget.spend(body.text().size() / 8);
    return Spec::parse(body, request.author.user);
  });
}

/// The id of the job to cancel. The body either gives it, or repeats the request that started the job.
Task<std::string> id_to_cancel(Request& request, JsonView body) {
  for (const auto* name : {"replication_id", "_local_id", "id"}) {
    const auto id = body[name];
    if (id.is_string()) co_return id.as_string();
    if (id) throw Error::bad_request("`" + std::string(name) + "` must be a string.");
  }
  const auto spec = co_await parse_spec(request, body);
  co_return spec.job_id(request.node.uuid());
}

/// Runs a one-shot replication and returns its result as JSON. It holds no thread while it waits.
Task<std::string> run_to_end(Request& request, Scheduler& scheduler, Spec spec) {
  Pending<std::string> answer(request.call.home());
  const auto on_end = [deliver = answer.deliver()](const Scheduler::Result& result) {
    deliver.result_of([&] {
      if (const auto* error = std::get_if<Error>(&result)) throw *error;
      return std::get<std::string>(result);
    });
  };
  scheduler.add_request(std::move(spec), on_end);
  co_return co_await answer;
}

/// The node that has the job, or else the one to which it falls. A job from a request stays where it has started.
Task<std::string> node_of_job(Request& request, std::string id) {
  const auto running = request.node.replicator();
  if (running && running->scheduler().job(id)) co_return request.node.name();
  const auto other = co_await node_with_job(request, id);
  co_return other.value_or(runner_name(request.node.cluster().context(), id));
}

Task<Response> replicate_here(Request& request, const std::string& id, const std::optional<Spec>& spec) {
  const auto running = request.node.replicator();
  if (!running) co_return misdirected();
  auto& scheduler = running->scheduler();
  if (!spec) {
    scheduler.cancel_request(id, request.author.user);
    co_return job_response(id, 200);
  }
  if (spec->continuous) co_return job_response(scheduler.add_request(*spec, nullptr), 202);
  auto replicating = run_to_end(request, scheduler, *spec);
  co_return Response::of_json(co_await replicating);
}

}  // namespace

Task<Response> replicate(Request& request) {
  co_await request.keep_body();
  const auto body = co_await request.json_object_body();
  const auto cancel = body["cancel"];
  if (cancel && !cancel.is_bool() && !cancel.is_null()) throw Error::bad_request("`cancel` must be true or false.");
  std::string id;
  std::optional<Spec> spec;
  if (cancel.is_true()) {
    id = co_await id_to_cancel(request, body);
  } else {
    spec = co_await parse_spec(request, body);
    if (const auto error = replicator::url_error(*spec, request.author.user, request.settings)) throw Error(*error);
    // The response does not wait for a continuous job, so check now what the job would otherwise report.
    if (spec->continuous) spec->check_partitions();
    id = spec->job_id(request.node.uuid());
  }
  const Role runner{[&] { return node_of_job(request, id); }, [&] { return replicate_here(request, id, spec); },
                    spec.has_value()};
  co_return co_await ask_holder(request, runner);
}

}  // namespace sectional::handlers
