#include "server/replicator/checkpoints.hpp"

#include <algorithm>

#include "base/crypto/crypto.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "server/replicator/timestamps.hpp"

namespace sectional::replicator {
namespace {

constexpr std::size_t kMostSessions = 50;

bool is_session(JsonView entry) {
  return entry["session_id"].is_string() && entry["recorded_seq"];
}

JsonView find_session(JsonView log, JsonView session_id) {
  for (const auto entry : log["history"].elements()) {
    if (is_session(entry) && entry["session_id"].text() == session_id.text()) return entry;
  }
  return {};
}

/// The write failures of the newest session and of all that it resumed.
std::uint64_t total_failures(const std::vector<std::string>& history) {
  std::uint64_t total = 0;
  for (const auto& text : history) {
    const JsonView entry(text);
    const auto recorded = parse_integer<std::uint64_t>(entry["total_write_failures"].text());
    if (recorded) return total + *recorded;
    total += parse_integer<std::uint64_t>(entry["doc_write_failures"].text()).value_or(0);
  }
  return total;
}

}  // namespace

Checkpoints::Checkpoints(const Spec& spec, std::string id, Peer& source, Peer& target, const TimeSource& time)
    : stored_(spec.use_checkpoints),
      id_(std::move(id)),
      source_(source),
      target_(target),
      time_(time),
      session_id_(random_uuid()),
      start_seq_(spec.since_seq) {
  if (!stored_) return;
  const auto source_log = source.read_local(id_).value_or("");
  const auto target_log = target.read_local(id_).value_or("");
  resume(JsonView(source_log), JsonView(target_log));
  earlier_failures_ = total_failures(history_);
  if (earlier_failures_ > 0) last_earlier_failure_ = Refusal::parse(JsonView(target_log)["last_write_failure"]);
}

Progress Checkpoints::start() const {
  return {.earlier_write_failures = earlier_failures_,
          .last_write_failure = last_earlier_failure_,
          .through_seq = start_seq_,
          .checkpointed_seq = start_seq_};
}

void Checkpoints::resume(JsonView source_log, JsonView target_log) {
  for (const auto ours : source_log["history"].elements()) {
    if (!is_session(ours) || history_.size() == kMostSessions) continue;
    if (!history_.empty()) {
      history_.emplace_back(ours.text());
    } else if (const auto theirs = find_session(target_log, ours["session_id"])) {
      // Sequences are opaque, so the counts tell which side's record of the session is the earlier.
      const auto earlier =
          theirs["missing_checked"].as_integer() < ours["missing_checked"].as_integer() ? theirs : ours;
      start_seq_ = earlier["recorded_seq"].text();
      history_.emplace_back(earlier.text());
    }
  }
}

void Checkpoints::record(const Progress& progress) {
  if (!has_recorded_) history_.emplace(history_.begin());
  history_.front() = session_entry(progress);
  history_.resize(std::min(history_.size(), kMostSessions));
  if (stored_) {
    target_.ensure_full_commit();
    write(target_, progress.last_write_failure);
    // The last refusal is left out here, since the source's readers must not see the target's reasons.
    write(source_, std::nullopt);
  }
  has_recorded_ = true;
}

std::string Checkpoints::session_entry(const Progress& progress) const {
  return json_object([&](JsonWriter& json) {
    json.member("session_id", session_id_);
    json.member("start_time", http_time(started_)).member("end_time", http_time(time_.seconds_since_1970()));
    json.key("start_last_seq").raw(start_seq_);
    json.key("end_last_seq").raw(progress.through_seq).key("recorded_seq").raw(progress.through_seq);
    json.member("missing_checked", progress.revisions_checked)
        .member("missing_found", progress.missing_revisions_found);
    progress.put_document_counts(json);
    json.member("doc_write_failures", progress.doc_write_failures);
    if (const auto total = progress.total_write_failures(); total > 0) json.member("total_write_failures", total);
  });
}

void Checkpoints::write(Peer& peer, const std::optional<Refusal>& last_failure) const {
  const auto stored = peer.read_local(id_);
  if (!stored && (has_recorded_ || history_.size() > 1)) {
    throw replication_failed(peer.endpoint().label + " has lost this replication's checkpoint");
  }
  const auto document = json_object([&](JsonWriter& json) {
    if (const auto revision = stored ? JsonView(*stored)["_rev"] : JsonView()) json.member("_rev", revision);
    put_members(json);
    if (last_failure) json.key("last_write_failure").raw(last_failure->json());
  });
  peer.write_local(id_, document);
}

void Checkpoints::put_members(JsonWriter& json) const {
  if (history_.empty()) {
    json.member("session_id", session_id_).key("source_last_seq").raw(start_seq_);
  } else {
    const JsonView newest(history_.front());
    json.member("session_id", newest["session_id"]).member("source_last_seq", newest["recorded_seq"]);
  }
  json.member("replication_id_version", 4).key("history").begin_array();
  for (const auto& entry : history_) json.raw(entry);
  json.end_array();
}

}  // namespace sectional::replicator
