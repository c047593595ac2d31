#include "server/catalog/design_catalog.hpp"

#include <spdlog/spdlog.h>

#include <thread>

#include "base/crypto/crypto.hpp"
#include "base/text.hpp"
#include "server/peers/messenger.hpp"
#include "server/replica/hosted_replica.hpp"
#include "server/routing/routed_shard.hpp"

namespace sectional {
namespace {

constexpr std::chrono::milliseconds kLockRetryDelay{2};
/// How long one node may take to send or to take the design documents.
constexpr std::chrono::seconds kLongestTransfer{2};

DesignBodies bodies_of(const DesignSet& designs) {
  DesignBodies bodies;
  for (const auto& [id, design] : designs.documents()) bodies.emplace(id, design->body);
  return bodies;
}

std::string digest_of(const DesignBodies& bodies) {
  std::string digests;
  for (const auto& [id, body] : bodies) digests += sha256({id}) + sha256({body});
  return bodies.empty() ? "" : sha256({digests});
}

}  // namespace

std::shared_ptr<const DesignSet> DesignCatalog::current() const {
  const std::lock_guard lock(mutex_);
  return current_;
}

std::optional<std::string> DesignCatalog::listed_digest() const {
  const std::lock_guard lock(mutex_);
  return listed_digest_;
}

void DesignCatalog::follow(const std::optional<std::string>& digest, bool is_first) {
  {
    const std::lock_guard lock(mutex_);
    listed_digest_ = digest;
    is_stale_ = !digest || own_digest_ != digest;
  }
  if (is_first) adopt_own_copy();
}

std::shared_ptr<const DesignSet> DesignCatalog::parse(const DesignBodies& bodies) const {
  const auto known = current();
  auto parsed = std::make_shared<DesignSet>();
  for (const auto& [id, body] : bodies) {
    const auto same = known->documents().find(id);
    try {
      parsed->set(id, same != known->documents().end() && same->second->body == body
                          ? same->second
                          : std::make_shared<DesignDocument>(DesignDocument::parse(id, body, context_)));
    } catch (const Error& error) {
      spdlog::error("{}/{} is ignored: {}", database_->name, excerpt(id), error.what());
    }
  }
  return parsed;
}

void DesignCatalog::define_indexes(const IndexDefinitions& definitions) const {
  database_->set_definitions(definitions);
  for (const auto routes = database_->routes(); const auto& [number, replica] : routes->replicas) {
    replica->data()->follow_definitions();
  }
}

void DesignCatalog::adopt(std::shared_ptr<const DesignSet> designs, const DesignBodies& bodies) {
  try {
    database_->context.store.set_designs(database_->uuid, bodies);
  } catch (const Error& error) {
    spdlog::warn("cannot store the design documents of {}, so the next start looks for them: {}", database_->name,
                 error.what());
  }
  // The shards have both sets of indexes during the switch, so that a query finds those of whichever it sees.
  const auto definitions = designs->definitions();
  auto both = current()->definitions();
  both.insert(both.end(), definitions.begin(), definitions.end());
  define_indexes(both);
  auto digest = digest_of(bodies);
  {
    const std::lock_guard lock(mutex_);
    current_.swap(designs);
    own_digest_ = std::move(digest);
    is_stale_ = own_digest_ != listed_digest_;
  }
  define_indexes(definitions);
}

bool DesignCatalog::adopt_if_listed(const DesignBodies& bodies) {
  const auto digest = digest_of(bodies);
  {
    const std::lock_guard lock(mutex_);
    if (listed_digest_ != digest) return false;
    // If the directory went back to the present digest meanwhile, the set that is on its way out would count as fresh.
    own_digest_.reset();
  }
  adopt(parse(bodies), bodies);
  return true;
}

bool DesignCatalog::adopt_own_copy() {
  std::unique_lock lock(mutex_);
  const auto offered = offered_;
  lock.unlock();
  return adopt_if_listed({}) || adopt_if_listed(offered) ||
         adopt_if_listed(database_->context.store.designs(database_->uuid));
}

bool DesignCatalog::fetch(Budget& budget) {
  if (!is_stale() || adopt_own_copy()) return true;
  const auto digest = listed_digest();
  if (!digest) return false;
  const auto& context = database_->context;
  const auto request = std::make_shared<cluster::Request>(cluster::AskDesigns{database_->names({}), *digest});
  for (const auto roster = context.directory.roster(); const auto& [node, session] : roster->sessions) {
    budget.check();
    auto reply = context.messenger.ask_later(node, request, context.time.now() + kLongestTransfer).get();
    if (reply.is_answered() && adopt_if_listed(*reply.answer_to<cluster::AskDesigns>())) return true;
  }
  return false;
}

DesignBodies DesignCatalog::bodies(const std::string& digest) const {
  const std::lock_guard lock(mutex_);
  if (own_digest_ != digest) throw cluster::Refusal{"Its node has other design documents."};
  return bodies_of(*current_);
}

void DesignCatalog::take_offer(DesignBodies bodies) {
  const std::lock_guard lock(mutex_);
  offered_.swap(bodies);
}

void DesignCatalog::refresh(Budget& budget) {
  if (!is_stale()) return;
  budget.require_blocking();
  if (const std::lock_guard own(write_mutex_); fetch(budget)) return;
  try {
    // Under the lock the digest stays the same, and the shards are read if no node has its design documents.
    lock(budget);
  } catch (const Error&) {
    if (!database_->context.is_standalone) throw;
    // The lock takes a write, and reads must go on while the disk refuses those. No other node can change the shards.
    const std::lock_guard own(write_mutex_);
    const auto designs = read_all_shards(budget);
    const auto bodies = bodies_of(*designs);
    adopt(designs, bodies);
    follow(digest_of(bodies), false);
  }
}

void DesignCatalog::list(std::shared_ptr<const DesignSet> designs, bool unlocks) {
  const auto& context = database_->context;
  const auto bodies = bodies_of(*designs);
  const auto unique_sources = designs->unique_sources();
  // Other nodes ask for them as soon as they are listed, and must find them even if this node is lost then.
  adopt(std::move(designs), bodies);
  context.messenger.ask_others(*context.directory.roster(), cluster::OfferDesigns{database_->names({}), bodies},
                               kLongestTransfer);
  change_entry([&](cluster::DatabaseEntry& entry) {
    entry.designs = digest_of(bodies);
    entry.unique_indexes = unique_sources;
    entry.has_unlisted_indexes = false;
    if (unlocks) entry.end_design_write();
  });
}

void DesignCatalog::change_entry(const std::function<void(cluster::DatabaseEntry&)>& change) const {
  database_->change([&](cluster::DatabaseEntry& entry) {
    if (entry.design_writer != database_->self()) {
      throw Error::unavailable("The change may or may not take effect. This node lost its lease meanwhile.");
    }
    change(entry);
    return true;
  });
}

void DesignCatalog::publish(std::shared_ptr<const DesignSet> designs) {
  list(std::move(designs), true);
  database_->context.messenger.barrier();
}

bool DesignCatalog::read_shards(DesignBodies& bodies, bool only_own, Budget& budget) const {
  const auto request = std::make_shared<RowsRequest>();
  request->scan.ranges = {KeyRange::with_prefix(kDesignPrefix)};
  bool has_all = true;
  for (const auto routes = database_->routes(); const auto& shard : routes->entry.shards) {
    if (only_own && shard.config.primary.node != database_->context.self) continue;
    if (const auto own = routes->replicas.find(shard.number);
        only_own && (own == routes->replicas.end() || !own->second->serves())) {
      has_all = false;
      continue;
    }
    std::erase_if(bodies, [&](const auto& body) {
      return shard.range.contains(routing_hash(routing_key(body.first, database_->partitioned)));
    });
    cluster::RoutedShard source(database_, shard.range, shard.number, false);
    for (const auto rows = source.rows(request, budget).rows; rows->next() != nullptr;) {
      auto document = rows->document().value();
      bodies[document.id] = std::move(document.body);
    }
  }
  return has_all;
}

std::shared_ptr<const DesignSet> DesignCatalog::read_all_shards(const Budget& budget) const {
  // The caller's snapshot may be older than the last change, so the shards are read on a budget of their own.
  auto latest = Budget::until(budget.deadline());
  DesignBodies bodies;
  read_shards(bodies, false, latest);
  return parse(bodies);
}

bool DesignCatalog::needs_check() const {
  // A node that holds the lock is about to list what it has written.
  return is_stale() || (database_->doubts_designs && !database_->routes()->entry.design_writer);
}

void DesignCatalog::check(Budget& budget) {
  refresh(budget);
  if (database_->routes()->entry.design_writer || !database_->doubts_designs.exchange(false)) return;
  bool has_all = true;
  const auto by_own_shards = [&] {
    auto bodies = bodies_of(*current());
    has_all = read_shards(bodies, true, budget);
    return parse(bodies);
  };
  try {
    if (digest_of(bodies_of(*by_own_shards())) != listed_digest()) {
      const auto held = lock(budget);
      publish(by_own_shards());
    }
    if (!has_all) throw Error::unavailable("A shard that this node leads is not ready.");
  } catch (...) {
    database_->doubts_designs = true;
    throw;
  }
}

void DesignCatalog::unlock() {
  database_->change([&](cluster::DatabaseEntry& entry) {
    if (entry.design_writer != database_->self()) return false;
    // The writer has listed nothing, but may have committed something.
    database_->doubts_designs = true;
    entry.end_design_write();
    return true;
  });
}

void DesignCatalog::free_stray_lock() {
  if (database_->routes()->entry.design_writer != database_->self()) return;
  if (const std::unique_lock own(write_mutex_, std::try_to_lock); own) unlock();
}

Guard DesignCatalog::lock(Budget& budget) {
  while (true) {
    budget.check();
    database_->context.lease.require();
    // The mutex is not held while another node has the lock, so that this one can fetch design documents meanwhile.
    auto own = std::make_shared<std::lock_guard<std::mutex>>(write_mutex_);
    bool is_taken = false;
    database_->change([&](cluster::DatabaseEntry& entry) {
      is_taken = !entry.design_writer || entry.design_writer == database_->self();
      if (is_taken) entry.design_writer = database_->self();
      return is_taken;
    });
    if (!is_taken) {
      own = nullptr;
      std::this_thread::sleep_for(kLockRetryDelay);
      continue;
    }
    auto held = undo_with([this, own = std::move(own)] { unlock(); });
    if (fetch(budget)) return held;
    list(read_all_shards(budget), false);
    return held;
  }
}

}  // namespace sectional
