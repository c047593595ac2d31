#include "http/api/feeds/changes_result.hpp"

#include <algorithm>
#include <deque>

#include "base/bytes.hpp"
#include "base/json/json_writer.hpp"
#include "http/api/common/attachment_data.hpp"
#include "server/commit/policies.hpp"

namespace sectional {
namespace {

/// `pending` is counted up to here, and estimated beyond.
constexpr std::uint64_t kMostCountedPending = 1000;

/// The longest page, and the most shards, that suit the network thread when many changes follow.
constexpr std::uint64_t kMostBriefRows = 128;
constexpr std::size_t kMostBriefShards = 32;

constexpr std::uint64_t kScriptCost = 32;
/// Changes go to the sandbox in batches, which grow only while they are quick: a map function's batch cannot be stopped
/// at the request's deadline.
constexpr std::uint64_t kSmallestBatch = 4;
constexpr std::uint64_t kLargestBatch = 128;
constexpr std::chrono::milliseconds kQuickBatch{50};
constexpr std::size_t kBatchBytes = 1024 * 1024;
/// A batch also ends after this many changes that a filter on ids has passed over.
constexpr std::uint64_t kMostSkippedInBatch = 256;
/// During a long scan, the status line and the rows found so far go out this often.
constexpr std::chrono::seconds kFlushInterval{1};

struct Change {
  Sequence sequence;
  Document winner;
  /// The revisions to list in the row's `changes`.
  std::vector<Revision> leaves;
};

Sequence sequence_of(const Row& row) {
  return ByteReader(row.position).fixed64();
}

class ChangesResult final : public ResultWriter {
 public:
  ChangesResult(QuerySource& source, const ChangesQuery& query, FeedProgress& progress, bool is_last)
      : source_(source),
        query_(query),
        progress_(progress),
        round_(query.feed.type, progress, is_last),
        through_(source.update_sequence()) {
    const auto after = ascending() ? std::min(progress.since.value_or(through_), through_) : 0;
    reached_ = ascending() ? after : through_;
    // So many changes take too long for the network thread, whether they are listed or counted as pending.
    if (!source.scope() && through_ - after > kMostCountedPending && !is_brief_page(after))
      source.budget().require_blocking();
    rows_ = source.changes({.after = after,
                            .through = through_,
                            .direction = query.direction,
                            .hashes = query.slice.hashes(),
                            .with_bodies = query.include_docs || reads_bodies()});
    const bool may_have_documents = ascending() && (query.resumes || !progress.token.empty());
    if (may_have_documents && !progress.has_missed_deletions && source.database().policies()->record.may_have_erased) {
      progress.has_missed_deletions =
          after < std::min(through_, source.shards().counters(source.scope(), source.budget()).erased_through);
    }
  }

  bool write_next(std::string& out) override {
    source_.budget().set_deadline(Clock::now() + query_.step_time_limit);
    if (passed_.empty()) {
      if (exhausted_) return finish(out, ascending() ? through_ : reached_, 0, !ascending());
      if (round_.rows() == query_.limit) return finish(out, reached_, count_pending(), true);
      read_batch();
    }
    if (!passed_.empty()) {
      write_change(out, passed_.front());
      passed_.pop_front();
    }
    wants_flush_ = source_.budget().may_block() && Clock::now() >= flush_at_;
    if (wants_flush_) keep_client_waiting(out);
    return true;
  }

  bool wants_flush() const override { return wants_flush_; }

 private:
  bool ascending() const { return query_.direction == Direction::ascending; }

  /// Whether the answer needs only a few entries of the lists of changes, as a replicator's page does.
  bool is_brief_page(Sequence after) {
    return query_.limit && *query_.limit <= kMostBriefRows && !query_.include_docs &&
           std::holds_alternative<std::monostate>(query_.filter) && !source_.budget().may_block() &&
           source_.database().layout()->places.size() <= kMostBriefShards &&
           has_too_many_to_count(after + *query_.limit);
  }

  const Counters& counters() {
    if (!counters_) counters_ = source_.database().counters(source_.scope(), source_.budget());
    return *counters_;
  }

  /// Whether the counters alone show that the changes beyond `place` are too many to count. They can, since each
  /// sequence up to there belongs to one document at most.
  bool has_too_many_to_count(Sequence place) {
    return ascending() && !source_.scope() && query_.slice.count == 1 && through_ > place + kMostCountedPending &&
           counters().documents + counters().deleted > place + kMostCountedPending;
  }

