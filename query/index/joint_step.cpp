#include "query/index/joint_step.hpp"

#include <algorithm>

#include "query/index/index_writer.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

constexpr std::size_t kMostJointBytes = 64 << 10;

/// The documents that have changed after `checkpoint`, in the order of their sequences, if they suit a joint step.
std::optional<std::vector<Document>> few_changes(ShardReader& shard, Sequence checkpoint) {
  const KeyRange recent{keys::sequence(checkpoint + 1), {}};
  Cursor purges(shard.reader(), Family::changes, keys::purges(shard.shard()));
  purges.seek(recent);
  if (purges.next()) return std::nullopt;

  std::vector<Document> documents;
  std::size_t bytes = 0;
  Cursor changes(shard.reader(), Family::changes, keys::changes(shard.shard(), Scope()));
  for (changes.seek(recent); changes.next();) {
    auto document = shard.document(ChangeEntry::id(changes.value()));
    if (!document) throw Error::corrupt("The changes index names a document that is missing.");
    bytes += document->body.size();
    if (documents.size() == kMostJointDocuments || bytes > kMostJointBytes) return std::nullopt;
    documents.push_back(std::move(*document));
  }
  return documents;
}

/// How many of these ascending sequences an index has already taken in.
template <class Items, class SequenceOf = std::identity>
std::size_t count_through(Sequence checkpoint, const Items& items, SequenceOf sequence_of = {}) {
  return static_cast<std::size_t>(std::ranges::upper_bound(items, checkpoint, {}, sequence_of) - items.begin());
}

}  // namespace

std::vector<StepResult> advance_jointly(const ShardStore& store, std::span<const IndexDefinition* const> definitions) {
  const auto start = Clock::now();
  auto budget = Budget::unlimited();
  ShardReader shard(store, budget, Isolation::snapshot);
  const auto last_sequence = shard.counters(Scope()).last_sequence;
  std::vector<StepResult> results;
  auto oldest = last_sequence;
  for (const auto* definition : definitions) {
    auto state = IndexState::read(shard, definition->id());
    if (!state || state->phase != IndexState::Phase::following) return {};
    oldest = std::min(oldest, state->checkpoint);
    results.push_back({std::move(*state)});
  }
  auto changed = few_changes(shard, oldest);
  if (!changed) return {};

  std::vector<Sequence> sequences;
  std::vector<Document> live;
  std::vector<Sequence> deletions;
  std::vector<std::string> deleted;
  for (auto& document : *changed) {
    sequences.push_back(document.sequence);
    if (!definitions.front()->covers(document.id)) continue;
    if (document.deleted) {
      deletions.push_back(document.sequence);
      deleted.push_back(std::move(document.id));
    } else {
      live.push_back(std::move(document));
    }
  }

  std::vector<IndexDefinition::JointRows> mapped;
  for (std::size_t i = 0; i < results.size(); ++i)
    mapped.push_back({*definitions[i], count_through(results[i].state.checkpoint, live, &Document::sequence)});
  if (!live.empty()) definitions.front()->map_jointly(live, mapped);

  Batch batch(store.engine());
  for (std::size_t i = 0; i < results.size(); ++i) {
    auto& [state, lowest_written] = results[i];
    IndexWriter writer(store, shard, batch, *definitions[i], state);
    writer.replace_documents(std::span(live).subspan(mapped[i].first), std::move(mapped[i].rows), mapped[i].failures,
                             std::span(deleted).subspan(count_through(state.checkpoint, deletions)));
    writer.update_summaries();
    lowest_written = writer.lowest_written();
    state.documents_read += sequences.size() - count_through(state.checkpoint, sequences);
  }
  const auto share = static_cast<std::uint64_t>((Clock::now() - start) / std::chrono::microseconds(1)) / results.size();
  for (std::size_t i = 0; i < results.size(); ++i) {
    auto& state = results[i].state;
    if (state.has_reached(last_sequence)) continue;
    state.checkpoint = state.consistent_at = last_sequence;
    state.microseconds += share;
    state.write(batch, store.id(), definitions[i]->id());
  }
  batch.commit(Durability::logged);
  return results;
}

}  // namespace sectional
