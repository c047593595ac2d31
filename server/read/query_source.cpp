#include "server/read/query_source.hpp"

#include <algorithm>
#include <thread>

#include "cluster/directory/directory.hpp"
#include "model/not_found.hpp"
#include "query/search/searcher.hpp"
#include "server/peers/shared_database.hpp"

namespace sectional {
namespace {

constexpr std::size_t kMostShardsInBrief = 12;
constexpr std::uint64_t kRetryCost = 256;

}  // namespace

QuerySource::QuerySource(std::shared_ptr<Database> database, Scope scope, Sequence arrival, Budget budget)
    : database_(std::move(database)), scope_(std::move(scope)), arrival_(arrival), budget_(std::move(budget)) {
  budget_.read_at(&snapshot_);
}

const ShardSpan& QuerySource::pinned_shards() {
  if (!shards_) shards_ = database_->shards(scope_);
  return *shards_;
}

const ShardSpan& QuerySource::shards() {
  const auto& all = pinned_shards();
  if (all.size() > kMostShardsInBrief) budget_.require_blocking();
  return all;
}

Shard& QuerySource::shard_of(std::string_view id) {
  return *pinned_shards().layout().shard_of(database_->hash_of(id));
}

void QuerySource::move_to(Scope scope) {
  if (scope == scope_) return;
  if (!layout_) {
    const auto holder = std::make_shared<const ShardSpan>(pinned_shards());
    layout_ = {holder, &holder->layout()};
  }
  scope_ = std::move(scope);
  shards_ = ShardSpan(layout_, scope_);
}

void QuerySource::close_iterators() {
  for (auto* pin : budget_.pins()) pin->release();
}

Sequence QuerySource::min_sequence() const {
  if (freshness_ == Freshness::current) return arrival_;
  // An index has the first change of a shard only once its first build has ended.
  return freshness_ == Freshness::built ? 1 : 0;
}

bool QuerySource::batches_moved_past(Sequence sequence) {
  // A shard sets `has_batches` before a batch commits, so a shard without it has no batch up to a settled sequence.
  return std::ranges::any_of(pinned_shards(), [&](const auto& shard) {
    return shard->has_batches() && shard->counters(scope_, budget_).last_sequence > sequence;
  });
}

Sequence QuerySource::update_sequence() {
  // A partition has one writer, so its changes commit in order.
  if (scope_) return (*pinned_shards().begin())->counters(scope_, budget_).last_sequence;
  // A document that has changed again since the sequence is missing from the changes up to it, which could show part of
  // an atomic batch. So retry until no shard with batches is past the sequence.
  for (bool is_first = true; !update_sequence_; is_first = false) {
    const auto hold = is_first ? nullptr : database_->hold_commits(budget_);
    const auto settled = database_->settled(budget_);
    if (shards_ || !batches_moved_past(settled)) return update_sequence_.emplace(settled);
    shards_.reset();
    snapshot_ = {};
    budget_.spend(kRetryCost);
    std::this_thread::yield();
  }
  return *update_sequence_;
}

std::unique_ptr<RowStream> QuerySource::scan(Scan scan) {
  return rows(std::move(scan), std::nullopt).rows;
}

std::optional<Document> QuerySource::document(std::string_view id) {
  auto found = any_document(id);
  return found && !found->deleted ? std::move(found) : std::nullopt;
}

std::optional<Document> QuerySource::any_document(std::string_view id) {
  budget_.spend();
  if (scope_ && !scope_->contains(id)) return std::nullopt;
  return shard_of(id).document(id, budget_);
}

std::optional<Document> QuerySource::document_at(std::string_view id, std::string_view revision) {
  const auto parsed = Revision::try_parse(revision);
  if (!parsed || (scope_ && !scope_->contains(id))) return std::nullopt;
  auto reply = shard_of(id).revisions({std::string(id), RevisionsRequest::Select::listed, {*parsed}}, budget_);
  return reply.found.empty() ? std::nullopt : std::optional(std::move(reply.found.front().document));
}

bool QuerySource::takes_collation_keys() {
  const auto& context = database_->shared()->context;
  if (!takes_collation_keys_)
    takes_collation_keys_ = context.is_standalone || !context.directory.roster()->has_mixed_collators;
  return *takes_collation_keys_;
}

std::unique_ptr<search::Searcher> QuerySource::open(std::shared_ptr<const IndexDefinition> index) {
  const OpenSearchRequest request{scope_, std::move(index), min_sequence(), takes_collation_keys()};
  return std::make_unique<search::Searcher>(shards().open_search(request, database_->partitioned(), budget_));
}

RowsReply QuerySource::rows(Scan scan, std::optional<KeyRange> count_within) {
  return shards().rows({scope_, std::move(scan), min_sequence(), std::move(count_within)}, budget_);
}

RowsReply QuerySource::local_rows(Scan scan) {
  return shards().rows({.scope = scope_, .scan = std::move(scan), .local = true}, budget_);
}

GroupsReply QuerySource::groups(Scan scan, GroupLevel level, Collation collation) {
  return shards().groups({scope_, std::move(scan), min_sequence(), level, collation}, budget_);
}

std::unique_ptr<RowStream> QuerySource::changes(Sequence after, Sequence through, Direction direction) {
  return shards().changes({scope_, after, through, direction}, budget_);
}

Task<void> await_index(Call& call, const Database& database, const Scope& scope, IndexId index, Sequence sequence,
                       Deadline deadline) {
  const auto shards = database.shards(scope);
  Pending<void> reached(call.home());
  const auto callback = after_all(shards.size(), [deliver = reached.deliver()](const std::optional<Error>& error) {
    deliver.result_of([&] {
      if (error) throw *error;
    });
  });
  const auto timer =
      call.home().at(deadline, [deliver = reached.deliver()] { deliver.result_of([] { throw Error::timeout(); }); });
  for (const auto& shard : shards) shard->await_index(index, sequence, callback);
  co_await reached;
  if (database.is_deleted()) throw no_such_database();
}

}  // namespace sectional
