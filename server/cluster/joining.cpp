#include "server/cluster/joining.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>

#include "base/crypto/crypto.hpp"
#include "base/text.hpp"
#include "cluster/directory/etcd_directory.hpp"
#include "cluster/directory/paged_etcd.hpp"
#include "server/cluster/shared_settings.hpp"
#include "server/cluster/standalone.hpp"
#include "storage/shard/shard_store.hpp"

namespace sectional::cluster {
namespace {

using namespace std::chrono_literals;

constexpr auto kRetryDelay = 100ms;
constexpr int kKeyRounds = 50'000;

/// Returns the mirror with a new run for each database, which starts above its tick window. If every folder has been
/// rolled back, those sequences were issued before and will be issued again.
CatalogStore::Mirror with_new_runs(const CatalogStore::Mirror& mirror) {
  auto changed = mirror;
  for (const auto& [name, value] : mirror) {
    if (!name.starts_with(key::kDatabases)) continue;
    const auto entry = decode_record<DatabaseEntry>(value);
    add_run(changed[key::kTimelines + entry.record.uuid], entry.ticks.ceiling << kTickShift);
  }
  return changed;
}

class Joiner : JoinContext {
 public:
  explicit Joiner(const JoinContext& joining) : JoinContext(joining) {
    if (secret_.empty()) throw std::runtime_error("--etcd needs the setting cluster/secret, the same on every node.");
  }

  Identity join() {
    const auto mirror = store.mirror();
    if (belongs_to_cluster(mirror) && !decode_record<ClusterRecord>(mirror.at(key::kCluster)).founder)
      return rejoin(mirror);
    for (std::string told;; std::this_thread::sleep_for(kRetryDelay)) {
      if (options.is_interrupted()) throw std::runtime_error("Stopped before it had joined the cluster.");
      try {
        if (const auto identity = try_to_join()) return *identity;
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::unavailable) throw;
        if (std::exchange(told, error.name()).empty()) spdlog::warn("waiting to join: {}", error.what());
      }
    }
  }

 private:
  std::string key_for(const std::string& uuid) const { return pbkdf2(Digest::sha256, secret_, uuid, kKeyRounds); }
  std::string check_for(const std::string& uuid) const { return hmac(Digest::sha256, key_for(uuid), "check"); }

  std::string sealing_key_for(const std::string& uuid) const { return hmac(Digest::sha256, key_for(uuid), "settings"); }

  Identity identity_in(const ClusterRecord& cluster) const {
    if (!secrets_equal(cluster.secret_check, check_for(cluster.uuid))) {
      throw std::runtime_error("The setting cluster/secret is not that of the cluster.");
    }
    return {cluster.uuid, hmac(Digest::sha256, key_for(cluster.uuid), "links"), sealing_key_for(cluster.uuid)};
  }

  Listing list() const {
    EtcdRevision revision = 0;
    return etcd.list(revision);
  }

  void put_all(const std::vector<Put>& puts) const {
    for (auto& group : into_transactions(puts)) etcd.commit({.puts = std::move(group), .key_to_read = key::kChanged});
  }

  Identity rejoin(const CatalogStore::Mirror& mirror) const {
    auto cluster = decode_record<ClusterRecord>(mirror.at(key::kCluster));
    try {
      const auto listing = list();
      const auto refusal = mismatch(mirror, listing);
      if (!refusal) cluster = decode_record<ClusterRecord>(listing.at(key::kCluster).value);
      if (options.restores_etcd && (refusal || cluster.secret_check != check_for(cluster.uuid))) {
        return identity_in(restore(mirror, listing, !refusal));
      }
      if (refusal) throw std::runtime_error(*refusal);
    } catch (const Error& error) {
      if (options.restores_etcd || error.kind() != ErrorKind::unavailable) throw;
    }
    return identity_in(cluster);
  }

  /// Encrypts the settings with the present secret. Those of another secret come from this node's own copy.
  std::vector<Put> resealed_settings(const CatalogStore::Mirror& mirror, const Listing& listing,
                                     const std::string& uuid) const {
    const auto sealing_key = sealing_key_for(uuid);
    const auto saved = config.saved();
    auto settings = settings_in(listing, sealing_key);
    for (const auto& [name, stored] : listing) {
      if (!name.starts_with(key::kSettings)) continue;
      const auto record = decode_record<SettingRecord>(stored.value);
      const SettingName setting{record.section, record.key};
      if (settings.contains(setting) || !is_shared(setting)) continue;
      if (!mirror.contains(name) || mirror.at(name) != stored.value || !saved.contains(setting)) {
        throw std::runtime_error(
            "This node has missed a change of the settings. Change the secret on the node that stopped last.");
      }
      settings[setting] = saved.at(setting);
    }
    std::vector<Put> puts;
    for (const auto& [name, value] : settings) puts.push_back(setting_put(name, value, sealing_key));
    return puts;
  }

