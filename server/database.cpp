#include "server/database.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "model/text.hpp"
#include "server/access/security.hpp"
#include "server/local_shard.hpp"
#include "server/sequence_token.hpp"

namespace sectional {

Database::Database(DatabaseRecord record, const Services& services, bool is_new)
    : record_(std::move(record)),
      design_context_{record_.name,     record_.uuid,     record_.partitioned, record_.partitioned_by_default,
                      services.sandbox, services.settings},
      revs_limit_(record_.revs_limit),
      security_(
          std::make_shared<Security>(JsonView(record_.security.empty() ? Security::kAdminsOnly : record_.security))) {
  auto budget = Budget::unlimited();
  std::vector<std::shared_ptr<ShardStore>> stores;
  Sequence newest = 0;
  for (const auto& place : record_.shards) {
    const auto last = is_new ? 0 : ShardReader(services.engine, place.id, budget).counters(Scope()).last_sequence;
    stores.push_back(std::make_shared<ShardStore>(services.engine, place.id, record_.partitioned, last));
    newest = std::max(newest, last);
  }
  sequencer_ = std::make_shared<Sequencer>(newest);
  for (auto& store : stores) {
    shards_.push_back(
        open_local_shard({std::move(store), sequencer_, signal_}, services.workers, services.indexer, is_new));
  }
  if (newest > 0) publish(std::make_shared<DesignSet>(load_designs()));
}

DesignSet Database::load_designs() const {
  auto budget = Budget::unlimited();
  const auto request = std::make_shared<RowsRequest>();
  request->scan.ranges = {KeyRange::with_prefix(kDesignPrefix)};
  DesignSet designs;
  for (const auto& shard : shards_) {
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

std::size_t Database::shard_number(std::string_view id) const {
  const auto hash = routing_hash(routing_key(id, record_.partitioned));
  const auto found = std::ranges::lower_bound(record_.shards, hash, {}, [](const auto& s) { return s.range.last; });
  return static_cast<std::size_t>(found - record_.shards.begin());
}

std::span<const std::unique_ptr<Shard>> Database::shards(const Scope& scope) const {
  return scope ? std::span(shards_).subspan(shard_number(scope->text()), 1) : std::span(shards_);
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
  return sequence_token(record_.uuid, sequence);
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
  for (const auto& shard : shards_) shard->define_indexes(both);
  {
    const std::lock_guard lock(designs_mutex_);
    designs_.swap(designs);
  }
  for (const auto& shard : shards_) shard->define_indexes(definitions);
}

}  // namespace sectional
