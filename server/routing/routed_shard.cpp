#include "server/routing/routed_shard.hpp"

#include <algorithm>

#include "cluster/directory/directory.hpp"
#include "query/index/reducer.hpp"
#include "query/search/merged_search.hpp"
#include "server/peers/mixed_collation.hpp"
#include "server/peers/pages.hpp"
#include "server/replica/hosted_replica.hpp"
#include "server/routing/brief_find.hpp"
#include "server/routing/prefetch.hpp"
#include "server/routing/routed_writes.hpp"
#include "server/shard/merge.hpp"

namespace sectional::cluster {
namespace {

constexpr std::uint64_t kFirstRows = 32;
constexpr std::uint64_t kMostFirstRows = 2000;
constexpr std::uint64_t kFirstGroups = 16;
constexpr std::uint64_t kFirstMutations = 256;

NamedScan named(const Scan& scan, const Context& context) {
  NamedScan wire{.direction = scan.direction,
                 .documents_wanted = scan.documents_wanted,
                 .distinct_within = scan.distinct_within,
                 .skip_in_each_shard = scan.skip_in_each_shard,
                 .large_bodies = scan.large_bodies};
  if (scan.index) wire.index = scan.index->portable_id();
  if (scan.index && context.directory.roster()->has_mixed_collators) {
    wire.origin = scan.origin();
    return wire;
  }
  wire.ranges = scan.ranges;
  wire.screen = scan.screen;
  if (scan.index) wire.collator = collator_version();
  return wire;
}

/// The first page of a stream that has at most this many items has them all.
std::uint64_t first_page_size(const Scan& scan, std::uint64_t otherwise) {
  return scan.most_items && *scan.most_items <= kMostShortItems ? *scan.most_items + 1 : otherwise;
}

template <class Operation>
std::vector<NodeAnswer> first_pages(const SharedDatabase& database, RemoteSnapshot& snapshot,
                                    const ShardSelection& selection, Operation operation, Budget& budget) {
  if constexpr (requires { operation.scan; }) {
    bool is_short = operation.size.most_items.value_or(UINT64_MAX) < operation.size.items;
    if constexpr (requires { operation.level; })
      is_short = is_short || (operation.size.most_items && operation.level == 0);
    if (is_short && snapshot.prefetch != nullptr)
      return snapshot.prefetch->answers_to(parts_of(database, selection), std::move(operation));
  }
  budget.require_blocking();
  return snapshot.ask(selection, std::move(operation), budget);
}

class RemoteSearch final : public search::SearchShard {
 public:
  RemoteSearch(std::shared_ptr<RemoteSnapshot> snapshot, const NodeShards& part, std::uint64_t number, Budget& budget)
      : snapshot_(std::move(snapshot)),
        part_{.node = part.node, .session = part.session},
        number_(number),
        budget_(budget) {}

  search::Statistics add_statistics(search::Statistics terms) override {
    return terms.empty() ? terms : ask(read::Statistics{number_, std::move(terms)});
  }
  std::vector<search::GroupHead> find_groups(const search::Matching& matching,
                                             const search::GroupRequest& request) override {
    return ask(read::FindGroups{number_, matching, request});
  }
  search::HitReply find_hits(const search::Matching& matching, const search::HitRequest& request) override {
    return ask(read::FindHits{number_, matching, request});
  }
  search::Content content(const search::ContentRequest& request) override {
    return ask(read::Content{number_, request});
  }

 private:
  template <class Operation>
  typename Operation::Answer ask(Operation operation) {
    return snapshot_->ask(part_, std::move(operation), budget_);
  }

