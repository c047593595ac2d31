#include "server/routing/brief_find.hpp"

#include <algorithm>
#include <cmath>

#include "server/peers/pages.hpp"
#include "server/replica/hosted_replica.hpp"
#include "server/routing/prefetch.hpp"
#include "server/shard/merge.hpp"

namespace sectional::cluster {
namespace {

/// A guess pays if partitions have this many times the documents that a query takes.
constexpr std::uint64_t kLeastPagesInPartition = 4;
/// Once a query's rows were not spread evenly, so many queries of its database do without that guess.
constexpr int kFindsWithoutGuess = 64;

/// The rows of a scan's first partition, for a query that is expected to take no more.
class GuessedRows final : public RowStream {
 public:
  explicit GuessedRows(std::unique_ptr<RowStream> rows) : rows_(std::move(rows)) {}

  const Row* next() override {
    const auto* row = rows_->next();
    if (row == nullptr) throw Prefetch::WrongGuess{};
    return row;
  }
  std::optional<Document> document() override { return rows_->document(); }
  const Screening* screening() const override { return rows_->screening(); }

 private:
  const std::unique_ptr<RowStream> rows_;
};

/// The partition in which a scan by id starts, if that is likely to have all the documents that the query takes. A
/// replica on this node tells how large partitions are.
Scope likely_partition(const SharedDatabase& database, const Scan& scan, Budget& budget) {
  if (!database.partitioned || scan.index || scan.ranges.size() != 1) return {};
  const auto& [begin, end] = scan.ranges.front();
  auto partition = PartitionKey::of_document(scan.direction == Direction::ascending ? begin : end.value_or(""));
  const auto routes = database.routes();
  if (!partition || routes->replicas.empty()) return {};
  const auto sample = routes->replicas.begin()->second->data()->counters(Scope(), budget);
  const bool are_large = sample.documents > kLeastPagesInPartition * scan.documents_wanted * sample.partitions.live;
  return are_large ? partition : Scope();
}

Prefetch::Guess guess_rows(SharedDatabase& database, const RowsRequest& request, Budget& budget) {
  if (request.scope) return {};
  if (!request.scan.index) return {.partition = likely_partition(database, request.scan, budget)};
  if (database.finds_without_guess <= 0) return {.is_spread = true};
  --database.finds_without_guess;
  return {};
}

/// Of `rows` that fall on the shards at random, more than any node is likely to have: the largest node's mean, and
/// three standard deviations.
std::uint64_t likely_most_on_node(const std::vector<NodeShards>& parts, std::uint64_t rows) {
  std::size_t all = 0;
  std::size_t most = 0;
  for (const auto& part : parts) {
    all += part.numbers.size();
    most = std::max(most, part.numbers.size());
  }
  const auto share = static_cast<double>(most) / static_cast<double>(std::max<std::size_t>(all, 1));
  const auto mean = share * static_cast<double>(rows);
  return std::min(rows, static_cast<std::uint64_t>(mean + 3 * std::sqrt(mean * (1 - share))) + 1);
}

RowsReply read_briefly(const std::shared_ptr<SharedDatabase>& database, const ShardSelection& selection,
                       RowsRequest request, read::Rows operation, bool is_spread, Budget& budget) {
  auto others = parts_of(*database, selection);
  const auto wanted = request.scan.documents_wanted;
  operation.size.most_items = is_spread ? likely_most_on_node(others, wanted) : wanted;
  NodeShards own;
  if (const auto found = std::ranges::find(others, database->context.self, &NodeShards::node); found != others.end()) {
    own = std::move(*found);
    others.erase(found);
  }
  // Each shard adds only a few scattered documents to the page, which cost less to look up than to read ahead.
  operation.scan.documents_wanted = 0;
  auto& prefetch = *RemoteSnapshot::of(database, budget)->prefetch;
  const auto size = operation.size;
  std::vector<NodeAnswer> answers;
  reading(request.scan.index, [&] { answers = prefetch.answers_to(std::move(others), std::move(operation)); });

  if (prefetch.is_wanted()) own = {};

  std::vector<RowsReply> replies;
  for (auto& [part, answer] : answers) {
    auto& opened = std::get<OpenedStream>(answer);
    // A full page may not be the last.
    if (opened.first.rows.size() == size.most_items) opened.first.stream = 1;
    const NextPage no_more = [database, is_cut = size.most_items < wanted](const read::NextPage& /*next*/) -> Page {
      if (!is_cut) throw WouldBlock{};
      database->finds_without_guess = kFindsWithoutGuess;
      throw Prefetch::WrongGuess{};
    };
    replies.push_back(
        {.rows = paged_rows({std::move(opened.first), size, no_more, budget}, nullptr), .stale_at = opened.stale_at});
  }
  request.scan.documents_wanted = 0;
  const auto for_own = std::make_shared<const RowsRequest>(std::move(request));
  for (const auto number : own.numbers) {
    const auto data = local_data(database, {.number = number}, budget);
    if (!data || (for_own->scan.index && !database->definitions())) throw WouldBlock{};
    replies.push_back(data->rows(for_own, budget));
  }
  return merge_replies(std::move(replies), for_own->scan.direction);
}

}  // namespace

bool is_brief_find(const NamedScan& scan, const RemoteSnapshot& snapshot) {
  return snapshot.prefetch != nullptr && !scan.screen.empty() && scan.documents_wanted > 0 &&
         scan.documents_wanted <= kMostShortItems;
}

RowsReply brief_find(const std::shared_ptr<SharedDatabase>& database, const ShardSelection& selection,
                     RowsRequest request, read::Rows operation, Budget& budget) {
  auto& prefetch = *RemoteSnapshot::of(database, budget)->prefetch;
  const auto& [partition, is_spread] = prefetch.guess([&] { return guess_rows(*database, request, budget); });
  if (!partition || request.scan.index)
    return read_briefly(database, selection, std::move(request), std::move(operation), is_spread, budget);

  auto& range = request.scan.ranges.front();
  const auto whole = std::exchange(range, range.intersect(KeyRange::with_prefix(partition->id_prefix())));
  const bool reaches_further = range != whole;
  operation.scan.ranges = request.scan.ranges;
  auto reply = read_briefly(database, ShardSelection::of(routing_hash(partition->text())), std::move(request),
                            std::move(operation), false, budget);
  if (reaches_further && !prefetch.is_wanted()) reply.rows = std::make_unique<GuessedRows>(std::move(reply.rows));
  return reply;
}

}  // namespace sectional::cluster
