#include "server/commit/write_rules.hpp"

#include <algorithm>
#include <span>

#include "server/commit/edit_rules.hpp"
#include "server/commit/partition_limit.hpp"
#include "server/commit/removal_rules.hpp"

namespace sectional {
namespace {

/// How often the replicated edits that repeat a key are tried again within their request.
constexpr int kMostDuplicateRounds = 4;

/// Checks the edits of one request, and applies those that it accepts.
class RequestCheck {
 public:
  RequestCheck(ShardWriter& shard, const WriteRequest& request, const CommitContext& context)
      : shard_(shard), request_(request), context_(context) {}

  WriteAnswer run(const DamagedDocuments& damaged) {
    answer_.results.resize(request_.edits.size());
    if (request_.atomicity == Atomicity::all_or_nothing && !request_.edits.empty()) {
      auto verdicts = check_batch();
      carry_out(0, verdicts);
      return std::move(answer_);
    }
    for (std::size_t place = 0; place < request_.edits.size(); ++place) {
      const auto& edit = request_.edits[place];
      if (const auto damage = damaged.find(edit.id); damage != damaged.end()) {
        answer_.results[place] = damage->second;
      } else {
        edit.is_own() && !is_local_id(edit.id) ? remove(place) : write_alone(place);
      }
    }
    retry_replicated_duplicates();
    return std::move(answer_);
  }

 private:
  bool needs_history(const Edit& edit) const { return edit.mode == EditMode::replicated || request_.is_rehearsal; }

  void remove(std::size_t place) {
    auto removal = check_removal(shard_, request_, request_.edits[place], context_.policies);
    answer_.results[place] = std::move(removal.result);
    for (auto& mutation : removal.mutations) apply(std::move(mutation), removal.takes_sequences ? draw(1) : 0);
  }

  void write_alone(std::size_t place) {
    const auto& edit = request_.edits[place];
    Draft draft(shard_, needs_history(edit));
    auto verdict = rules_.check(draft, edit);
    const auto* revision = verdict.revision();
    if (revision != nullptr && PartitionLimit(shard_, request_, context_.policies).refuses(edit, *revision)) {
      verdict = {PartitionLimit::overflow(edit)};
    } else if (const auto left = context_.unique_keys != nullptr ? winner_after(draft, verdict) : std::nullopt) {
      if (auto duplicate = context_.unique_keys->claim({&*left, 1}, draft)) {
        if (edit.mode == EditMode::replicated) replicated_duplicates_.push_back(place);
        verdict = {as_refusal_in(edit.mode, std::move(duplicate->error))};
      }
    }
    carry_out(place, {&verdict, 1});
  }

  /// The live document that a verdict leaves, if it changes one.
  static std::optional<Document> winner_after(Draft draft, Verdict& verdict) {
    if (const auto* revision = verdict.revision())
      return verdict.of_conflicts.empty() ? draft.live_winner_after(*revision) : std::nullopt;
    const auto* purge = verdict.mutation ? std::get_if<PurgeMutation>(&*verdict.mutation) : nullptr;
    if (purge == nullptr) return std::nullopt;
    draft.add(*purge);
    return draft.live_winner(purge->id);
  }

  /// A feed has documents in the order of their latest changes, so one may come before the one that gave up its key.
  void retry_replicated_duplicates() {
    for (int round = 0; round < kMostDuplicateRounds && !replicated_duplicates_.empty(); ++round) {
      const auto places = std::exchange(replicated_duplicates_, {});
      for (const auto place : places) write_alone(place);
      if (replicated_duplicates_.size() == places.size()) return;
    }
  }

  /// Checks an atomic batch or a transaction. If any edit is refused, no verdict has a mutation.
  std::vector<Verdict> check_batch() {
    const auto& edits = request_.edits;
    Draft draft(shard_, std::ranges::any_of(edits, [this](const Edit& edit) { return needs_history(edit); }));
    std::vector<Verdict> verdicts;
    std::vector<std::int64_t> growths(edits.size());
    for (const auto& edit : edits) {
      auto& growth = growths[verdicts.size()];
      auto& verdict = verdicts.emplace_back(check_in_batch(draft, edit));
      for (const auto& deletion : verdict.of_conflicts) growth += draft.add(deletion);
      if (const auto* revision = verdict.revision()) growth += draft.add(*revision);
      // Whatever a later operation would fail with may be due to this one.
      if (verdict.is_refusal() && edit.operation) break;
    }
    if (std::ranges::none_of(verdicts, &Verdict::is_refusal)) refuse_overflow(verdicts, growths);
    if (std::ranges::none_of(verdicts, &Verdict::is_refusal)) refuse_duplicate(draft, verdicts);
    if (std::ranges::none_of(verdicts, &Verdict::is_refusal)) return verdicts;
    verdicts.resize(edits.size());
    for (auto& verdict : verdicts) {
      if (!verdict.is_refusal()) verdict = {batch_aborted()};
    }
    return verdicts;
  }

