#include "server/catalog/database.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/text.hpp"
#include "server/rights/security.hpp"

namespace sectional {

Database::Database(const DatabaseRecord& record, const Services& services)
    : identity_{record.name, record.uuid, record.created, record.partitioned, record.partitioned_by_default},
      design_context_{record.name,      record.uuid,      record.partitioned, record.partitioned_by_default,
                      services.sandbox, services.settings},
      time_(services.time) {
  adopt(record);
}

DatabaseRecord Database::record() const {
  auto record = identity_;
  record.limits = limits();
  record.shards = layout()->places;
  record.security = security()->json();
  return record;
}

void Database::adopt(const DatabaseRecord& record) {
  revs_limit_ = record.limits.revisions;
  purges_limit_ = record.limits.purges;
  const std::string_view json = record.security.empty() ? Security::kAdminsOnly : record.security;
  if (const auto known = security(); known && known->json() == json) return;
  std::shared_ptr<const Security> parsed = std::make_shared<Security>(JsonView(json));
  const std::lock_guard lock(security_mutex_);
  security_.swap(parsed);
}

DesignBodies Database::read_designs(std::span<const std::shared_ptr<Shard>> shards, Budget& budget) {
  const auto request = std::make_shared<RowsRequest>();
  request->scan.ranges = {KeyRange::with_prefix(kDesignPrefix)};
  DesignBodies bodies;
  for (const auto& shard : shards) {
    for (const auto rows = shard->rows(request, budget).rows; rows->next() != nullptr;) {
      auto document = rows->document().value();
      bodies[document.id] = std::move(document.body);
    }
  }
  return bodies;
}

std::shared_ptr<const DesignSet> Database::parse_designs(const DesignBodies& bodies) const {
  const auto known = designs();
  auto parsed = std::make_shared<DesignSet>();
  for (const auto& [id, body] : bodies) {
    const auto same = known->documents().find(id);
    try {
      parsed->set(id, same != known->documents().end() && same->second->body == body
                          ? same->second
                          : std::make_shared<DesignDocument>(DesignDocument::parse(id, body, design_context_)));
    } catch (const Error& error) {
      spdlog::error("{}/{} is ignored: {}", name(), excerpt(id), error.what());
    }
  }
  return parsed;
}

std::shared_ptr<const Security> Database::security() const {
  const std::lock_guard lock(security_mutex_);
  return security_;
}

std::shared_ptr<Shard> Database::shard_of(std::string_view id) const {
  return layout()->shard_of(hash_of(id));
}

ShardSpan Database::shards(const Scope& scope) const {
  return scope ? ShardSpan(layout(), routing_hash(scope->text())) : ShardSpan(layout());
}

Counters Database::counters(const Scope& scope, Budget& budget) const {
  Counters sum;
  for (const auto& shard : shards(scope)) sum += shard->counters(scope, budget);
  return sum;
}

Sequence Database::update_sequence(const Scope& scope, Budget& budget) const {
  // A partition has one writer, so its changes commit in order.
  return scope ? counters(scope, budget).last_sequence : settled(budget);
}

std::shared_ptr<const SequenceTokens> Database::tokens() const {
  const std::lock_guard lock(tokens_mutex_);
  return tokens_;
}

void Database::set_timeline(Timeline timeline) {
  std::shared_ptr<const SequenceTokens> tokens = std::make_shared<SequenceTokens>(uuid(), std::move(timeline));
  const std::lock_guard lock(tokens_mutex_);
  tokens_.swap(tokens);
}

std::shared_ptr<const DesignSet> Database::designs() const {
  const std::lock_guard lock(designs_mutex_);
  return designs_;
}

Guard Database::lock_designs(Budget& /*budget*/) {
  return std::make_shared<std::lock_guard<std::mutex>>(design_write_mutex_);
}

void Database::publish(std::shared_ptr<const DesignSet> designs) {
  // The shards have both sets of indexes during the switch, so that a query finds those of whichever it sees.
  const auto definitions = designs->definitions();
  auto both = designs_->definitions();
  both.insert(both.end(), definitions.begin(), definitions.end());
  define_indexes(both);
  {
    const std::lock_guard lock(designs_mutex_);
    designs_.swap(designs);
  }
  define_indexes(definitions);
}

}  // namespace sectional