  Deadline heartbeat_at() const {
    return query_.feed.heartbeat ? progress_.sent_at + *query_.feed.heartbeat : Deadline::max();
  }

  Deadline next_flush() const { return std::min<Deadline>(Clock::now() + kFlushInterval, heartbeat_at()); }

  void keep_client_waiting(std::string& out) {
    if (std::exchange(rows_flushed_, round_.rows()) < round_.rows()) progress_.sent_at = Clock::now();
    if (Clock::now() >= heartbeat_at()) round_.write_heartbeat(out);
    flush_at_ = next_flush();
  }

  bool passes_by_id(std::string_view id) const {
    if (const auto* ids = std::get_if<IdFilter>(&query_.filter)) return ids->contains(id);
    return !std::holds_alternative<DesignFilter>(query_.filter) || is_design_id(id);
  }

  bool runs_script() const {
    return std::holds_alternative<ScriptFilter>(query_.filter) || std::holds_alternative<ViewFilter>(query_.filter);
  }

  bool reads_bodies() const { return runs_script() || std::holds_alternative<mango::Selector>(query_.filter); }

  std::vector<bool> apply_filter(std::span<const std::string> bodies) {
    auto& budget = source_.budget();
    std::vector<bool> passes;
    if (const auto* selector = std::get_if<mango::Selector>(&query_.filter)) {
      for (const auto& body : bodies) passes.push_back(selector->matches(JsonView(body), budget));
      return passes;
    }
    budget.spend(kScriptCost * bodies.size());
    auto& sandbox = source_.database().design_context().sandbox;
    const auto started = Clock::now();
    if (const auto* filter = std::get_if<ScriptFilter>(&query_.filter)) {
      passes = sandbox.filter(filter->script, bodies, filter->request, budget);
    } else {
      for (const auto& rows : sandbox.map(std::get<ViewFilter>(query_.filter).map, bodies)) {
        passes.push_back(rows != "[]");
      }
    }
    batch_size_ = Clock::now() - started < kQuickBatch ? std::min(2 * batch_size_, kLargestBatch) : kSmallestBatch;
    return passes;
  }

  /// The next change whose id passes the filter, with the leaves that `style` asks for. Nothing at the end, or after
  /// skipping `kMostSkippedInBatch` changes.
  std::optional<Change> next_change() {
    for (std::uint64_t skipped = 0; const auto* row = rows_->next();) {
      reached_ = sequence_of(*row);
      if (!passes_by_id(row->id)) {
        if (++skipped == kMostSkippedInBatch) return std::nullopt;
        continue;
      }
      if (runs_script()) source_.budget().require_blocking();
      auto winner = rows_->document();
      if (!winner) continue;
      std::vector<Revision> leaves{winner->revision};
      if (query_.all_leaves) {
        leaves.insert(leaves.end(), winner->conflicts.begin(), winner->conflicts.end());
        leaves.insert(leaves.end(), winner->deleted_conflicts.begin(), winner->deleted_conflicts.end());
      }
      return Change{reached_, std::move(*winner), std::move(leaves)};
    }
    exhausted_ = true;
    return std::nullopt;
  }

  /// Appends the JSON of each leaf, and drops the leaves that have none. Returns the bytes that it appended.
  std::size_t add_bodies(Change& change, std::vector<std::string>& bodies) const {
    std::size_t bytes = 0;
    for (auto& leaf : std::exchange(change.leaves, {})) {
      const bool wins = leaf == change.winner.revision;
      const auto other = wins ? std::nullopt : source_.document_at(change.winner.id, leaf.text());
      if (!wins && !other) continue;
      bytes += bodies.emplace_back(document_json(wins ? change.winner : *other, {.conflicts = true})).size();
      change.leaves.push_back(std::move(leaf));
    }
    return bytes;
  }

