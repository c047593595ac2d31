#pragma once

#include "server/catalog/database.hpp"
#include "server/feeds/slice.hpp"
#include "server/rights/author.hpp"

// A named reader of a feed has its place in a local document of the feed's scope. That has the form of a replicator's
// checkpoint, so it holds back the removal of the tombstones which the consumer has yet to read.

namespace sectional {

struct Consumer {
  std::string name;
  Slice slice;
  /// It has read the changes up to this.
  Sequence since = 0;
  /// When it last said so.
  WallTime seen;
};

/// How many documents have changed since a consumer's place.
struct ConsumerLag {
  std::uint64_t changes = 0;
  bool is_estimate = false;
};

/// Throws `bad_request` for a name that no consumer can have.
void check_consumer_name(std::string_view name);

/// Stores a consumer's place in the author's scope, without blocking. Calls `done` whether or not that has succeeded.
void record_consumer(const Database& database, const Author& author, const Consumer& consumer,
                     std::function<void()> done);

/// The first consumers that the shards have for a scope, by name. With `only`, those of that name.
std::vector<Consumer> list_consumers(const Database& database, const Scope& scope, std::size_t limit, Budget& budget,
                                     std::string_view only = {});
/// The first consumers of the whole database among those that this node's own replicas have. It reads nothing of a
/// database that has lately had none.
std::vector<Consumer> list_hosted_consumers(const Database& database, std::size_t limit, Budget& budget);

ConsumerLag lag_of(const Database& database, const Scope& scope, const Consumer& consumer, Budget& budget);

/// Forgets a consumer, in all its slices. Throws `not_found`. It blocks.
void forget_consumer(const Database& database, const Scope& scope, std::string_view name, Budget& budget);

}  // namespace sectional
