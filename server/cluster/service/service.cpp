#include "server/cluster/service/service.hpp"

#include "base/on_exit.hpp"
#include "model/not_found.hpp"
#include "server/cluster/membership/failsafe.hpp"
#include "server/cluster/service/read_answers.hpp"
#include "server/peers/commit_notifier.hpp"
#include "server/peers/messenger.hpp"
#include "server/peers/mixed_collation.hpp"
#include "server/replica/hosted_replica.hpp"

namespace sectional::cluster {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongestIndexWait = 2s;

/// Runs `work`, and turns whatever it throws into a reply.
template <class Work>
void guarded(const OnReply& on_reply, Work work) {
  try {
    work();
  } catch (const Refusal& refusal) {
    on_reply({refusal});
  } catch (const IndexBehind& behind) {
    on_reply({behind});
  } catch (const std::exception& thrown) {
    on_reply({as_error(thrown)});
  }
}

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

}  // namespace

std::shared_ptr<Database> Service::database_of(const ShardNames& names) const {
  auto database = catalog_.find(names.database);
  if (!database || database->uuid() != names.uuid) throw no_such_database();
  return database;
}

void Service::handle(const std::shared_ptr<Request>& request, OnReply on_reply, const Budget* waiter) {
  const auto replica_of = [this](const ShardNames& names) {
    return named_replicas(*database_of(names)->shared(), names, false).at(0);
  };
  guarded(on_reply, [&] {
    std::visit(
        Overloaded{[&](const Read& it) { read({request, &it}, on_reply, waiter); },
                   [&](Write& it) { replica_of(it.shards)->submit({request, &it}, on_reply); },
                   [&](const AwaitIndex& it) { await_index(it, on_reply); },
                   [&](const Poll& it) { on_reply({Answer(context_.notifier.answer(it))}); },
                   [&](const News& it) {
                     context_.notifier.hear(it);
                     on_reply({});
                   },
                   [&](const Vouch& it) { vouch(it, on_reply); }, [&](const Sync& /*it*/) { on_reply({}); },
                   [&](ForwardedRequest& it) { forward(it, on_reply); },
                   [&](const AskTraffic& it) { on_reply({Answer(database_of(it.database)->traffic().recent())}); },
                   [&](const AskRate& it) { on_reply({Answer(lend(it))}); },
                   [&](const FlushUsage& it) {
                     usage_.flush(*database_of(it.database), it.scope, [on_reply] { on_reply({}); });
                   },
                   [&](const DropAccounts& it) {
                     database_of(it.database)->signal().notify({});
                     on_reply({});
                   },
                   [&](const AskDesigns& it) {
                     on_reply({Answer(database_of(it.database)->design_catalog().bodies(it.digest))});
                   },
                   [&](const OfferDesigns& it) {
                     database_of(it.database)->design_catalog().take_offer(it.bodies);
                     on_reply({});
                   },
                   [&](ToReplica& it) { replica_of(it.shards)->receive(std::move(it.message)); },
                   [&](const EndSession& it) {
                     sessions_.end(it.id);
                     on_reply({});
                   },
                   [&](const Cancel& it) { cancellations_.cancel(it.ticket); },
                   [&](const EndHold& it) { database_of(it.shards)->end_hold(); }},
        *request);
  });
}

void Service::sweep() {
  cancellations_.cancel_orphans(context_.directory);
  sessions_.sweep(context_.directory.roster()->sessions, context_.time.now());
}

AskRate::Answer Service::lend(const AskRate& ask) const {
  const auto database = database_of(ask.database);
  const auto policies = database->policies();
  AskRate::Answer answer;
  for (const auto& [key, wanted] : ask.wanted)
    answer.granted.push_back(
        database->partition_rates().take(key, policies->rate_of(key), wanted, context_.time.now()));
  return answer;
}

void Service::vouch(const Vouch& vouch, const OnReply& on_reply) {
  const auto answer = [this, vouch, on_reply] {
    guarded(on_reply, [&] { on_reply({Answer(failsafe_->answer(vouch))}); });
  };
  vouch.loans.empty() ? answer() : post(Tenant::server, answer);
}

void Service::await_sessions(Deadline deadline) {
  for (const auto& session : sessions_.of_others(context_.self)) {
    while (!session.expired() && context_.time.now() < deadline) std::this_thread::sleep_for(10ms);
  }
}

void Service::serve_forwarded(ServeForwarded serve) {
  const std::lock_guard lock(forwarding_mutex_);
  serve_forwarded_ = std::move(serve);
}

void Service::forward(ForwardedRequest& request, OnReply on_reply) {
  const std::lock_guard lock(forwarding_mutex_);
  if (!serve_forwarded_) throw Refusal{"It is starting or stopping."};
  auto cancelled = cancellations_.watch(request.ticket);
  serve_forwarded_(
      std::move(request), std::move(cancelled),
      [on_reply = std::move(on_reply)](ForwardedResponse response) { on_reply({Answer(std::move(response))}); });
}

