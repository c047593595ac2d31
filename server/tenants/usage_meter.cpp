#include "server/tenants/usage_meter.hpp"

#include <future>

#include "cluster/directory/directory.hpp"
#include "server/peers/messenger.hpp"
#include "server/routing/routed_writes.hpp"

namespace sectional {
namespace {

/// A stripe is sent as soon as it has this many partitions, unless too many are in flight, and never has twice as many.
constexpr std::size_t kFullStripe = 4096;
constexpr std::size_t kMostPartitionsInFlight = 128 << 10;
constexpr std::chrono::seconds kLongestUsageWait{1};

/// For how many partitions one counts, so that long keys take no more memory than short ones.
std::size_t weight_of(const std::string& key) {
  return 1 + key.size() / 128;
}

}  // namespace

bool UsageMeter::add_to(Stripe& stripe, const std::shared_ptr<Database>& database, const std::string& key,
                        const PartitionUsage& usage) {
  const std::lock_guard lock(stripe.mutex);
  const auto [place, is_new] = stripe.databases.try_emplace(database->tenant());
  if (is_new) place->second.database = database;
  auto& counts = place->second.counts;
  if (const auto found = counts.find(key); found != counts.end()) {
    found->second += usage;
  } else if (stripe.partitions < 2 * kFullStripe) {
    counts.emplace(key, usage);
    stripe.partitions += weight_of(key);
  }
  return stripe.partitions >= kFullStripe;
}

void UsageMeter::add(const std::shared_ptr<Database>& database, const std::string& key, const PartitionUsage& usage) {
  auto& stripe = stripe_of(key);
  if (add_to(stripe, database, key, usage)) send({&stripe, 1}, nullptr, {});
}

void UsageMeter::send(std::span<Stripe> stripes, const Database* only, const Scope& scope) {
  if (partitions_in_flight_ >= kMostPartitionsInFlight) return;
  std::map<Tenant, std::pair<OfDatabase, std::shared_ptr<Flight>>> taken;
  {
    const std::lock_guard flights_lock(flights_mutex_);
    for (auto& stripe : stripes) {
      const std::lock_guard lock(stripe.mutex);
      std::erase_if(stripe.databases, [](const auto& entry) { return entry.second.counts.empty(); });
      for (auto& [tenant, counted] : stripe.databases) {
        if (only != nullptr && tenant != only->tenant()) continue;
        auto& into = taken[tenant].first;
        into.database = counted.database;
        Counts some;
        scope ? void(some.insert(counted.counts.extract(scope->text()))) : some.swap(counted.counts);
        for (const auto& [key, usage] : some) stripe.partitions -= weight_of(key);
        into.counts.merge(some);
      }
    }
    flights_.remove_if([](const auto& flight) { return flight.expired(); });
    for (auto& [tenant, part] : taken) flights_.push_back(part.second = std::make_shared<Flight>(Flight{tenant}));
  }
  for (const auto& [tenant, part] : taken) {
    if (const auto database = part.first.database.lock()) send_to_shards(database, part.first.counts, part.second);
  }
}

void UsageMeter::send_to_shards(const std::shared_ptr<Database>& database, const Counts& counts,
                                const std::shared_ptr<Flight>& flight) {
  const auto routes = database->shared()->routes();
  std::map<cluster::ShardNumber, std::vector<CountUsage>> by_shard;
  for (const auto& [key, usage] : counts) {
    const auto* shard = cluster::shard_with(routes->entry, routing_hash(key));
    if (auto partition = PartitionKey::try_parse(key); partition && shard != nullptr)
      by_shard[shard->number].push_back({std::move(partition), usage});
  }
  for (auto& [number, due] : by_shard) {
    std::size_t weight = 0;
    for (const auto& count : due) weight += weight_of(count.owner->text());
    partitions_in_flight_ += weight;
    std::vector<Mutation> mutations(due.begin(), due.end());
    // The shard is named by its number, so that the counts come back if resharding has replaced it.
    cluster::send_mutations(
        database->shared(), {.number = number}, cluster::WriteKind::mutations, std::move(mutations),
        [this, weight, weak = std::weak_ptr(database), held = flight,
         sent = std::move(due)](const std::optional<Error>& error) mutable {
          partitions_in_flight_ -= weight;
          // Counts that may have been stored are not sent again: too few is better than too many.
          const auto still = error && error->cause() != ErrorCause::outcome_unknown ? weak.lock() : nullptr;
          for (const auto& count : std::span(sent).first(still && !still->is_deleted() ? sent.size() : 0))
            add_to(stripe_of(count.owner->text()), still, count.owner->text(), count.usage);
          held.reset();
        });
  }
}

void UsageMeter::after_flights(const Database* only, std::function<void()> done) {
  const std::shared_ptr<void> waiter(nullptr, [done = std::move(done)](void* /*nothing*/) { done(); });
  // A flight that ends here releases its waiters only after the lock.
  std::vector<std::shared_ptr<Flight>> alive;
  const std::lock_guard lock(flights_mutex_);
  for (const auto& weak : flights_) {
    const auto& flight = alive.emplace_back(weak.lock());
    if (flight && (only == nullptr || flight->database == only->tenant())) flight->waiters.push_back(waiter);
  }
}

void UsageMeter::flush() {
  send(stripes_, nullptr, {});
}

void UsageMeter::flush_and_wait() {
  flush();
  const auto stored = std::make_shared<std::promise<void>>();
  const auto future = stored->get_future();
  after_flights(nullptr, [stored] { stored->set_value(); });
  future.wait_for(kLongestUsageWait);
}

void UsageMeter::flush(const Database& database, const Scope& scope, std::function<void()> done) {
  send(scope ? std::span(&stripe_of(scope->text()), 1) : std::span<Stripe>(stripes_), &database, scope);
  after_flights(&database, std::move(done));
}

void gather_usage(const Database& database, const Scope& scope, Budget& budget) {
  budget.require_blocking();
  const auto& context = database.shared()->context;
  const auto request = std::make_shared<cluster::Request>(cluster::FlushUsage{database.shared()->names({}), scope});
  const auto deadline = context.time.now() + kLongestUsageWait;
  std::vector<std::future<cluster::Reply>> replies;
  for (const auto roster = context.directory.roster(); const auto& [node, session] : roster->sessions)
    replies.push_back(context.messenger.ask_later(node, request, deadline));
  for (const auto& reply : replies) reply.wait_for(deadline - context.time.now());
}

}  // namespace sectional
