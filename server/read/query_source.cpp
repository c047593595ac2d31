#include "server/read/query_source.hpp"

#include <algorithm>
#include <thread>

#include "cluster/directory/directory.hpp"
#include "model/not_found.hpp"
#include "query/search/merged_search.hpp"
#include "query/search/searcher.hpp"
#include "server/peers/shared_database.hpp"
#include "server/shard/merge.hpp"

namespace sectional {
namespace {

constexpr std::size_t kMostShardsInBrief = 12;
constexpr std::uint64_t kRetryCost = 256;
/// Fewer rows than this in each shard are cheaper to read than to skip.
constexpr std::uint64_t kLeastSkippedInShard = 128;
/// How often a query that waits for an index looks whether it has been stopped.
constexpr std::chrono::milliseconds kStopInterval{200};

/// Cuts a scan's ranges at one of its rows, and returns the ranges that come before the row.
std::vector<KeyRange> cut_before(Scan& scan, const Row& row) {
  const auto own = scan.ranges.begin() + static_cast<std::ptrdiff_t>(row.range);
  std::vector<KeyRange> before(scan.ranges.begin(), own);
  before.push_back(own->intersect(KeyRange::only(row.position).lead_in(scan.direction)));
  *own = own->intersect(scan.direction == Direction::ascending ? KeyRange{std::string(row.position), {}}
                                                               : KeyRange{"", key_after(row.position)});
  scan.ranges.erase(scan.ranges.begin(), own);
  return before;
}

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

const std::shared_ptr<const Layout>& QuerySource::pinned_layout() {
  if (!layout_) {
    const auto holder = std::make_shared<const ShardSpan>(pinned_shards());
    layout_ = {holder, &holder->layout()};
  }
  return layout_;
}

ShardSpan QuerySource::shard_of_listed(const PartitionKey& partition) {
  return ShardSpan(pinned_layout(), partition);
}

void QuerySource::move_to(Scope scope) {
  if (scope == scope_) return;
  shards_ = ShardSpan(pinned_layout(), scope);
  scope_ = std::move(scope);
}

bool QuerySource::shows(std::string_view id) const {
  if (listed_.empty()) return !scope_ || scope_->contains(id);
  const auto partition = PartitionKey::of_document(id);
  return partition && std::ranges::binary_search(listed_, *partition);
}

void QuerySource::note_use(const std::shared_ptr<const IndexDefinition>& index) {
  auto& used = report_->indexes;
  if (index && std::ranges::count(used, index->id()) == 0) used.push_back(index->id());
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

std::uint64_t QuerySource::count(Scan scan) {
  note_use(scan.index);
  return read({.scan = std::move(scan), .min_sequence = min_sequence(), .only_counts = true}).total;
}

std::optional<std::uint64_t> QuerySource::estimate(Scan scan) {
  try {
    return read({.scan = std::move(scan), .min_sequence = 1, .only_counts = true}).total;
  } catch (const IndexBehind&) {
    return std::nullopt;
  }
}

// With n rows to skip in k shards, each shard skips n / k. At most n rows come before the first that any of them then
// gives, so those can go. Where rows are spread evenly, one round leaves few.
std::uint64_t QuerySource::skip(Scan& scan, std::uint64_t rows) {
  if (rows < kLeastSkippedInShard || !takes_collation_keys()) return 0;
  const auto streams = scope_ ? 1 : listed_.empty() ? pinned_layout()->places.size() : listed_.size();
  auto left = rows;
  while (left / streams >= kLeastSkippedInShard) {
    Scan probe{.index = scan.index, .ranges = scan.ranges, .direction = scan.direction, .origin = scan.origin};
    auto counted = probe;
    probe.skip_in_each_shard = left / streams;
    const auto stream = this->scan(std::move(probe));
    const auto* row = stream->next();
    if (row == nullptr) {
      scan.ranges.clear();
      return rows;
    }
    counted.ranges = cut_before(scan, *row);
    left -= count(std::move(counted));
  }
  return rows - left;
}

std::optional<Document> QuerySource::document(std::string_view id) {
  auto found = any_document(id);
  return found && !found->deleted ? std::move(found) : std::nullopt;
}

std::optional<Document> QuerySource::any_document(std::string_view id, LargeBodies large) {
  budget_.spend();
  if (!shows(id)) return std::nullopt;
  return shard_of(id).read_winner(id, large, budget_);
}

std::optional<Document> QuerySource::document_at(std::string_view id, std::string_view revision) {
  const auto parsed = Revision::try_parse(revision);
  if (!parsed || !shows(id)) return std::nullopt;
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
  note_use(index);
  OpenSearchRequest request{scope_, std::move(index), min_sequence(), takes_collation_keys()};
  if (listed_.empty())
    return std::make_unique<search::Searcher>(shards().open_search(request, database_->partitioned(), budget_));
  std::vector<search::SearchPart> parts;
  for (const auto& partition : listed_) {
    request.scope = partition;
    const auto hash = routing_hash(partition.text());
    parts.push_back({shard_of_listed(partition).open_search(request, true, budget_), {{hash, hash}}});
  }
  return std::make_unique<search::Searcher>(search::merge_searches(std::move(parts), true, budget_));
}

RowsReply QuerySource::read(RowsRequest request) {
  request.scope = scope_;
  if (listed_.empty()) return shards().rows(std::move(request), budget_);
  request.scan.most_items.reset();
  if (auto& wanted = request.scan.documents_wanted; wanted > 0)
    wanted = std::max<std::uint64_t>(wanted / listed_.size(), 1);
  std::vector<RowsReply> replies;
  for (const auto& partition : listed_) {
    request.scope = partition;
    replies.push_back(shard_of_listed(partition).rows(request, budget_));
  }
  return merge_replies(std::move(replies), request.scan.direction);
}

RowsReply QuerySource::rows(Scan scan, std::optional<KeyRange> count_within) {
  note_use(scan.index);
  return read({{}, std::move(scan), min_sequence(), std::move(count_within)});
}

RowsReply QuerySource::local_rows(Scan scan) {
  return read({.scan = std::move(scan), .local = true});
}

RowsReply QuerySource::conflicted_rows(Scan scan) {
  return read({.scan = std::move(scan), .conflicted = true});
}

GroupsReply QuerySource::groups(Scan scan, GroupLevel level, Collation collation) {
  note_use(scan.index);
  if (listed_.empty()) return shards().groups({scope_, std::move(scan), min_sequence(), level, collation}, budget_);
  scan.most_items.reset();
  std::vector<GroupsReply> replies;
  for (const auto& partition : listed_)
    replies.push_back(shard_of_listed(partition).groups({partition, scan, min_sequence(), level, collation}, budget_));
  return merge_replies(std::move(replies), scan, budget_);
}

std::unique_ptr<RowStream> QuerySource::changes(ChangesRequest request) {
  request.scope = scope_;
  return shards().changes(request, budget_);
}

std::set<std::shared_ptr<Shard>> shards_of(const Database& database, std::span<const Scope> scopes) {
  std::set<std::shared_ptr<Shard>> shards;
  for (const auto& scope : scopes) {
    for (const auto& shard : database.shards(scope)) shards.insert(shard);
  }
  return shards;
}

Task<void> await_index(Call& call, const Database& database, std::span<const Scope> scopes, IndexId index,
                       Sequence sequence, Deadline deadline) {
  const auto shards = shards_of(database, scopes);
  Pending<void> reached(call.home());
  const auto callback = after_all(shards.size(), [deliver = reached.deliver()](const std::optional<Error>& error) {
    deliver.result_of([&] {
      if (error) throw *error;
    });
  });
  Executor::Timer timer;
  // A timer owns the copy of `watch` that it runs, so it must outlive that run.
  Executor::Timer fired;
  std::function<void()> watch = [&, deliver = reached.deliver()] {
    const bool is_stopped = call.is_stopped();
    if (is_stopped || database.time().now() >= deadline)
      return deliver.result_of([&] { throw is_stopped ? Error::stopped() : Error::timeout(); });
    fired = std::exchange(timer, call.home().at(std::min(deadline, database.time().now() + kStopInterval), watch));
  };
  timer = call.home().at(std::min(deadline, database.time().now() + kStopInterval), watch);
  for (const auto& shard : shards) shard->await_index(index, sequence, callback);
  co_await reached;
  if (database.is_deleted()) throw no_such_database();
}

}  // namespace sectional
