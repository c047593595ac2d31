#pragma once

#include <array>
#include <list>
#include <unordered_map>

#include "server/catalog/database.hpp"

namespace sectional {

/// Gathers what a node's clients ask of each partition, and adds that to the usage which the partitions' shards store.
/// Its memory is bounded: if shards take nothing for long, the counts of further partitions are dropped. Any thread may
/// call it, and only `flush_and_wait` blocks.
class UsageMeter {
 public:
  void add(const std::shared_ptr<Database>& database, const std::string& key, const PartitionUsage& usage);

  /// Sends all that has been counted.
  void flush();
  /// The same, but it waits a moment for the shards, as a node does before it stops.
  void flush_and_wait();
  /// Sends what has been counted in a scope. Calls `done`, on any thread, once that has been stored or has failed, and
  /// likewise all that was sent earlier for the database.
  void flush(const Database& database, const Scope& scope, std::function<void()> done);

 private:
  using Counts = std::unordered_map<std::string, PartitionUsage>;
  struct OfDatabase {
    std::weak_ptr<Database> database;
    Counts counts;
  };
  /// The partitions are divided among stripes by their keys, so that requests seldom wait for each other.
  struct Stripe {
    std::mutex mutex;
    std::unordered_map<Tenant, OfDatabase> databases;
    std::size_t partitions = 0;
  };
  /// Counts that are on their way to shards. Those who wait for them are released with it.
  struct Flight {
    Tenant database{};
    std::vector<std::shared_ptr<void>> waiters;
  };

  Stripe& stripe_of(const std::string& key) { return stripes_[std::hash<std::string>()(key) % stripes_.size()]; }
  /// Returns whether the stripe is due to be sent. A new partition is dropped if it is far past that.
  bool add_to(Stripe& stripe, const std::shared_ptr<Database>& database, const std::string& key,
              const PartitionUsage& usage);
  /// Sends what the stripes have: all of it, or that of one database, or of one of its partitions.
  void send(std::span<Stripe> stripes, const Database* only, const Scope& scope);
  void send_to_shards(const std::shared_ptr<Database>& database, const Counts& counts,
                      const std::shared_ptr<Flight>& flight);
  void after_flights(const Database* only, std::function<void()> done);

  std::array<Stripe, 16> stripes_;
  /// Held while counts move from the stripes to `flights_`, so that nobody looks for them in between.
  std::mutex flights_mutex_;
  std::list<std::weak_ptr<Flight>> flights_;
  std::atomic<std::size_t> partitions_in_flight_ = 0;
};

/// Has every node that is up store the usage that it has counted in a scope, and waits a moment for them. It blocks.
void gather_usage(const Database& database, const Scope& scope, Budget& budget);

}  // namespace sectional
