#include "server/replicator/replication.hpp"

#include <algorithm>

#include "base/async/stop.hpp"
#include "base/crypto/crypto.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "config/config.hpp"
#include "server/replicator/checkpoints.hpp"
#include "server/replicator/copier.hpp"

namespace sectional::replicator {
namespace {

using std::chrono::milliseconds;

/// Keeps a source that answers a long poll at once from being asked without pause.
constexpr milliseconds kShortestPoll{500};

milliseconds idle_timeout(const Spec& spec, const Settings& settings) {
  return milliseconds(spec.connection_timeout_ms.value_or(settings.replication_timeout_ms()));
}

Peer open_peer(const Endpoint& endpoint, const Spec& spec, const UserContext& user, const Environment& environment,
               const std::stop_token& stop) {
  const auto& settings = environment.config.settings();
  HttpClient::Options options{endpoint.origin, idle_timeout(spec, settings), settings.verify_certificates.is("true"),
                              environment.config.values()[kAuthoritiesFile]};
  options.proxy = endpoint.proxy;
  if (endpoint.is_local()) {
    options.origin = "http://localhost";
    options.serve_locally = [&environment, &user](int socket) { environment.serve_locally(socket, user); };
  }
  const auto check_rights = [&] {
    if (current_user(spec, environment.logins, settings).roles != user.roles) throw Stopped{};
  };
  const auto retries = spec.retries_per_request.value_or(settings.replication_retries());
  return {endpoint, {std::move(options), environment.time, retries, check_rights, settings.iam_token_url()}, stop};
}

PeerInfo require(std::optional<PeerInfo> info, const Peer& peer) {
  if (!info) throw Error(ErrorKind::not_found, "db_not_found", "could not open " + peer.endpoint().label);
  return std::move(*info);
}

PeerInfo open_target(Peer& target, const Spec& spec, const PeerInfo& source) {
  auto info = target.info();
  // This comes after both ends were opened, so that a caller who may not use one of them is told that first.
  spec.check_partitions();
  if (!info && spec.create_target) {
    auto parameters = spec.create_target_params;
    if (source.partitioned || !spec.target.partition_path.empty()) parameters.try_emplace("partitioned", "true");
    target.create(parameters);
    info = target.info();
  }
  return require(std::move(info), target);
}

/// The id covers the filter's code, since a changed filter may accept documents that the old one skipped.
std::string checkpoint_id(const Spec& spec, const Environment& environment, Peer& source) {
  auto id = spec.base_id(environment.node_uuid);
  const auto view = spec.query_params.find("view");
  const bool by_view = spec.filter == "_view" && view != spec.query_params.end();
  const auto& name = by_view ? view->second : spec.filter;
  const auto slash = name.find('/');
  if (slash == std::string::npos) return id;
  const auto design = source.design_document(name.substr(0, slash)).value_or("");
  const auto code = JsonView(design)[by_view ? "views" : "filters"][name.substr(slash + 1)];
  return to_hex(sha256({id, code.text()}).substr(0, 16));
}

/// Ends a run whose filter function is no longer the one that its checkpoints are for.
struct FilterChanged {};

class Replication {
 public:
  Replication(const Spec& spec, const UserContext& user, const Environment& environment, const std::stop_token& stop)
      : spec_(spec),
        environment_(environment),
        settings_(environment.config.settings()),
        stop_(stop),
        source_(open_peer(spec.source, spec, user, environment, stop)),
        target_(open_peer(spec.target, spec, user, environment, stop)),
        source_info_(require(source_.info(), source_)),
        target_info_(open_target(target_, spec, source_info_)),
        checkpoint_id_(checkpoint_id(spec, environment, source_)),
        checkpoints_(spec, checkpoint_id_, source_, target_, time_),
        progress_(checkpoints_.start()),
        copier_(source_, target_, settings_, environment.spool_folder, progress_) {}

  std::string run(const std::function<void(const Progress&)>& report) {
    for (bool caught_up = false; !caught_up;) {
      report(progress_);
      caught_up = copy_page(false);
      if (caught_up || time_.now() >= next_checkpoint_) checkpoint();
    }
    report(progress_);
    while (spec_.continuous) {
      copy_page(true);
      if (time_.now() >= next_checkpoint_) checkpoint();
      report(progress_);
    }
    return answer();
  }

 private:
  bool has_unrecorded_progress() const { return progress_.through_seq != progress_.checkpointed_seq; }

