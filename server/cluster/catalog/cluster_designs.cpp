// How a cluster's catalog keeps a database's design documents. etcd lists their digest, and every node stores their
// bodies, so a node needs no shard to know them. The shards hold them too, as the documents that clients see. A writer
// commits to the shard and then lists the new digest. If it fails in between, the shard's primary lists the change.

#include <spdlog/spdlog.h>

#include <thread>

#include "base/bytes.hpp"
#include "base/crypto/crypto.hpp"
#include "cluster/directory/lease.hpp"
#include "server/cluster/catalog/cluster_database.hpp"
#include "server/cluster/catalog/undo.hpp"
#include "server/peers/messenger.hpp"
#include "server/routing/routed_shard.hpp"

namespace sectional::cluster {
namespace {

constexpr std::chrono::milliseconds kLockRetryDelay{2};
/// How long one node may take to send the design documents, before the next is asked.
constexpr std::chrono::seconds kLongestFetch{2};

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

void ClusterDatabase::follow_designs(const std::optional<std::string>& digest, bool is_first) {
  // A database without design documents has nothing to fetch, and no other thread uses it yet.
  if (is_first && digest == "") adopt_designs(std::make_shared<DesignSet>(), {});
  const std::lock_guard lock(digests_mutex_);
  listed_digest_ = digest;
  has_stale_designs_ = !digest || own_digest_ != digest;
}

std::optional<std::string> ClusterDatabase::listed_digest() const {
  const std::lock_guard lock(digests_mutex_);
  return listed_digest_;
}

void ClusterDatabase::adopt_designs(std::shared_ptr<const DesignSet> designs, const DesignBodies& bodies) {
  try {
    context_.store.set_designs(uuid(), bodies);
  } catch (const Error& error) {
    spdlog::warn("cannot store the design documents of {}, so the next start fetches them: {}", name(), error.what());
  }
  Database::publish(std::move(designs));
  auto digest = digest_of(bodies);
  const std::lock_guard lock(digests_mutex_);
  own_digest_ = std::move(digest);
  has_stale_designs_ = own_digest_ != listed_digest_;
}

DesignBodies ClusterDatabase::design_bodies(const std::string& digest) const {
  const std::lock_guard lock(digests_mutex_);
  if (own_digest_ != digest) throw Refusal{"Its node has other design documents."};
  return bodies_of(*designs());
}

bool ClusterDatabase::fetch_designs(Budget& budget) {
  if (!has_stale_designs()) return true;
  const auto digest = listed_digest();
  if (!digest) return false;
  const auto takes = [&](const DesignBodies& bodies) {
    if (digest_of(bodies) != *digest) return false;
    adopt_designs(parse_designs(bodies), bodies);
    return true;
  };
  if (takes({}) || takes(context_.store.designs(uuid()))) return true;
  const auto request = std::make_shared<Request>(AskDesigns{shared_->names({}), *digest});
  for (const auto roster = context_.directory.roster(); const auto& [node, session] : roster->sessions) {
    budget.check();
    auto reply = context_.messenger.ask_later(node, request, Clock::now() + kLongestFetch).get();
    if (reply.is_answered() && takes(*reply.answer_to<AskDesigns>())) return true;
  }
  return false;
}

void ClusterDatabase::refresh_designs(Budget& budget) {
  if (!has_stale_designs()) return;
  budget.require_blocking();
  if (const std::lock_guard lock(design_write_mutex()); fetch_designs(budget)) return;
  // Under the lock the digest stays the same, and the shards are read if no node has its design documents.
  lock_designs(budget);
}

void ClusterDatabase::list_designs(std::shared_ptr<const DesignSet> designs, bool unlocks) {
  const auto bodies = bodies_of(*designs);
  // Other nodes ask for them as soon as they are listed.
  adopt_designs(std::move(designs), bodies);
  change([&](DatabaseEntry& entry) {
    if (entry.design_writer != self()) {
      throw Error::unavailable("The change may or may not take effect. This node lost its lease meanwhile.");
    }
    entry.designs = digest_of(bodies);
    if (unlocks) entry.design_writer.reset();
    return true;
  });
}

void ClusterDatabase::publish(std::shared_ptr<const DesignSet> designs) {
  list_designs(std::move(designs), true);
}

bool ClusterDatabase::wants_designs() const {
  // A node that holds the lock is about to list what it has written.
  return has_stale_designs() || (shared_->doubts_designs && !shared_->routes()->entry.design_writer);
}

std::shared_ptr<const DesignSet> ClusterDatabase::designs_by_own_shards(Budget& budget) const {
  auto bodies = bodies_of(*designs());
  std::vector<std::shared_ptr<Shard>> own;
  for (const auto routes = shared_->routes(); const auto& shard : routes->entry.shards) {
    if (shard.config.primary.node != context_.self) continue;
    std::erase_if(bodies, [&](const auto& body) { return shard.range.contains(hash_of(body.first)); });
    own.push_back(std::make_shared<RoutedShard>(shared_, shard.range, shard.number, false));
  }
  bodies.merge(read_designs(own, budget));
  return parse_designs(bodies);
}

void ClusterDatabase::check_designs(Budget& budget) {
  refresh_designs(budget);
  if (shared_->routes()->entry.design_writer || !shared_->doubts_designs.exchange(false)) return;
  try {
    if (digest_of(bodies_of(*designs_by_own_shards(budget))) == listed_digest()) return;
    const auto lock = lock_designs(budget);
    publish(designs_by_own_shards(budget));
  } catch (...) {
    shared_->doubts_designs = true;
    throw;
  }
}

void ClusterDatabase::unlock_designs() {
  change([&](DatabaseEntry& entry) {
    if (entry.design_writer != self()) return false;
    entry.design_writer.reset();
    return true;
  });
}

Guard ClusterDatabase::lock_designs(Budget& budget) {
  while (true) {
    budget.check();
    context_.lease.require();
    // The mutex is not held while another node has the lock, so that this one can fetch design documents meanwhile.
    auto own = Database::lock_designs(budget);
    bool is_taken = false;
    change([&](DatabaseEntry& entry) {
      is_taken = !entry.design_writer || entry.design_writer == self();
      if (is_taken) entry.design_writer = self();
      return is_taken;
    });
    if (is_taken) {
      auto lock = undo_with([this, own = std::move(own)]() mutable {
        unlock_designs();
        own.reset();
        context_.messenger.barrier();
      });
      // The caller's snapshot may be older than the last change, so the shards are read on a budget of their own.
      auto latest = Budget::until(budget.deadline());
      if (!fetch_designs(budget)) list_designs(parse_designs(read_designs(layout()->shards, latest)), false);
      return lock;
    }
    own = nullptr;
    std::this_thread::sleep_for(kLockRetryDelay);
  }
}

}  // namespace sectional::cluster