  Verdict check_in_batch(Draft& draft, const Edit& edit) {
    // An edit was validated against the stored tree, not the tree that the batch's earlier edits leave.
    if (edit.operation || !edit.validated_against ||
        edit.validated_against != known_ancestor(shard_.tree(edit.id), edit))
      return rules_.check(draft, edit);
    auto valid = edit;
    valid.validated_against.reset();
    return rules_.check(draft, valid);
  }

  void refuse_overflow(std::vector<Verdict>& verdicts, const std::vector<std::int64_t>& growths) const {
    const auto writes = [](const Verdict& verdict) { return verdict.mutation.has_value(); };
    if (std::ranges::none_of(verdicts, writes) ||
        !PartitionLimit(shard_, request_, context_.policies).refuses_batch(growths))
      return;
    const auto least_blamed = std::min<std::int64_t>(1, std::ranges::max(growths));
    for (std::size_t i = 0; i < verdicts.size(); ++i) {
      if (growths[i] >= least_blamed) verdicts[i] = {PartitionLimit::overflow(request_.edits[i])};
    }
  }

  /// Only the documents as the whole batch leaves them count, so it may swap two keys.
  void refuse_duplicate(Draft& draft, std::vector<Verdict>& verdicts) const {
    if (context_.unique_keys == nullptr) return;
    std::map<std::string_view, std::size_t> last_edits;
    for (std::size_t place = 0; place < verdicts.size(); ++place) {
      if (verdicts[place].mutation) last_edits[request_.edits[place].id] = place;
    }
    std::vector<Document> documents;
    for (std::size_t place = 0; place < verdicts.size(); ++place) {
      const auto& id = request_.edits[place].id;
      if (!verdicts[place].mutation || last_edits.at(id) != place) continue;
      if (auto winner = draft.live_winner(id)) documents.push_back(std::move(*winner));
    }
    if (auto duplicate = context_.unique_keys->claim(documents, draft)) {
      const auto place = last_edits.at(documents[duplicate->place].id);
      verdicts[place] = {as_refusal_in(request_.edits[place].mode, std::move(duplicate->error))};
    }
  }

  Sequence draw(std::uint64_t count) {
    const auto first = context_.draw(count);
    answer_.last = first + count - 1;
    return first;
  }

  void apply(Mutation mutation, Sequence sequence) {
    std::visit(
        [&](auto& which) {
          if constexpr (requires { which.sequence; }) which.sequence = sequence;
        },
        mutation);
    if (context_.record) context_.record(mutation);
    shard_.apply(std::move(mutation));
  }

  /// Each document's own mutation follows, so these sequences show in no feed, and need not be in the batch's row.
  void delete_conflicts(std::span<Verdict> verdicts) {
    for (auto& verdict : verdicts) {
      for (auto& deletion : verdict.of_conflicts) apply(std::move(deletion), draw(1));
    }
  }

  /// The verdicts are of the edits from `first` on. Their sequences are drawn in a row.
  void carry_out(std::size_t first, std::span<Verdict> verdicts) {
    const auto takes_sequence = [](const Verdict& verdict) {
      return verdict.mutation && !std::holds_alternative<LocalMutation>(*verdict.mutation);
    };
    const auto documents = static_cast<std::uint64_t>(std::ranges::count_if(verdicts, takes_sequence));
    if (!request_.is_rehearsal) delete_conflicts(verdicts);
    auto sequence = documents > 0 && !request_.is_rehearsal ? draw(documents) : 0;
    for (auto place = first; auto& verdict : verdicts) {
      if (verdict.version) answer_.versions.emplace_back(std::move(*verdict.version)).place = place;
      answer_.results[place++] = std::move(verdict.result);
      if (!verdict.mutation || request_.is_rehearsal) continue;
      if (auto* revision = verdict.revision()) revision->in_batch = documents > 1;
      const auto own = takes_sequence(verdict) ? sequence++ : 0;
      apply(std::move(*verdict.mutation), own);
    }
  }

  ShardWriter& shard_;
  const WriteRequest& request_;
  const CommitContext& context_;
  EditRules rules_{shard_, request_, context_.policies};
  WriteAnswer answer_;
  std::vector<std::size_t> replicated_duplicates_;
};

}  // namespace

bool is_erasure(const WriteRequest& request, const std::vector<Mutation>& mutations) {
  // Clients often delete a document by saving it with `_deleted`, and some of its members.
  constexpr std::size_t kLargestTombstone = 4096;
  const auto deletes = [&](const Edit& edit) {
    if (edit.operation && request.operations.at(*edit.operation).kind == update::Operation::Kind::remove) return true;
    return edit.mode == EditMode::purge ||
           (edit.deleted && edit.blobs.empty() && edit.body.size() <= kLargestTombstone);
  };
  return count_results(request) == request.edits.size() && std::ranges::all_of(request.edits, deletes) &&
         std::ranges::all_of(mutations, [](const Mutation& mutation) { return is_erasure(mutation); });
}

WriteAnswer check_request(ShardWriter& shard, const WriteRequest& request, const DamagedDocuments& damaged,
                          const CommitContext& context) {
  return RequestCheck(shard, request, context).run(damaged);
}

}  // namespace sectional