  const std::shared_ptr<RemoteSnapshot> snapshot_;
  const NodeShards part_;
  const std::uint64_t number_;
  Budget& budget_;
};

}  // namespace

ShardSelection RoutedShard::of_id(std::string_view id) const {
  return ShardSelection::of(routing_hash(routing_key(id, database_->partitioned)));
}

template <class Operation>
std::vector<typename Operation::Answer> RoutedShard::ask(const ShardSelection& selection, Operation operation,
                                                         Budget& budget) const {
  budget.require_blocking();
  const bool is_on_snapshot = budget.snapshot() != nullptr && !std::is_same_v<Operation, read::Settle>;
  const auto snapshot =
      is_on_snapshot ? RemoteSnapshot::of(database_, budget) : std::make_shared<RemoteSnapshot>(database_, false);
  std::vector<typename Operation::Answer> answers;
  for (auto& [part, answer] : snapshot->ask(selection, std::move(operation), budget)) {
    answers.push_back(std::get<typename Operation::Answer>(std::move(answer)));
  }
  return answers;
}

template <class Operation>
typename Operation::Answer RoutedShard::sum(const ShardSelection& selection, Operation operation,
                                            Budget& budget) const {
  typename Operation::Answer total{};
  for (const auto& answer : ask(selection, std::move(operation), budget)) total += answer;
  return total;
}

/// Opens a stream on each node of the selection, and calls `use` with each stream and the source of its pages.
template <class Operation, class Use>
void RoutedShard::open(const ShardSelection& selection, Operation operation, Budget& budget, Use use) const {
  const auto snapshot = RemoteSnapshot::of(database_, budget);
  const auto size = operation.size;
  for (auto& answer : first_pages(*database_, *snapshot, selection, std::move(operation), budget)) {
    auto& opened = std::get<OpenedStream>(answer.answer);
    const NextPage next = [snapshot, part = NodeShards{.node = answer.part.node, .session = answer.part.session},
                           &budget](const read::NextPage& wanted) { return snapshot->ask(part, wanted, budget); };
    use(opened, PageSource{std::move(opened.first), size, next, budget});
  }
}

std::optional<Document> RoutedShard::read_winner(std::string_view id, LargeBodies large, Budget& budget) {
  const auto selection = of_id(id);
  if (const auto data = local_data(database_, selection, budget)) return data->read_winner(id, large, budget);
  return std::move(ask(selection, read::Document{std::string(id), large}, budget).front());
}

RevisionsReply RoutedShard::revisions(const RevisionsRequest& request, Budget& budget) {
  const auto selection = of_id(request.id);
  if (const auto data = local_data(database_, selection, budget)) return data->revisions(request, budget);
  return std::move(ask(selection, request, budget).front());
}

std::optional<LocalRecord> RoutedShard::local_document(const Scope& owner, std::string_view id, Budget& budget) {
  const auto selection = of_id(owner ? owner->text() : id);
  if (const auto data = local_data(database_, selection, budget)) return data->local_document(owner, id, budget);
  return std::move(ask(selection, read::LocalDocument{std::string(id), owner}, budget).front());
}

std::optional<Blob> RoutedShard::blob(std::string_view id, std::string_view digest, Budget& budget) {
  const auto selection = of_id(id);
  if (const auto data = local_data(database_, selection, budget)) return data->blob(id, digest, budget);
  return std::move(ask(selection, read::Blob{std::string(id), std::string(digest)}, budget).front());
}

std::string RoutedShard::chunk(const Blob& blob, std::uint64_t number, Budget& budget) {
  const auto selection = ShardSelection::of(hash_in_blob_name(blob.name));
  if (const auto data = local_data(database_, selection, budget)) return data->chunk(blob, number, budget);
  return std::move(ask(selection, read::Chunk{blob, number}, budget).front());
}

Counters RoutedShard::counters(const Scope& scope, Budget& budget) {
  const auto selection = of_scope(scope);
  if (const auto data = local_data(database_, selection, budget)) return data->counters(scope, budget);
  return sum(selection, read::Counters{scope}, budget);
}

std::uint64_t RoutedShard::bytes_on_disk(Budget& budget) {
  return sum(by_range_, read::BytesOnDisk{}, budget);
}

IndexStatus RoutedShard::index_status(IndexId index, Budget& budget) {
  return sum(by_range_, read::IndexStatus{to_portable(*database_, index)}, budget);
}

IndexFailures RoutedShard::index_failures(IndexId index, Budget& budget) {
  return sum(by_range_, read::IndexFailures{to_portable(*database_, index)}, budget);
}

std::string RoutedShard::duplicates(const std::string& source, Budget& budget) {
  return ask(by_number_, read::Duplicates{source}, budget).front();
}

std::vector<PartitionRow> RoutedShard::partitions(const PartitionsRequest& request, Budget& budget) {
  std::vector<PartitionRow> rows;
  for (auto& some : ask(by_range_, request, budget)) std::ranges::move(some, std::back_inserter(rows));
  keep_first(rows, request.order, request.limit);
  return rows;
}

Sequence RoutedShard::settle(Sequence through, Budget& budget) {
  return std::ranges::max(ask(by_range_, read::Settle{through}, budget));
}

std::shared_ptr<ReplicaData> RoutedShard::local_with(const std::shared_ptr<const IndexDefinition>& index,
                                                     const Scope& scope, Budget& budget) const {
  return index && !database_->definitions() ? nullptr : local_data(database_, of_scope(scope), budget);
}

std::function<std::optional<Document>(std::string_view)> RoutedShard::document_reader(Budget& budget) const {
  return [database = database_, &budget](std::string_view id) {
    return RoutedShard(database, HashRange::all(), std::nullopt, false).document(id, budget);
  };
}

RowsReply RoutedShard::rows(const std::shared_ptr<const RowsRequest>& request, Budget& budget) {
  const auto& [scope, scan, min_sequence, count_within, is_local, conflicted, only_counts, purged] = *request;
  if (const auto data = local_with(scan.index, scope, budget)) return data->rows(request, budget);
  // Asking for one row more than is wanted often reaches the end, so that the node need not keep a session.
  const PageSize size{scan.documents_wanted > 0 ? std::min(scan.documents_wanted, kMostFirstRows) + 1
                                                : first_page_size(scan, kFirstRows),
                      !scan.index || scan.documents_wanted > 0, scan.most_items};
  std::vector<RowsReply> replies;
  read::Rows operation{size,         scope,        named(scan, database_->context),
                       min_sequence, count_within, is_local,
                       conflicted,   only_counts,  purged};
  if (is_brief_find(operation.scan, *RemoteSnapshot::of(database_, budget)))
    return brief_find(database_, of_scope(scope), *request, std::move(operation), budget);
  const auto take = [&, is_mixed = operation.scan.origin.has_value()](const OpenedStream& opened, PageSource source) {
    auto rows = paged_rows(std::move(source), document_reader(budget));
    replies.push_back({is_mixed ? recollate(std::move(rows), request->scan) : std::move(rows), opened.total,
                       opened.offset, opened.stale_at});
  };
  reading(scan.index, [&] { open(of_scope(request->scope), std::move(operation), budget, take); });
  return merge_replies(std::move(replies), scan.direction);
}

GroupsReply RoutedShard::groups(const std::shared_ptr<const GroupsRequest>& request, Budget& budget) {
  const auto& [scope, scan, min_sequence, level, collation] = *request;
  if (const auto data = local_with(scan.index, scope, budget)) return data->groups(request, budget);
  if (const auto* reducer = scan.index->reducer(); reducer != nullptr && reducer->blocks()) budget.require_blocking();
  std::vector<GroupsReply> replies;
  read::Groups operation{{first_page_size(scan, kFirstGroups), false, scan.most_items},
                         scope,
                         named(scan, database_->context),
                         min_sequence,
                         level,
                         collation};
  const auto take = [&, is_mixed = operation.scan.origin.has_value()](const OpenedStream& opened, PageSource source) {
    auto groups = paged_groups(std::move(source));
    replies.push_back({is_mixed ? recollate(std::move(groups), request->level, request->collation) : std::move(groups),
                       opened.stale_at});
  };
  reading(scan.index, [&] { open(of_scope(request->scope), std::move(operation), budget, take); });
  return merge_replies(std::move(replies), scan, budget);
}

std::unique_ptr<RowStream> RoutedShard::changes(const ChangesRequest& request, Budget& budget) {
  const auto selection = of_scope(request.scope);
  if (const auto data = local_data(database_, selection, budget)) return data->changes(request, budget);
  std::vector<std::unique_ptr<RowStream>> streams;
  open(selection, read::Changes{{kFirstRows, true}, request}, budget,
       [&](const OpenedStream& /*opened*/, PageSource source) {
         streams.push_back(paged_rows(std::move(source), document_reader(budget)));
       });
  return merge_rows(std::move(streams), request.direction);
}

std::unique_ptr<search::SearchShard> RoutedShard::open_search(const OpenSearchRequest& request, Budget& budget) {
  if (const auto data = local_with(request.index, request.scope, budget)) return data->open_search(request, budget);
  budget.require_blocking();
  const auto snapshot = RemoteSnapshot::of(database_, budget);
  std::vector<search::SearchPart> parts;
  const read::Search search{request.index->portable_id(), request.scope, request.min_sequence,
                            request.has_collation_keys ? collator_version() : ""};
  reading(request.index, [&] {
    for (auto& [part, number] : snapshot->ask(of_scope(request.scope), search, budget)) {
      parts.push_back({std::make_unique<RemoteSearch>(snapshot, part, std::get<std::uint64_t>(number), budget),
                       std::move(part.ranges)});
    }
  });
  return search::merge_searches(std::move(parts), database_->partitioned, budget);
}

void RoutedShard::await_index(IndexId index, Sequence sequence, const std::shared_ptr<IndexCallback>& callback) {
  send_index_wait(database_, by_range_, to_portable(*database_, index), sequence, callback);
}

std::pair<std::unique_ptr<MutationStream>, Applied> RoutedShard::primary_snapshot(SnapshotKind kind, Budget& budget) {
  std::pair<std::unique_ptr<MutationStream>, Applied> snapshot;
  open(by_number_, read::Snapshot{{kFirstMutations}, kind}, budget, [&](const OpenedStream& opened, PageSource source) {
    snapshot = {paged_mutations(std::move(source)), opened.applied};
  });
  return snapshot;
}

std::unique_ptr<MutationStream> RoutedShard::snapshot(SnapshotKind kind, Budget& budget) {
  if (const auto data = local_data(database_, by_number_, budget)) return data->snapshot(kind, budget);
  return primary_snapshot(kind, budget).first;
}

std::unique_ptr<MutationStream> RoutedShard::log(std::uint64_t after, Budget& budget) {
  std::unique_ptr<MutationStream> log;
  open(by_number_, read::Log{{kFirstMutations}, after}, budget,
       [&](const OpenedStream& /*opened*/, PageSource source) { log = paged_mutations(std::move(source)); });
  return log;
}

std::uint64_t RoutedShard::log_end(Budget& budget) {
  return ask(by_number_, read::LogEnd{}, budget).front();
}

}  // namespace sectional::cluster
