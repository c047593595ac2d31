#include "server/replicator/document_jobs.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <limits>

#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "server/catalog/catalog.hpp"
#include "server/commit/policies.hpp"
#include "server/replication_spec/document_rules.hpp"
#include "server/replicator/scheduler.hpp"
#include "server/replicator/timestamps.hpp"
#include "server/write/writes.hpp"

namespace sectional::replicator {
namespace {

/// Every write to a replicator database wakes the watcher, so it sleeps this long between passes.
constexpr std::chrono::milliseconds kRest{50};

/// Adds a terminal state to the revision that asked for the job. If the document has been edited since, the edit wins.
void write_state(Database& database, const Document& document, std::string_view state, std::string_view member,
                 std::string_view value) {
  Edit edit{document.id, RevisionPath::of(document.revision)};
  JsonWriter json(edit.body);
  json.begin_object();
  for (const auto& kept : JsonView(document.body).members()) {
    if (!kept.name.as_string().starts_with("_replication_")) json.raw(kept.text());
  }
  json.member("_replication_state", state);
  json.member("_replication_state_time", iso_time(database.time().seconds_since_1970()));
  json.key(member).raw(value).end_object();
  const auto result = write_document_blocking(database, std::move(edit));
  if (const auto* error = std::get_if<Error>(&result); error != nullptr && error->kind() != ErrorKind::conflict) {
    spdlog::error("cannot mark {}/{} as {}: {}", database.name(), excerpt(document.id), state, error->reason());
  }
}

std::string reason_json(const Error& error) {
  return json_string(excerpt(error.reason(), 2000));
}

Scheduler::Completion completion_of(std::shared_ptr<Database> database, const Document& document) {
  const auto started = database->time().seconds_since_1970();
  return [database = std::move(database), document, started](const Scheduler::Outcome& outcome) {
    if (const auto* error = std::get_if<Error>(&outcome)) {
      return write_state(*database, document, "failed", "_replication_state_reason", reason_json(*error));
    }
    const auto stats = json_object([&](JsonWriter& json) {
      std::get<Progress>(outcome).put_members(json);
      json.member("start_time", iso_time(started));
    });
    write_state(*database, document, "completed", "_replication_stats", stats);
  };
}

std::vector<Document> changed_documents(const Database& database, Sequence after, Sequence through, Budget& budget) {
  std::vector<Document> changed;
  for (const auto& shard : database.shards()) {
    for (const auto rows = shard->changes({Scope(), after, through}, budget); rows->next() != nullptr;) {
      if (auto document = rows->document(); document && !is_design_id(document->id)) {
        changed.push_back(std::move(*document));
      }
    }
  }
  return changed;
}

std::time_t time_of(JsonView json, std::time_t otherwise) {
  return parse_iso_time(json.string_or("")).value_or(otherwise);
}

void mark_failed(JobStatus& status, JsonView reason) {
  status.state = JobState::failed;
  status.error_count = 1;
  status.info = R"({"error":)" + std::string(reason ? reason.text() : "null") + "}";
}

/// The status that a document records: pending, unless it holds a terminal state.
JobStatus stored_status(DocumentKey key, JsonView body, std::time_t now) {
  JobStatus status{.document = std::move(key)};
  const auto stats = body["_replication_stats"];
  status.last_updated = time_of(body["_replication_state_time"], now);
  status.start_time = time_of(stats["start_time"], status.last_updated);
  if (body["_replication_state"].equals("failed")) mark_failed(status, body["_replication_state_reason"]);
  if (body["_replication_state"].equals("completed")) {
    status.state = JobState::completed;
    if (stats.is_object()) status.info = stats.text();
  }
  return status;
}

}  // namespace

DocumentJobs::DocumentJobs(Catalog& catalog, Scheduler& scheduler, const Environment& environment)
    : catalog_(catalog),
      scheduler_(scheduler),
      environment_(environment),
      subscription_(catalog.events().replicator_signal().subscribe(Scope(), [this] { wake(); })),
      watcher_([this](const std::stop_token& stop) { watch(stop); }) {}

DocumentJobs::~DocumentJobs() {
  stop();
}

void DocumentJobs::stop() {
  subscription_.reset();
  watcher_.request_stop();
  if (watcher_.joinable()) watcher_.join();
}

void DocumentJobs::share_out_again() {
  must_share_out_ = true;
  wake();
}

void DocumentJobs::wake() {
  if (!woken_.exchange(true)) woken_.notify_one();
}

void DocumentJobs::watch(const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [this] { wake(); });
  for (std::string last_error;;) {
    woken_.wait(false);
    woken_ = false;
    if (stop.stop_requested()) return;
    try {
      catch_up();
      last_error.clear();
    } catch (const std::exception& error) {
      if (std::exchange(last_error, error.what()) != error.what())
        spdlog::error("cannot read the replication documents: {}", error.what());
      if (as_error(error).kind() == ErrorKind::unavailable) wake();
    }
    std::this_thread::sleep_for(kRest);
  }
}

