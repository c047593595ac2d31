#include "http/changes_result.hpp"

#include <algorithm>

#include "http/attachment_data.hpp"
#include "model/bytes.hpp"
#include "model/json_writer.hpp"

namespace sectional {
namespace {

/// `pending` is counted up to here, and estimated beyond.
constexpr std::uint64_t kMostCountedPending = 1000;

constexpr std::uint64_t kScriptCost = 32;

Sequence sequence_of(const Row& row) {
  return ByteReader(row.position).fixed64();
}

class ChangesResult final : public ResultWriter {
 public:
  ChangesResult(QuerySource& source, const ChangesQuery& query, FeedProgress& progress, bool is_last)
      : source_(source), query_(query), round_(query.feed, progress, is_last), through_(source.update_sequence()) {
    const auto after = ascending() ? std::min(progress.since.value_or(through_), through_) : 0;
    reached_ = ascending() ? after : through_;
    rows_ = source.changes(after, through_, query_.direction);
  }

  bool write_next(std::string& out) override {
    while (round_.rows() != query_.limit) {
      const auto* row = rows_->next();
      if (row == nullptr) return finish(out, ascending() ? through_ : reached_, 0, !ascending());
      reached_ = sequence_of(*row);
      if (write_change(out, *row)) return true;
    }
    return finish(out, reached_, count_pending(), true);
  }

 private:
  bool ascending() const { return query_.direction == Direction::ascending; }

  bool passes_by_id(std::string_view id) const {
    if (const auto* ids = std::get_if<IdFilter>(&query_.filter)) return ids->contains(id);
    return !std::holds_alternative<DesignFilter>(query_.filter) || is_design_id(id);
  }

  bool judges_bodies() const {
    const auto& filter = query_.filter;
    return std::holds_alternative<mango::Selector>(filter) || std::holds_alternative<ScriptFilter>(filter) ||
           std::holds_alternative<ViewFilter>(filter);
  }

  bool passes_by_body(const Document& document) const {
    const auto json = document_json(document, {.conflicts = true});
    auto& budget = source_.budget();
    if (const auto* selector = std::get_if<mango::Selector>(&query_.filter))
      return selector->matches(JsonView(json), budget);
    budget.require_blocking();
    budget.spend(kScriptCost);
    auto& sandbox = source_.database().design_context().sandbox;
    if (const auto* view = std::get_if<ViewFilter>(&query_.filter))
      return sandbox.map(view->map, {&json, 1}).at(0) != "[]";
    const auto& filter = std::get<ScriptFilter>(query_.filter);
    return sandbox.filter(filter.script, {&json, 1}, filter.request, budget).at(0);
  }

  /// The leaves to list, of those that the filter passes.
  std::vector<Revision> listed_leaves(const Document& winner) const {
    std::vector<Revision> leaves{winner.revision};
    if (query_.all_leaves) {
      leaves.insert(leaves.end(), winner.conflicts.begin(), winner.conflicts.end());
      leaves.insert(leaves.end(), winner.deleted_conflicts.begin(), winner.deleted_conflicts.end());
    }
    if (judges_bodies()) {
      std::erase_if(leaves, [&](const Revision& leaf) {
        const auto document = leaf == winner.revision ? winner : source_.document_at(winner.id, leaf.text());
        return !document || !passes_by_body(*document);
      });
    }
    return leaves;
  }

  bool write_change(std::string& out, const Row& row) {
    if (!passes_by_id(row.id)) return false;
    auto document = rows_->document();
    const auto leaves = document ? listed_leaves(*document) : std::vector<Revision>();
    if (leaves.empty()) return false;

    round_.begin_row(out);
    const auto token = source_.database().token(reached_);
    JsonWriter json(out);
    json.begin_object().key("seq");
    round_.rows() % query_.seq_interval == 0 ? json.value(token) : json.null();
    json.member("id", row.id).key("changes").begin_array();
    for (const auto& leaf : leaves) json.begin_object().member("rev", leaf.text()).end_object();
    json.end_array();
    if (document->deleted) json.member("deleted", true);
    if (query_.attachments) expand_stubs(*document, 0, AttachmentForm::base64);
    if (query_.include_docs)
      put_document_json(json.key("doc").next_value(), *document, {.conflicts = query_.conflicts});
    json.end_object();
    round_.end_row(out, token);
    return true;
  }

  std::uint64_t count_pending() {
    std::uint64_t count = 0;
    while (const auto* row = rows_->next()) {
      if (++count < kMostCountedPending) continue;
      // Neither more documents nor more sequences can be left than these.
      const auto counters = source_.database().counters(source_.scope(), source_.budget());
      const auto sequences_left = ascending() ? through_ - sequence_of(*row) : sequence_of(*row) - 1;
      const auto documents = counters.documents + counters.deleted;
      return count + std::min(sequences_left, documents - std::min(documents, count + round_.rows()));
    }
    return count;
  }

  bool finish(std::string& out, Sequence last, std::uint64_t pending, bool complete) {
    round_.finish(out, last, source_.database().token(last), pending, complete);
    return false;
  }

  QuerySource& source_;
  const ChangesQuery& query_;
  FeedRound round_;
  const Sequence through_;
  Sequence reached_ = 0;
  std::unique_ptr<RowStream> rows_;
};

}  // namespace

std::unique_ptr<ResultWriter> open_changes(QuerySource& source, const ChangesQuery& query, FeedProgress& progress,
                                           bool is_last) {
  auto changes = std::make_unique<ChangesResult>(source, query, progress, is_last);
  if (query.attachments) return with_attachment_data(source, std::move(changes));
  return changes;
}

}  // namespace sectional
