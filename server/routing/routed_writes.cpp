#include "server/routing/routed_writes.hpp"

#include <algorithm>
#include <map>

#include "cluster/directory/lease.hpp"
#include "model/not_found.hpp"
#include "server/peers/messenger.hpp"
#include "server/peers/receipts.hpp"
#include "server/replica/write_queue.hpp"
#include "server/shard/pending_applies.hpp"

namespace sectional::cluster {
namespace {

using namespace std::chrono_literals;
using Shared = std::shared_ptr<SharedDatabase>;

/// The timeout for a write's reply. A primary that is running answers sooner, if only with an error.
constexpr auto kLongestWrite = 60s;

using Outcome = std::variant<WriteAnswer, Error>;

/// One write on its way to one shard. It ends with a call of `done` or, if nothing has been carried out, of `again`
/// with the unchanged write.
struct Delivery : std::enable_shared_from_this<Delivery> {
  Shared database;
  HashRange range;
  std::shared_ptr<Request> request;
  RetryPolicy retry;
  std::function<void(Outcome)> done;
  std::function<void(Write, RetryPolicy)> again;
  /// The directory's revision before the first try.
  EtcdRevision revision = 0;

  Write& write() const { return std::get<Write>(*request); }

  void send(NodeId node) {
    const auto& context = database->context;
    context.messenger.send(node, request, context.time.now() + kLongestWrite,
                           [self = shared_from_this()](Reply reply) { self->take(std::move(reply)); });
  }

  void settle() const {
    if (write().id.number != 0) database->context.write_numbers.settle(write().id.number);
  }

  void fail(const Error& error) const {
    settle();
    done(write().in_doubt_since && error.kind() != ErrorKind::not_found ? WriteQueue::unknown_outcome() : error);
  }

  void take(Reply reply) {
    if (auto* answer = reply.answer_to<Write>()) {
      auto& last = database->last_written;
      for (auto known = last.load(); known < answer->last && !last.compare_exchange_weak(known, answer->last);) {
      }
      settle();
      return done(std::move(*answer));
    }
    const auto* error = std::get_if<Error>(&reply.outcome);
    const auto* refusal = std::get_if<Refusal>(&reply.outcome);
    if (error != nullptr && error->cause() != ErrorCause::outcome_unknown) return fail(*error);
    if (refusal == nullptr && write().id.number == 0) return fail(WriteQueue::unknown_outcome());
    if (refusal == nullptr && !write().in_doubt_since) {
      // A primary on this node may still hold the first try.
      request = std::make_shared<Request>(*request);
      write().in_doubt_since = revision;
    }
    try {
      const auto delay =
          retry.next_delay(*database, range, refusal != nullptr ? *refusal : Refusal{"", error == nullptr});
      database->context.messenger.after(delay, [self = shared_from_this()] { self->repeat(); });
    } catch (const Error& timeout) {
      fail(timeout);
    }
  }

  void repeat() {
    if (!write().in_doubt_since) {
      settle();
      return again(std::move(write()), retry);
    }
    // Only the same shard has the receipt, and only while this node's session lasts.
    const auto routes = database->routes();
    const auto* shard = routes->entry.find(write().shards.numbers.front());
    if (shard == nullptr || !database->context.lease.holds(write().id.sender))
      return fail(WriteQueue::unknown_outcome());
    send(shard->config.primary.node);
  }
};

void send_write(const Shared& database, NodeId node, HashRange range, Write write, RetryPolicy retry,
                std::function<void(Outcome)> done, std::function<void(Write, RetryPolicy)> again) {
  const auto& context = database->context;
  write.after = database->last_written;
  if (!context.is_standalone && write.kind != WriteKind::drain) {
    const auto taken = context.write_numbers.take();
    write.id = {context.lease.session(), taken.number};
    write.settled_below = taken.settled_below;
  }
  const auto delivery = std::make_shared<Delivery>();
  delivery->database = database;
  delivery->range = range;
  delivery->request = std::make_shared<Request>(std::move(write));
  delivery->retry = retry;
  delivery->done = std::move(done);
  delivery->again = std::move(again);
  delivery->revision = context.directory.revision();
  delivery->send(node);
}

void route_edits(const Shared& database, WriteRequest request, const RetryPolicy& retry, WriteCallback done);

/// Sends edits that all belong to `shard`. After a refusal they are routed anew, since the shards may have changed.
void send_to_shard(const Shared& database, const ShardEntry& shard, WriteRequest request, const RetryPolicy& retry,
                   const WriteCallback& done) {
  const auto count = count_results(request);
  send_write(
      database, shard.config.primary.node, shard.range,
      {database->names({shard.number}), WriteKind::edits, std::move(request)}, retry,
      [done, count](Outcome outcome) {
        const auto* error = std::get_if<Error>(&outcome);
        done(error != nullptr ? WriteAnswer::of_failure(count, *error) : std::get<WriteAnswer>(std::move(outcome)));
      },
      [database, done](Write write, RetryPolicy left) { route_edits(database, std::move(write.request), left, done); });
}

/// The answer to a whole request. Each shard adds its part from its own thread.
class Gathering {
 public:
  Gathering(std::size_t edits, std::size_t shards, WriteCallback done)
      : whole_{std::vector<EditResult>(edits)}, shards_left_(shards), done_(std::move(done)) {}

  /// `places` has the position in the whole request of each of the part's edits.
  void add(WriteAnswer part, const std::vector<std::size_t>& places) {
    for (std::size_t i = 0; i < places.size(); ++i) whole_.results[places[i]] = std::move(part.results[i]);
    for (auto& version : part.versions) {
      version.place = places[version.place];
      const std::lock_guard lock(mutex_);
      whole_.versions.push_back(std::move(version));
    }
    if (--shards_left_ == 0) done_(std::move(whole_));
  }

 private:
  WriteAnswer whole_;
  /// Guards the versions.
  std::mutex mutex_;
  std::atomic<std::size_t> shards_left_;
  const WriteCallback done_;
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
    return done(WriteAnswer::of_failure(count_results(request), error));
  }
  const auto& owner = request.local_owner;
  const auto shard_at = [&](std::uint32_t hash) { return shard_with(routes->entry, hash); };
  const auto shard_of = [&](const Edit& edit) {
    return shard_at(routing_hash(routing_key(owner ? owner->text() : edit.id, database->partitioned)));
  };
  if (count_results(request) == 0) return done({});
  if (request.idempotency || request.edits.size() == 1 || request.atomicity == Atomicity::all_or_nothing) {
    const auto* shard = request.idempotency ? shard_at(request.idempotency->hash) : shard_of(request.edits.front());
    return send_to_shard(database, *shard, std::move(request), retry, done);
  }
  auto edits = std::exchange(request.edits, {});
  std::map<const ShardEntry*, Part> parts;
  for (std::size_t i = 0; i < edits.size(); ++i) {
    auto& part = parts.try_emplace(shard_of(edits[i]), request).first->second;
    part.request.edits.push_back(std::move(edits[i]));
    part.places.push_back(i);
  }
  const auto gathering = std::make_shared<Gathering>(edits.size(), parts.size(), std::move(done));
  for (auto& [shard, part] : parts) {
    send_to_shard(
        database, *shard, std::move(part.request), retry,
        [gathering, places = std::move(part.places)](WriteAnswer some) { gathering->add(std::move(some), places); });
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