  /// Reads some changes, and keeps in `passed_` the leaves that pass the filter. It never reads past `limit`, so that a
  /// feed that hits its limit reports the sequence of its last row.
  void read_batch() {
    const auto room = query_.limit.value_or(UINT64_MAX) - round_.rows();
    const auto size = runs_script() ? std::min(room, batch_size_) : 1;
    std::vector<std::string> bodies;
    for (std::size_t bytes = 0; passed_.size() < size && bytes < kBatchBytes;) {
      auto change = next_change();
      if (!change) break;
      if (reads_bodies()) bytes += add_bodies(*change, bodies);
      passed_.push_back(std::move(*change));
    }
    if (bodies.empty()) return;
    const auto verdicts = apply_filter(bodies);
    std::size_t next = 0;
    for (auto& change : passed_) {
      for (auto& leaf : std::exchange(change.leaves, {})) {
        if (verdicts.at(next++)) change.leaves.push_back(std::move(leaf));
      }
    }
    std::erase_if(passed_, [](const Change& change) { return change.leaves.empty(); });
  }

  void put_document(std::string& out, const Document& document) const {
    if (!query_.fields) return put_document_json(out, document, {.conflicts = query_.conflicts});
    const auto whole = document_json(document, {.conflicts = query_.conflicts});
    std::vector<JsonView> values(query_.fields->fields().size());
    source_.budget().spend(values.size() / 16);
    query_.fields->fields().resolve(mango::kRootField, JsonView(whole), values);
    query_.fields->write(out, values);
  }

  void write_change(std::string& out, Change& change) {
    auto& document = change.winner;
    round_.begin_row(out);
    const auto token = tokens_->token(change.sequence, query_.token_form);
    JsonWriter json(out);
    json.begin_object().key("seq");
    (round_.rows() - 1) % query_.seq_interval == 0 ? json.value(token) : json.null();
    json.member("id", document.id).key("changes").begin_array();
    for (const auto& leaf : change.leaves) json.begin_object().member("rev", leaf.text()).end_object();
    json.end_array();
    if (document.deleted) json.member("deleted", true);
    // These feeds may never end, so each of their rows says it.
    if (progress_.has_missed_deletions &&
        (query_.feed.type == FeedType::continuous || query_.feed.type == FeedType::eventsource))
      json.member("missed_deletions", true);
    if (query_.attachments) expand_stubs(document, 0, AttachmentForm::base64);
    if (query_.include_docs) put_document(json.key("doc").next_value(), document);
    json.end_object();
    round_.end_row(out, token);
  }

  /// An upper bound for the changes beyond `place`: neither the remaining documents nor the remaining sequences.
  std::uint64_t estimate_beyond(Sequence place, std::uint64_t counted) {
    const auto parts = source_.scope() ? 1 : query_.slice.count;
    const auto sequences_left = (ascending() ? through_ - place : place - 1) / parts;
    const auto documents = (counters().documents + counters().deleted) / parts;
    const auto documents_left = documents - std::min(documents, counted + round_.rows());
    return query_.token_form == TokenForm::masked ? documents_left : std::min(sequences_left, documents_left);
  }

  std::uint64_t count_pending() {
    if (has_too_many_to_count(reached_)) return estimate_beyond(reached_, 0);
    std::uint64_t count = 0;
    while (const auto* row = rows_->next()) {
      if (++count == kMostCountedPending) return count + estimate_beyond(sequence_of(*row), count);
    }
    return count;
  }

  bool finish(std::string& out, Sequence last, std::uint64_t pending, bool complete) {
    round_.finish(out, last, tokens_->token(last, query_.token_form), pending, complete);
    return false;
  }

  QuerySource& source_;
  const ChangesQuery& query_;
  const std::shared_ptr<const SequenceTokens> tokens_ = source_.database().tokens();
  FeedProgress& progress_;
  FeedRound round_;
  Deadline flush_at_ = next_flush();
  bool wants_flush_ = false;
  std::uint64_t rows_flushed_ = round_.rows();
  const Sequence through_;
  Sequence reached_ = 0;
  std::optional<Counters> counters_;
  std::unique_ptr<RowStream> rows_;
  bool exhausted_ = false;
  std::uint64_t batch_size_ = kSmallestBatch;
  /// The changes that have passed the filter and are not yet written.
  std::deque<Change> passed_;
};

}  // namespace

std::unique_ptr<ResultWriter> open_changes(QuerySource& source, const ChangesQuery& query, FeedProgress& progress,
                                           bool is_last) {
  auto changes = std::make_unique<ChangesResult>(source, query, progress, is_last);
  if (query.attachments) return with_attachment_data(source, std::move(changes));
  return changes;
}

}  // namespace sectional
