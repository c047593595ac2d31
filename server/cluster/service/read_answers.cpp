#include "server/cluster/service/read_answers.hpp"

#include <algorithm>

#include "base/json/json_parse.hpp"
#include "config/settings.hpp"
#include "query/aggregate/aggregate.hpp"
#include "query/mango/run/screen.hpp"
#include "server/peers/mixed_collation.hpp"
#include "server/replica/hosted_replica.hpp"
#include "server/replica/replica_digest.hpp"

namespace sectional::cluster {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostPageBytes = 512 * 1024;
constexpr std::uint64_t kMostReservedRows = 32;
/// A page that fills slowly is sent after this long, since the reader may want no more than it has by then.
constexpr auto kLongestPage = 100ms;
constexpr auto kLongestHold = 250ms;

class Answers {
 public:
  Answers(Database& database, const ShardNames& names, ReadSession* session, Budget& budget)
      : database_(database), shared_(*database.shared()), names_(names), session_(session), budget_(budget) {}

  auto operator()(const read::Document& it) { return only()->read_winner(it.id, it.large_bodies, budget_); }
  auto operator()(const RevisionsRequest& it) { return only()->revisions(it, budget_); }
  auto operator()(const read::LocalDocument& it) { return only()->local_document(it.owner, it.id, budget_); }
  auto operator()(const read::Blob& it) { return only()->blob(it.id, it.digest, budget_); }
  auto operator()(const read::Chunk& it) { return only()->chunk(it.blob, it.number, budget_); }
  auto operator()(const read::LogEnd& /*it*/) { return only()->log_end(budget_); }
  auto operator()(const read::Duplicates& it) {
    // The shard is indexed only once this node has the design documents.
    database_.design_catalog().refresh(budget_);
    return only()->duplicates(parse_json(it.source, database_.settings().max_json_depth()), budget_);
  }

  auto operator()(const read::Counters& it) { return all().counters(it.scope, budget_); }
  auto operator()(const read::BytesOnDisk& /*it*/) { return all().bytes_on_disk(budget_); }
  auto operator()(const read::IndexStatus& it) { return all().index_status(from_portable(shared_, it.index), budget_); }
  auto operator()(const read::IndexFailures& it) {
    return all().index_failures(from_portable(shared_, it.index), budget_);
  }
  auto operator()(const PartitionsRequest& it) { return all().partitions(it, budget_); }

  OpenedStream operator()(const read::Rows& it) {
    const RowsRequest request{it.scope, scan_of(it.scan), it.min_sequence, it.count_within,
                              it.local, it.conflicted,    it.only_counts,  it.purged};
    auto reply = all().rows(request, budget_);
    if (!it.scan.screen.empty()) {
      const auto screen =
          aggregate::is_aggregation(JsonView(it.scan.screen)) ? aggregate::partial_groups : mango::screen_rows;
      reply.rows = screen(std::move(reply.rows), request.scan, budget_);
    }
    return {open(item_writer(std::move(reply.rows)), it.size), reply.total, reply.offset, reply.stale_at};
  }

  OpenedStream operator()(const read::Groups& it) {
    GroupsRequest request{it.scope, scan_of(it.scan), it.min_sequence, it.level, it.collation};
    auto reply = all().groups(std::move(request), budget_);
    return {.first = open(item_writer(std::move(reply.groups)), it.size), .stale_at = reply.stale_at};
  }

  OpenedStream operator()(const read::Changes& it) {
    return {open(item_writer(all().changes(it.request, budget_)), it.size)};
  }

  OpenedStream operator()(const read::Snapshot& it) {
    const auto shard = only();
    return {.first = open(item_writer(shard->snapshot(it.kind, budget_)), it.size), .applied = shard->applied(budget_)};
  }

  OpenedStream operator()(const read::Log& it) { return {open(item_writer(only()->log(it.after, budget_)), it.size)}; }

  std::uint64_t operator()(const read::Search& it) {
    require_collator(it.collator);
    const OpenSearchRequest request{it.scope, definition(it.index), it.min_sequence};
    auto opened = all().open_search(request, shared_.partitioned, budget_);
    session_->searches[++session_->last_number] = std::move(opened);
    return session_->last_number;
  }

  Sequence operator()(const read::Settle& it) {
    Sequence newest = 0;
    for (const auto& replica : named_replicas(shared_, names_))
      newest = std::max(newest, replica->data()->store().last_sequence());
    shared_.sequencer.settle(it.through == Database::kLatest ? newest : it.through, budget_);
    // Checks that the replicas still serve: a commit that its primary gave up may yet be completed by the next primary.
    named_replicas(shared_, names_);
    return newest;
  }

  bool operator()(const read::Hold& /*it*/) {
    shared_.held_until = database_.time().now() + kLongestHold;
    shared_.sequencer.drain(budget_);
    return true;
  }

  ReplicaState operator()(const read::Inspect& it) {
    const auto shard = named_replicas(shared_, names_, false).at(0)->data();
    ReplicaState state;
    if (it.with_digest) {
      database_.design_catalog().refresh(budget_);
      state.digest = digest_of(*shard, *shared_.definitions(), budget_);
    }
    const auto applied = shard->applied(budget_);
    state.position = applied.id.position;
    state.commit_time = applied.commit_time;
    return state;
  }

  Page operator()(const read::NextPage& it) {
    const auto stream = session_->streams.find(it.stream);
    if (stream == session_->streams.end()) throw ReadSession::expired();
    Page page{.stream = it.stream};
    if (it.size.most_items) page.rows.reserve(std::min(it.size.items, kMostReservedRows));
    const auto until = database_.time().now() + kLongestPage;
    for (std::size_t items = 0, bytes = 0;
         items == it.size.most_items || (items < it.size.items && bytes < kMostPageBytes); ++items) {
      const auto added = items == it.size.most_items ? std::nullopt : stream->second(page, it.size.with_documents);
      if (!added) {
        session_->streams.erase(stream);
        page.stream = 0;
        break;
      }
      bytes += *added;
      if (database_.time().now() >= until) break;
    }
    return page;
  }