void DocumentJobs::catch_up() {
  auto budget = Budget::unlimited();
  catalog_.complete_events(budget);
  const std::lock_guard lock(mutex_);
  if (must_share_out_.exchange(false)) {
    for (auto& [name, followed] : followed_) share_out(followed);
  }
  const auto events = catalog_.events().after(events_read_to_, std::numeric_limits<std::size_t>::max());
  for (const auto& event : events) {
    if (is_replicator_database(event.database)) refresh(event.database);
    events_read_to_ = event.sequence;
  }
}

void DocumentJobs::share_out(Followed& followed) {
  for (const auto open = followed.open; const auto& [id, one] : open) {
    if (one.is_own == environment_.is_own(one.job)) continue;
    scheduler_.cancel_document(one.job, {followed.database->name(), id});
    apply(followed, one.document);
  }
}

void DocumentJobs::refresh(const std::string& name) {
  const auto database = catalog_.find(name);
  const bool is_paused = database && database->policies()->record.are_replications_paused;
  if (const auto known = followed_.find(name);
      known != followed_.end() && (known->second.database != database || known->second.is_paused != is_paused)) {
    for (const auto& [id, status] : known->second.documents) scheduler_.cancel_document(status.id, *status.document);
    followed_.erase(known);
  }
  if (!database) return;

  auto& followed = followed_.try_emplace(name, Followed{database, is_paused}).first->second;
  auto budget = Budget::unlimited();
  const auto through = database->settled(budget);
  const auto purges = database->counters(Scope(), budget).purges;
  auto changed = changed_documents(*database, followed.read_to, through, budget);
  // The feed says nothing of a purged document.
  if (purges != followed.purges) {
    for (const auto& [id, status] : followed.documents) {
      if (!database->shard_of(id)->document(id, budget)) changed.push_back({.id = id, .deleted = true});
    }
  }
  // The old jobs go first, so that a replication that moves to another document is not taken for its own duplicate.
  for (const auto& document : changed) {
    followed.open.erase(document.id);
    const auto old = followed.documents.extract(document.id);
    if (!old.empty()) scheduler_.cancel_document(old.mapped().id, *old.mapped().document);
  }
  std::ranges::sort(changed, {}, &Document::sequence);
  for (const auto& document : changed) {
    if (!document.deleted) apply(followed, document);
  }
  followed.read_to = through;
  followed.purges = purges;
}

void DocumentJobs::apply(Followed& followed, const Document& document) {
  const JsonView body(document.body);
  auto& status = followed.documents[document.id] =
      stored_status({followed.database->name(), document.id}, body, catalog_.time().seconds_since_1970());
  const auto falls_here = [&](const std::string& job) {
    return (followed.open[document.id] = {document, job, environment_.is_own(job)}).is_own;
  };
  bool is_own_job = false;
  try {
    auto spec = spec_of(body);
    status.source = spec.source.label;
    status.target = spec.target.label;
    if (status.state != JobState::pending) return;
    if (followed.is_paused) return void(status.info = R"({"paused":true})");
    if (!falls_here(spec.job_id(environment_.node_uuid))) return scheduler_.make_way(spec);
    is_own_job = true;
    status.id = scheduler_.add_document(std::move(spec), *status.document, completion_of(followed.database, document));
  } catch (const Error& error) {
    if (status.state != JobState::pending || error.kind() == ErrorKind::unavailable) return;
    const auto reason = reason_json(error);
    mark_failed(status, JsonView(reason));
    if (is_own_job || falls_here(document.id))
      write_state(*followed.database, document, "failed", "_replication_state_reason", reason);
  }
}

JobStatus DocumentJobs::current(const JobStatus& known) const {
  auto job = scheduler_.job(known.id);
  if (job && job->document == known.document) return std::move(*job);
  auto status = known;
  // The job has just ended, and the revision that says so has yet to be read.
  if (!status.id.empty()) status.state = JobState::running;
  return status;
}

std::vector<JobStatus> DocumentJobs::statuses(const std::string& database) {
  catch_up();
  const std::lock_guard lock(mutex_);
  std::vector<JobStatus> all;
  if (const auto followed = followed_.find(database); followed != followed_.end()) {
    for (const auto& [id, known] : followed->second.documents) all.push_back(current(known));
  }
  return all;
}

std::optional<JobStatus> DocumentJobs::status(const DocumentKey& key) {
  catch_up();
  const std::lock_guard lock(mutex_);
  const auto followed = followed_.find(key.database);
  if (followed == followed_.end()) return std::nullopt;
  const auto known = followed->second.documents.find(key.id);
  return known == followed->second.documents.end() ? std::nullopt : std::optional(current(known->second));
}

}  // namespace sectional::replicator
