#include "server/routing/routed_writes.hpp"

#include <algorithm>
#include <map>

#include "model/not_found.hpp"
#include "server/peers/messenger.hpp"
#include "server/replica/write_queue.hpp"
#include "server/shard/pending_applies.hpp"

namespace sectional::cluster {
namespace {

using namespace std::chrono_literals;
using Shared = std::shared_ptr<SharedDatabase>;

/// The timeout for a write's reply. A primary that is running answers sooner, if only with an error.
constexpr auto kLongestWrite = 60s;

using Outcome = std::variant<std::vector<EditResult>, Error>;

/// Sends a write to a node. Calls `done` with the outcome or, after a refusal, `again` with the unchanged write.
void send_write(const Shared& database, NodeId node, HashRange range, Write write, RetryPolicy retry,
                std::function<void(Outcome)> done, std::function<void(Write, RetryPolicy)> again) {
  write.after = database->last_written;
  const auto request = std::make_shared<Request>(std::move(write));
  auto on_reply = [database, request, range, retry, done = std::move(done),
                   again = std::move(again)](Reply reply) mutable {
    if (auto* answer = reply.answer_to<Write>()) {
      auto& last = database->last_written;
      for (auto known = last.load(); known < answer->last && !last.compare_exchange_weak(known, answer->last);) {
      }
      return done(std::move(answer->results));
    }
    if (auto* error = std::get_if<Error>(&reply.outcome)) return done(std::move(*error));
    const auto* refusal = std::get_if<Refusal>(&reply.outcome);
    if (refusal == nullptr) return done(WriteQueue::unknown_outcome());
    Clock::duration delay{};
    try {
      delay = retry.next_delay(*database, range, refusal->reason);
    } catch (const Error& error) {
      return done(error);
    }
    database->context.messenger.after(
        delay, [request, retry, again = std::move(again)] { again(std::get<Write>(std::move(*request)), retry); });
  };
  database->context.messenger.send(node, request, database->context.time.now() + kLongestWrite, std::move(on_reply));
}

void route_edits(const Shared& database, WriteRequest request, const RetryPolicy& retry, WriteCallback done);

/// Sends edits that all belong to `shard`. After a refusal they are routed anew, since the shards may have changed.
void send_to_shard(const Shared& database, const ShardEntry& shard, WriteRequest request, const RetryPolicy& retry,
                   const WriteCallback& done) {
  const auto count = request.edits.size();
  send_write(
      database, shard.config.primary.node, shard.range,
      {database->names({shard.number}), WriteKind::edits, std::move(request)}, retry,
      [done, count](Outcome outcome) {
        const auto* error = std::get_if<Error>(&outcome);
        done(error != nullptr ? std::vector<EditResult>(count, *error) : std::get<0>(std::move(outcome)));
      },
      [database, done](Write write, RetryPolicy left) { route_edits(database, std::move(write.request), left, done); });
}

/// The results of the whole request. Each shard fills in its own from its thread.
struct Results {
  std::vector<EditResult> all;
  WriteCallback done;
  std::atomic<std::size_t> shards_left;
};

struct Part {
  WriteRequest request;
  /// The position of each of these edits in the whole request.
  std::vector<std::size_t> places;
};

/// Divides a request among the shards that own its edits, and gives `done` their results in the request's order.
void route_edits(const Shared& database, WriteRequest request, const RetryPolicy& retry, WriteCallback done) {
  const auto routes = database->routes();
  const auto& shards = routes->entry.shards;
  if (shards.empty()) {
    const auto error = database->is_deleted ? no_such_database() : Error::stopping();
    return done(std::vector<EditResult>(request.edits.size(), error));
  }
  const auto& owner = request.local_owner;
  const auto shard_of = [&](const Edit& edit) {
    const auto hash = routing_hash(routing_key(owner ? owner->text() : edit.id, database->partitioned));
    return &*std::ranges::lower_bound(shards, hash, {}, [](const auto& shard) { return shard.range.last; });
  };
  if (request.edits.empty()) return done({});
  if (request.edits.size() == 1) {
    const auto* shard = shard_of(request.edits.front());
    return send_to_shard(database, *shard, std::move(request), retry, done);
  }
  auto edits = std::exchange(request.edits, {});
  std::map<const ShardEntry*, Part> parts;
  for (std::size_t i = 0; i < edits.size(); ++i) {
    auto& part = parts.try_emplace(shard_of(edits[i]), request).first->second;
    part.request.edits.push_back(std::move(edits[i]));
    part.places.push_back(i);
  }
  const auto results = std::make_shared<Results>(std::vector<EditResult>(edits.size()), std::move(done), parts.size());
  for (auto& [shard, part] : parts) {
    send_to_shard(database, *shard, std::move(part.request), retry,
                  [results, places = std::move(part.places)](std::vector<EditResult> some) {
                    for (std::size_t i = 0; i < places.size(); ++i) results->all[places[i]] = std::move(some[i]);
                    if (--results->shards_left == 0) results->done(std::move(results->all));
                  });
  }
}

void route_mutations(const Shared& database, const ShardSelection& selection, Write write, RetryPolicy retry,
                     const ApplyCallback& done) {
  NodeShards part;
  try {
    part = parts_of(*database, selection).front();
  } catch (const Error& error) {
    return done(error);
  }
  write.shards = database->names(part.numbers);
  send_write(
      database, part.node, part.ranges.front(), std::move(write), retry,
      [done](const Outcome& outcome) {
        const auto* error = std::get_if<Error>(&outcome);
        done(error != nullptr ? std::optional(*error) : std::nullopt);
      },
      [database, selection, done](Write same, RetryPolicy left) {
        route_mutations(database, selection, std::move(same), left, done);
      });
}

void wait_at(const Shared& database, NodeId node, const std::shared_ptr<Request>& request,
             const std::weak_ptr<IndexCallback>& waiter, const std::shared_ptr<IndexCallback>& all) {
  database->context.messenger.send(node, request, Deadline::max(), [=](Reply reply) {
    const auto* has_ended = reply.answer_to<AwaitIndex>();
    const auto* error = std::get_if<Error>(&reply.outcome);
    if (has_ended == nullptr || *has_ended) return (*all)(error != nullptr ? std::optional(*error) : std::nullopt);
    if (!waiter.expired()) wait_at(database, node, request, waiter, all);
  });
}

}  // namespace

void send_edits(const Shared& database, WriteRequest request, WriteCallback done) {
  route_edits(database, std::move(request), {}, std::move(done));
}

void send_mutations(const Shared& database, const ShardSelection& selection, WriteKind kind,
                    std::vector<Mutation> mutations, ApplyCallback done) {
  route_mutations(database, selection, {.kind = kind, .changes = std::move(mutations)}, {}, done);
}

void apply_and_wait(const Shared& database, const ShardSelection& selection, WriteKind kind,
                    std::vector<Mutation> mutations) {
  PendingApplies applying;
  send_mutations(database, selection, kind, std::move(mutations), applying.callback());
  applying.wait();
}

void send_index_wait(const Shared& database, const ShardSelection& selection, IndexId index, Sequence sequence,
                     const std::shared_ptr<IndexCallback>& callback) {
  std::vector<NodeShards> parts;
  try {
    parts = parts_of(*database, selection);
  } catch (const Error&) {
    return (*callback)(std::nullopt);
  }
  const std::weak_ptr waiter = callback;
  const auto all = after_all(parts.size(), [waiter](const std::optional<Error>& error) {
    if (const auto still = waiter.lock()) (*still)(error);
  });
  for (auto& part : parts) {
    const auto request =
        std::make_shared<Request>(AwaitIndex{database->names(std::move(part.numbers)), index, sequence});
    wait_at(database, part.node, request, waiter, all);
  }
}

}  // namespace sectional::cluster