  auto operator()(const read::Statistics& it) { return search(it.search).add_statistics(it.terms); }
  auto operator()(const read::FindGroups& it) { return search(it.search).find_groups(it.matching, it.request); }
  auto operator()(const read::FindHits& it) { return search(it.search).find_hits(it.matching, it.request); }
  auto operator()(const read::Content& it) { return search(it.search).content(it.request); }

 private:
  std::vector<std::shared_ptr<ReplicaData>> shards() {
    // Only a read that goes on with a session's stream or search names none.
    if (names_.numbers.empty()) throw Error::corrupt("Another node's read names no shard.");
    std::vector<std::shared_ptr<ReplicaData>> data;
    if (session_ == nullptr) {
      for (const auto& replica : named_replicas(shared_, names_)) data.push_back(replica->data());
      return data;
    }
    auto unread = shared_.names(names_.numbers);
    std::erase_if(unread.numbers, [this](ShardNumber number) { return session_->shards.contains(number); });
    const auto replicas = named_replicas(shared_, unread);
    auto& snapshot = session_->snapshot;
    take_snapshot(shared_.context.engine, snapshot);
    const auto since = shared_.routes()->since;
    for (const auto& replica : replicas) {
      const bool was_current = since <= snapshot.since && replica->serves(snapshot.since);
      if (!was_current && snapshot.is_needed) throw ReadSession::expired();
      if (!was_current) throw HostedReplica::not_serving();
      session_->shards[replica->number()] = replica->data();
    }
    for (const auto number : names_.numbers) data.push_back(session_->shards.at(number));
    return data;
  }

  std::shared_ptr<ReplicaData> only() { return shards().at(0); }

  ShardSpan all() {
    const auto layout = std::make_shared<Layout>();
    for (auto& shard : shards()) {
      layout->places.push_back({shard->store().id(), shard->range()});
      layout->shards.push_back(std::move(shard));
    }
    return ShardSpan(layout);
  }

  std::shared_ptr<const IndexDefinition> definition(IndexId index) {
    if (const auto known = session_->indexes.find(index); known != session_->indexes.end()) return known->second;
    database_.design_catalog().refresh(budget_);
    const auto definitions = shared_.definitions();
    const auto found = std::ranges::find(*definitions, index, &IndexDefinition::portable_id);
    // The index's design document has changed, so the query starts again.
    if (found == definitions->end()) throw IndexBehind{index};
    return session_->indexes[index] = *found;
  }

  Scan scan_of(const NamedScan& scan) {
    require_collator(scan.collator);
    auto index = scan.index ? definition(*scan.index) : nullptr;
    auto ranges = index && scan.origin ? ranges_from(*scan.origin, *index, scan.direction, budget_) : scan.ranges;
    Scan own{std::move(index), std::move(ranges), scan.direction, scan.documents_wanted, scan.screen};
    own.distinct_within = scan.origin && !scan.distinct_within.empty() ? own.ranges : scan.distinct_within;
    std::ranges::sort(own.distinct_within, {}, &KeyRange::begin);
    own.skip_in_each_shard = scan.skip_in_each_shard;
    own.large_bodies = scan.large_bodies;
    return own;
  }

  Page open(ItemWriter writer, PageSize size) {
    session_->streams[++session_->last_number] = std::move(writer);
    return (*this)(read::NextPage{session_->last_number, size});
  }

  search::SearchShard& search(std::uint64_t number) {
    if (!session_->searches.contains(number)) throw ReadSession::expired();
    return *session_->searches[number];
  }

  Database& database_;
  SharedDatabase& shared_;
  const ShardNames& names_;
  ReadSession* session_;
  Budget& budget_;
};

template <class... Kinds>
bool is_any_of(const read::Any& operation) {
  return (std::holds_alternative<Kinds>(operation) || ...);
}

}  // namespace

std::vector<std::shared_ptr<HostedReplica>> named_replicas(const SharedDatabase& database, const ShardNames& names,
                                                           bool must_serve) {
  const auto routes = database.routes();
  std::vector<std::shared_ptr<HostedReplica>> replicas;
  for (const auto number : names.numbers) {
    const auto found = routes->replicas.find(number);
    if (found == routes->replicas.end() || (must_serve && !found->second->serves())) throw HostedReplica::not_serving();
    replicas.push_back(found->second);
  }
  return replicas;
}

bool is_simple(const read::Any& operation) {
  return is_any_of<read::Document, RevisionsRequest, read::LocalDocument, read::Counters, read::Settle>(operation);
}

bool is_last_read(const read::Any& operation) {
  const auto is_last = [](const auto& it) {
    if constexpr (requires { it.size.most_items; }) return it.size.most_items.has_value();
    return false;
  };
  return std::visit(is_last, operation);
}

bool names_index(const read::Any& operation) {
  const auto* rows = std::get_if<read::Rows>(&operation);
  return rows != nullptr ? rows->scan.index.has_value() : is_any_of<read::Groups, read::Search>(operation);
}

Answer answer_read(Database& database, const Read& read, ReadSession* session, Budget& budget) {
  Answers answers(database, read.shards, session, budget);
  return std::visit(
      [&]<class Operation>(const Operation& operation) {
        return Answer(std::in_place_type<typename Operation::Answer>, answers(operation));
      },
      *read.operation);
}

}  // namespace sectional::cluster
