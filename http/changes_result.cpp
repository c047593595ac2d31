#include "http/changes_result.hpp"

#include <algorithm>

#include "model/bytes.hpp"
#include "model/json_writer.hpp"

namespace sectional {
namespace {

/// `pending` is counted up to here, and estimated beyond.
constexpr std::uint64_t kMostCountedPending = 1000;

Sequence sequence_of(const Row& row) {
  return ByteReader(row.position).fixed64();
}

class ChangesResult final : public ResultWriter {
 public:
  ChangesResult(QuerySource& source, ChangesQuery query)
      : source_(source), query_(std::move(query)), through_(source.database().sequencer().settled(source.budget())) {
    const auto after = ascending() ? std::min(query_.since.value_or(through_), through_) : 0;
    reached_ = ascending() ? after : through_;
    rows_ = source.changes(after, through_, query_.direction);
  }

  bool write_next(std::string& out) override {
    if (!std::exchange(started_, true)) out += R"({"results":[)";
    while (written_ != query_.limit) {
      const auto* row = rows_->next();
      if (row == nullptr) return finish(out, ascending() ? through_ : reached_, 0);
      reached_ = sequence_of(*row);
      if (write_change(out, *row)) return true;
    }
    return finish(out, reached_, count_pending());
  }

 private:
  bool ascending() const { return query_.direction == Direction::ascending; }

  bool passes_by_id(std::string_view id) const {
    if (const auto* ids = std::get_if<IdFilter>(&query_.filter)) return ids->contains(id);
    return !std::holds_alternative<DesignFilter>(query_.filter) || is_design_id(id);
  }

  /// The leaves to list, of those that the filter passes.
  std::vector<Revision> listed_leaves(const Document& winner) const {
    std::vector<Revision> leaves{winner.revision};
    if (query_.all_leaves) {
      leaves.insert(leaves.end(), winner.conflicts.begin(), winner.conflicts.end());
      leaves.insert(leaves.end(), winner.deleted_conflicts.begin(), winner.deleted_conflicts.end());
    }
    if (const auto* selector = std::get_if<mango::Selector>(&query_.filter)) {
      std::erase_if(leaves, [&](const Revision& leaf) {
        const auto document = leaf == winner.revision ? winner : source_.document_at(winner.id, leaf.text());
        return !document ||
               !selector->matches(JsonView(document_json(*document, {.conflicts = true})), source_.budget());
      });
    }
    return leaves;
  }

  bool write_change(std::string& out, const Row& row) {
    if (!passes_by_id(row.id)) return false;
    const auto document = rows_->document();
    const auto leaves = document ? listed_leaves(*document) : std::vector<Revision>();
    if (leaves.empty()) return false;

    out += written_++ == 0 ? "\n" : ",\n";
    JsonWriter json(out);
    json.begin_object().key("seq");
    written_ % query_.seq_interval == 0 ? json.value(source_.database().token(reached_)) : json.null();
    json.member("id", row.id).key("changes").begin_array();
    for (const auto& leaf : leaves) json.begin_object().member("rev", leaf.text()).end_object();
    json.end_array();
    if (document->deleted) json.member("deleted", true);
    if (query_.include_docs)
      put_document_json(json.key("doc").next_value(), *document, {.conflicts = query_.conflicts});
    json.end_object();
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
      return count + std::min(sequences_left, documents - std::min(documents, count + written_));
    }
    return count;
  }

  bool finish(std::string& out, Sequence last, std::uint64_t pending) const {
    out += "\n],\n";
    JsonWriter(out).member("last_seq", source_.database().token(last)).member("pending", pending).end_object();
    return false;
  }

  QuerySource& source_;
  const ChangesQuery query_;
  const Sequence through_;
  Sequence reached_ = 0;
  std::unique_ptr<RowStream> rows_;
  std::uint64_t written_ = 0;
  bool started_ = false;
};

}  // namespace

std::unique_ptr<ResultWriter> open_changes(QuerySource& source, ChangesQuery query) {
  return std::make_unique<ChangesResult>(source, std::move(query));
}

}  // namespace sectional