void Service::post(Tenant tenant, std::function<void()> job) {
  if (!pool_.try_post(std::move(job), tenant)) throw Error::overloaded();
}

void Service::read(std::shared_ptr<const Read> read, OnReply on_reply, const Budget* waiter) {
  const auto database = database_of(read->shards);
  const auto deadline =
      read->milliseconds ? context_.time.now() + std::chrono::milliseconds(*read->milliseconds) : Deadline::max();
  const auto& use = read->session;
  // In a partitioned database, reads keep to their session, so the next cannot see an atomic batch that this one
  // missed.
  const bool needs_no_session =
      is_simple(*read->operation) && !use.is_open && !use.is_needed && (!database->partitioned() || use.id == 0);
  if (needs_no_session || (use.id == 0 && is_last_read(*read->operation))) {
    try {
      ReadSession session(Budget::brief(deadline));
      if (needs_no_session) session.budget.read_at(nullptr);
      auto answer = answer_read(*database, *read, needs_no_session ? nullptr : &session, session.budget);
      return on_reply({std::move(answer), false, database->shared()->has_batches});
    } catch (const WouldBlock&) {
      // A prefetched `_find` may have to start again, so it is not worth more than brief work.
      const auto* rows = std::get_if<read::Rows>(read->operation.get());
      if (rows != nullptr && !rows->scan.screen.empty()) return on_reply({Refusal{"The read is not brief."}});
    }
  }
  // This node's own query would only wait on its thread.
  if (waiter != nullptr && use.id != 0 && is_last_read(*read->operation))
    return on_reply(read_in_session(*database, *read, deadline, *waiter));
  // Reads that may wait for design documents count as another tenant, to leave threads for the reads that fetch those.
  const auto tenant = Tenant{static_cast<std::size_t>(database->tenant()) + (names_index(*read->operation) ? 1 : 0)};
  const auto cancelled = cancellations_.watch(read->ticket);
  post(tenant, [this, database, read = std::move(read), deadline, cancelled, on_reply = std::move(on_reply)] {
    guarded(on_reply, [&] {
      auto asker = Budget::unlimited();
      asker.cancel_on(*cancelled);
      // A read that was cancelled in the queue must not open a session that its owner has already ended.
      asker.check();
      on_reply(read_in_session(*database, *read, deadline, asker));
    });
  });
}

Reply Service::read_in_session(Database& database, const Read& read, Deadline deadline, const Budget& asker) {
  const auto& use = read.session;
  const auto session = use.id == 0 ? std::make_shared<ReadSession>() : sessions_.open(use);
  const std::lock_guard lock(session->mutex);
  session->snapshot.is_needed = use.is_needed;
  session->budget.set_deadline(deadline);
  session->budget.cancel_on(is_stopping_);
  session->budget.cancel_with(&asker);
  const OnExit leave([&] { session->budget.cancel_with(nullptr); });
  session->used_at = context_.time.now();
  session->budget.check();
  auto answer = answer_read(database, read, session.get(), session->budget);
  session->used_at = context_.time.now();
  const bool may_read_on = database.partitioned() && !is_last_read(*read.operation);
  const bool is_kept = use.id != 0 && (use.is_needed || may_read_on || session->has_open_reads());
  if (!is_kept) sessions_.end(use.id);
  return {std::move(answer), is_kept, database.shared()->has_batches};
}

void Service::await_index(const AwaitIndex& wait, OnReply on_reply) {
  const auto database = database_of(wait.shards);
  post(Tenant{static_cast<std::size_t>(database->tenant()) + 1},
       [this, database, wait, on_reply = std::move(on_reply)] {
         guarded(on_reply, [&] {
           auto budget = Budget::unlimited();
           database->design_catalog().refresh(budget);
           const auto replicas = named_replicas(*database->shared(), wait.shards);
           const auto is_answered = std::make_shared<std::atomic<bool>>();
           const auto callback = after_all(replicas.size(), [is_answered, on_reply](const std::optional<Error>& error) {
             if (!is_answered->exchange(true)) on_reply(error ? Reply{*error} : Reply{Answer(true)});
           });
           const auto index = from_portable(*database->shared(), wait.index);
           for (const auto& replica : replicas) replica->data()->await_index(index, wait.sequence, callback);
           // The timer also keeps `callback` alive, since the indexer forgets a callback that nobody holds.
           context_.messenger.after(kLongestIndexWait, [callback, is_answered, on_reply] {
             if (!is_answered->exchange(true)) on_reply({Answer(false)});
           });
         });
       });
}

}  // namespace sectional::cluster
