#include "server/database.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "model/text.hpp"
#include "server/access/security.hpp"
#include "server/local_shard.hpp"
#include "server/sequence_token.hpp"

namespace sectional {

Database::Database(const DatabaseRecord& record, const Services& services, bool is_new)
    : identity_{record.name, record.uuid, record.created, record.partitioned, record.partitioned_by_default},
      services_(services),
      design_context_{record.name,      record.uuid,      record.partitioned, record.partitioned_by_default,
                      services.sandbox, services.settings},
      revs_limit_(record.limits.revisions),
      purges_limit_(record.limits.purges),
      security_(
          std::make_shared<Security>(JsonView(record.security.empty() ? Security::kAdminsOnly : record.security))) {
  auto budget = Budget::unlimited();
  std::vector<std::shared_ptr<ShardStore>> stores;
  Sequence newest = 0;
  for (const auto& place : record.shards) {
    const auto stored = is_new ? Counters{} : ShardReader(services.engine, place.id, budget).counters(Scope());
    stores.push_back(std::make_shared<ShardStore>(services.engine, place.id, record.partitioned, stored.last_sequence));
    if (stored.last_batch > 0) stores.back()->note_batch();
    newest = std::max(newest, stored.last_sequence);
  }
  sequencer_ = std::make_shared<Sequencer>(newest);
  auto opened = std::make_shared<Layout>(Layout{record.shards});
  for (auto& store : stores) {
    opened->shards.push_back(open_local_shard({std::move(store), sequencer_, signal_}, tenant(), services.workers,
                                              services.indexer, is_new));
  }
  map_.replace(std::move(opened));
  if (newest > 0) publish(std::make_shared<DesignSet>(load_designs()));
}

DatabaseRecord Database::record() const {
  auto record = identity_;
  record.limits = limits();
  record.shards = layout()->places;
  record.security = security()->json();
  return record;
}

void Database::set_limits(HistoryLimits limits) {
  revs_limit_ = limits.revisions;
  purges_limit_ = limits.purges;
}

DesignSet Database::load_designs() const {
  auto budget = Budget::unlimited();
  const auto request = std::make_shared<RowsRequest>();
  request->scan.ranges = {KeyRange::with_prefix(kDesignPrefix)};
  DesignSet designs;
  for (const auto& shard : shards()) {
    for (const auto rows = shard->rows(request, budget).rows; rows->next() != nullptr;) {
      auto document = rows->document().value();
      try {
        designs.set(document.id, std::make_shared<DesignDocument>(
                                     DesignDocument::parse(document.id, std::move(document.body), design_context_)));
      } catch (const Error& error) {
        spdlog::error("{}/{} is ignored: {}", name(), excerpt(document.id), error.what());
      }
    }
  }
  return designs;
}

std::shared_ptr<const Security> Database::security() const {
  const std::lock_guard lock(security_mutex_);
  return security_;
}

void Database::set_security(std::shared_ptr<const Security> security) {
  const std::lock_guard lock(security_mutex_);
  security_.swap(security);
}

std::shared_ptr<Shard> Database::shard_of(std::string_view id) const {
  return *ShardSpan(layout(), hash_of(id)).begin();
}

ShardSpan Database::shards(const Scope& scope) const {
  return scope ? ShardSpan(layout(), routing_hash(scope->text())) : ShardSpan(layout());
}

std::shared_ptr<Shard> Database::open_new_shard(ShardId id) const {
  auto store = std::make_shared<ShardStore>(services_.engine, id, partitioned(), 0);
  return open_local_shard({std::move(store), sequencer_, signal_}, tenant(), services_.workers, services_.indexer,
                          true);
}

Counters Database::counters(const Scope& scope, Budget& budget) const {
  Counters sum;
  for (const auto& shard : shards(scope)) sum += shard->counters(scope, budget);
  return sum;
}

Sequence Database::update_sequence(const Scope& scope, Budget& budget) const {
  // A partition has one writer, so its changes commit in order.
  return scope ? counters(scope, budget).last_sequence : sequencer_->settled(budget);
}

std::string Database::token(Sequence sequence) const {
  return sequence_token(uuid(), sequence);
}

std::shared_ptr<const DesignSet> Database::designs() const {
  const std::lock_guard lock(designs_mutex_);
  return designs_;
}

void Database::publish(std::shared_ptr<const DesignSet> designs) {
  // The shards have both sets of indexes during the switch, so that a query finds those of whichever it sees.
  const auto definitions = designs->definitions();
  auto both = designs_->definitions();
  both.insert(both.end(), definitions.begin(), definitions.end());
  for (const auto& shard : shards()) shard->define_indexes(both);
  {
    const std::lock_guard lock(designs_mutex_);
    designs_.swap(designs);
  }
  for (const auto& shard : shards()) shard->define_indexes(definitions);
}

}  // namespace sectional