  /// Refills etcd from this node's mirror. With `only_secret`, it changes only what depends on the secret.
  ClusterRecord restore(const CatalogStore::Mirror& mirror, const Listing& listing, bool only_secret) const {
    auto cluster =
        decode_record<ClusterRecord>(only_secret ? listing.at(key::kCluster).value : mirror.at(key::kCluster));
    cluster.secret_check = check_for(cluster.uuid);
    Listing mirrored;
    for (const auto& [name, value] : mirror) mirrored[name] = {value, 1, 1};
    auto puts = resealed_settings(mirror, only_secret ? listing : mirrored, cluster.uuid);
    if (!only_secret) {
      if (listing.contains(key::kCluster)) {
        const auto found = decode_record<ClusterRecord>(listing.at(key::kCluster).value);
        if (found.uuid != cluster.uuid) throw std::runtime_error(*mismatch(mirror, listing));
        cluster.generation = std::max(cluster.generation, found.generation);
      }
      ++cluster.generation;
      cluster.restored_from = version_of(mirror);
      // The cluster's record is deleted first, so that no node follows the cluster while it is half written.
      put_all({{key::kCluster}});
      const auto restored = with_new_runs(mirror);
      for (const auto& [name, stored] : listing) {
        if (!restored.contains(name)) puts.push_back({name});
      }
      for (const auto& [name, value] : restored) {
        if (name != key::kCluster && !name.starts_with(key::kSettings)) puts.push_back({name, value});
      }
    }
    puts.push_back({key::kCluster, encode_record(cluster)});
    put_all(puts);
    store.change_mirror({{key::kCluster, encode_record(cluster)}, {key::kChanged, std::nullopt}}, Durability::synced);
    spdlog::warn("etcd was restored from this node");
    return cluster;
  }

  /// A folder that has begun to found a cluster can only finish that. In any other, its shards would be erased.
  void check_own_founding(const Listing& listing) const {
    const auto mirror = store.mirror();
    if (!belongs_to_cluster(mirror)) return;
    // A folder of format 1 has given its only list of databases to etcd by then.
    const bool can_start_again = mirror.size() > 1;
    const auto found = listing.find(key::kCluster);
    if (found == listing.end() ? can_start_again
                               : decode_record<ClusterRecord>(found->second.value).uuid == store.node_uuid())
      return;
    throw std::runtime_error("This data folder has begun to found a cluster, and this etcd does not hold that one.");
  }

  std::optional<Identity> try_to_join() const {
    auto listing = list();
    check_own_founding(listing);
    if (!listing.contains(key::kCluster)) {
      const ClusterRecord claim{store.node_uuid(), check_for(store.node_uuid()), self_};
      etcd.commit({.puts = {{key::kCluster, encode_record(claim), 0}}, .key_to_read = key::kCluster});
      listing = list();
      if (!listing.contains(key::kCluster)) return std::nullopt;
      check_own_founding(listing);
    }
    auto cluster = decode_record<ClusterRecord>(listing.at(key::kCluster).value);
    const auto identity = identity_in(cluster);
    if (cluster.founder == self_) {
      found(identity.sealing_key);
      // From here on the cluster may change the databases, so the folder can no longer run alone.
      store.change_mirror({{key::kCluster, encode_record(cluster)}}, Durability::synced);
      cluster.founder.reset();
      put_all({{key::kChanged, ""}, {key::kCluster, encode_record(cluster)}});
      listing = list();
    }
    if (cluster.founder) throw Error::unavailable("Another node is still founding the cluster.");
    if (!belongs_to_cluster(store.mirror())) drop_own_databases();
    for (const auto& [name, value] : settings_in(listing, identity.sealing_key)) config.adopt(name, value);
    store.change_mirror({{key::kCluster, encode_record(cluster)}}, Durability::synced);
    return identity;
  }

  /// Drops the empty system databases that a standalone node creates by itself. Throws if the folder has any other.
  void drop_own_databases() const {
    auto budget = Budget::unlimited();
    std::set<std::string> written;
    for (const auto& replica : store.replicas()) {
      if (ShardReader(store.engine(), replica.id, budget).counters(Scope()).last_sequence > 0)
        written.insert(replica.database);
    }
    CatalogStore::MirrorChanges erased;
    std::string occupied;
    for (const auto& [name, value] : store.mirror()) {
      erased[name] = std::nullopt;
      if (!name.starts_with(key::kDatabases)) continue;
      const auto database = decode_record<DatabaseEntry>(value).record;
      if (database.name.starts_with('_') && !written.contains(database.uuid)) continue;
      if (occupied.empty() || occupied == kAuditDatabase) occupied = database.name;
    }
    if (!occupied.empty()) {
      throw std::runtime_error("This data folder has the database " + occupied +
                               ", and the cluster exists already. Only its first node can bring data: start this one "
                               "with an empty folder, and replicate the databases.");
    }
    store.change_mirror(erased, Durability::synced);
  }

  std::string as_founding_entry(const std::string& stored) const {
    auto entry = decode_record<DatabaseEntry>(stored);
    entry.replicas = config.settings().default_n();
    entry.placed_for.clear();
    // No lease has this session, so each replica gets promoted in the usual way.
    for (auto& shard : entry.shards) shard.config.primary.session = Session{};
    return encode_record(entry);
  }

  /// Makes this node's settings, jobs and databases the cluster's. Each step can be repeated after a crash.
  void found(const std::string& sealing_key) const {
    const SettingName cookie_secret{"chttpd_auth", "secret"};
    auto settings = config.saved();
    settings[cookie_secret] = config.value(cookie_secret).value_or(to_hex(random_bytes(32)));
    std::vector<Put> puts;
    for (const auto& [name, value] : settings) {
      if (is_shared(name)) puts.push_back(setting_put(name, value, sealing_key));
    }
    for (const auto& [name, value] : resume_standalone(store)) {
      if (name != key::kCluster)
        puts.push_back({name, name.starts_with(key::kDatabases) ? as_founding_entry(value) : value});
    }
    put_all(puts);
  }

  const std::string secret_ = config.value({"cluster", "secret"}).value_or("");
  const NodeId self_ = node_id_of(store.node_uuid());
};

}  // namespace

Identity join_cluster(const JoinContext& joining) {
  return Joiner(joining).join();
}

}  // namespace sectional::cluster