  milliseconds checkpoint_interval() const {
    return milliseconds(spec_.checkpoint_interval_ms.value_or(settings_.checkpoint_interval_ms()));
  }

  /// A long poll ends before silence would look like a failure, and in time for the next checkpoint.
  milliseconds poll_time() const {
    const auto longest = idle_timeout(spec_, settings_) / 2;
    if (!has_unrecorded_progress()) return longest;
    return std::clamp(std::chrono::ceil<milliseconds>(next_checkpoint_ - time_.now()), milliseconds(1), longest);
  }

  Parameters feed_parameters(std::uint64_t limit) const {
    auto parameters = spec_.query_params;
    for (const auto* ours : {"descending", "heartbeat", "timeout", "include_docs", "last-event-id"}) {
      parameters.erase(ours);
    }
    parameters["since"] = JsonView(progress_.through_seq).as_text();
    parameters["style"] = spec_.winning_revs_only ? "main_only" : "all_docs";
    parameters["limit"] = parameters["seq_interval"] = std::to_string(limit);
    if (!spec_.filter.empty()) parameters["filter"] = spec_.filter;
    return parameters;
  }

  /// Copies one page of the source's feed. Returns true if the feed had no more.
  bool copy_page(bool wait_for_changes) {
    const auto limit = spec_.batch_size.value_or(settings_.replication_batch_size());
    const auto wait = poll_time();
    auto parameters = feed_parameters(limit);
    parameters["feed"] = wait_for_changes ? "longpoll" : "normal";
    if (wait_for_changes) {
      parameters["timeout"] = std::to_string(wait.count());
    } else {
      // A filter may take long to find a row.
      parameters["heartbeat"] = std::to_string(idle_timeout(spec_, settings_).count() / 3);
    }
    const auto asked = time_.now();
    auto page = source_.changes(parameters, spec_.filter_body);
    const auto count = page.changes.size();
    const bool moved = page.last_seq != progress_.through_seq;

    copier_.copy(std::move(page.changes));
    progress_.through_seq = std::move(page.last_seq);
    progress_.changes_pending = page.pending;
    if (wait_for_changes && (count == 0 || !moved) && time_.now() < asked + std::min(wait, kShortestPoll)) {
      pause(stop_, std::min(wait, kShortestPoll));
    }
    return count == 0 || !moved || (count < limit && page.pending == 0);
  }

  void checkpoint() {
    if (!has_unrecorded_progress()) return;
    check_not_replaced(source_, source_info_);
    check_not_replaced(target_, target_info_);
    if (checkpoint_id(spec_, environment_, source_) != checkpoint_id_) throw FilterChanged{};
    checkpoints_.record(progress_);
    progress_.checkpointed_seq = progress_.through_seq;
    next_checkpoint_ = time_.now() + checkpoint_interval();
  }

  static void check_not_replaced(Peer& peer, const PeerInfo& opened) {
    if (require(peer.info(), peer).instance == opened.instance) return;
    throw replication_failed(peer.endpoint().label + " was replaced during the replication");
  }

  std::string answer() const {
    return json_object([&](JsonWriter& json) {
      json.member("ok", true);
      if (progress_.through_seq == checkpoints_.start_seq()) json.member("no_changes", true);
      checkpoints_.put_members(json);
      // CouchDB repeats the counts at the top for a list of ids.
      if (spec_.filter == "_doc_ids") progress_.put_document_counts(json);
      progress_.put_failures(json);
    });
  }

  const Spec& spec_;
  const Environment& environment_;
  const TimeSource& time_ = environment_.time;
  const Settings& settings_;
  const std::stop_token stop_;
  Peer source_;
  Peer target_;
  const PeerInfo source_info_;
  const PeerInfo target_info_;
  const std::string checkpoint_id_;
  Checkpoints checkpoints_;
  Progress progress_;
  Copier copier_;
  Deadline next_checkpoint_ = time_.now() + checkpoint_interval();
};

}  // namespace

std::string replicate(const Spec& spec, const UserContext& user, const Environment& environment,
                      const std::stop_token& stop, const std::function<void(const Progress&)>& report) {
  while (true) {
    try {
      return Replication(spec, user, environment, stop).run(report);
    } catch (const FilterChanged&) {
      pause(stop, kShortestPoll);
    }
  }
}

}  // namespace sectional::replicator
