#include <spdlog/spdlog.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/crypto/crypto.hpp"
#include "base/json/json_writer.hpp"
#include "cluster/directory/directory.hpp"
#include "cluster/directory/paged_etcd.hpp"
#include "cluster/directory/planner.hpp"
#include "server/cluster/cluster.hpp"
#include "server/node.hpp"
#include "server/peers/context.hpp"
#include "tests/simulation/clients.hpp"
#include "tests/simulation/scenarios.hpp"

namespace sectional::simulation {
namespace {

using namespace std::chrono_literals;

constexpr auto kIdleTime = 20s;

class ScaleScenario {
 public:
  ScaleScenario(unsigned nodes, unsigned databases) {
    world_.settings.erase({"cluster", "lease_s"});
    for (unsigned n = 0; n < nodes; ++n) {
      auto& host = hosts_.emplace_back(world_, "n" + std::to_string(n));
      for (; host.request("GET", "/_up").status != 200; sleep(50ms)) host.start();
    }
    await_quiet();
    join(spawn(&hosts_.front().process(), [&] { create_databases(databases); }));
    await_quiet();
  }

  std::string run() {
    return json_object([this](JsonWriter& json) {
      measure_idle(json);
      json.member("etcd_bytes_to_move_one_of_100_shards", bytes_to_move_one_of(100));
      json.member("etcd_bytes_to_move_one_of_997_shards", bytes_to_move_one_of(997));
      measure_failover(json);
    });
  }

 private:
  /// Through the API, each would wait for every node.
  void create_databases(unsigned count) {
    auto& directory = hosts_.front().node()->cluster().context().directory;
    std::vector<cluster::Put> puts;
    for (unsigned n = 0; n < count; ++n) {
      cluster::DatabaseEntry entry{.record = {"db" + std::to_string(n), random_uuid()}, .replicas = 3, .designs = ""};
      entry.shards = new_shards(entry, even_ranges(1), *directory.roster());
      puts.push_back({cluster::key::kDatabases + entry.record.name, encode_record(entry)});
    }
    for (auto& group : cluster::into_transactions(std::move(puts))) directory.try_commit(std::move(group));
  }

  /// Waits until etcd has not changed for a few seconds.
  void await_quiet() const {
    for (std::size_t changes = 0; std::exchange(changes, world_.etcd.history().size()) != world_.etcd.history().size();)
      sleep(3s);
  }

  void measure_idle(JsonWriter& json) const {
    const auto counts = [this] {
      return std::array{world_.network.messages, world_.network.bytes, world_.etcd.requests};
    };
    const auto before = counts();
    sleep(kIdleTime);
    const auto each = [&, after = counts()](std::size_t n) {
      return static_cast<double>(after[n] - before[n]) / static_cast<double>(hosts_.size() * (kIdleTime / 1s));
    };
    json.member("idle_messages", each(0)).member("idle_bytes", each(1)).member("idle_etcd_requests", each(2));
  }

  std::uint64_t bytes_to_move_one_of(unsigned shards) {
    const auto path = "/wide" + std::to_string(shards);
    insist(hosts_, 201, "PUT", path + "?q=" + std::to_string(shards));
    await_quiet();
    const auto map = insist(hosts_, 200, "GET", path + "/_shards");
    const auto [range, holders] = *JsonView(map)["shards"].members().begin();
    const auto names = holders.strings();
    const auto& target =
        *std::ranges::find_if(hosts_, [&](const Host& host) { return std::ranges::count(names, host.name()) == 0; });

    const auto before = world_.etcd.bytes_written;
    insist(hosts_, 202, "POST", path + "/_shards/" + range.as_string() + "/_move",
           fmt::format(R"({{"from":"{}","to":"{}"}})", names.front(), target.name()));
    await_quiet();
    const auto bytes = world_.etcd.bytes_written - before;
    const auto moved = insist(hosts_, 200, "GET", path + "/_shards");
    if (!JsonView(moved)["shards"][range.as_string()].at(0).equals(target.name()))
      throw Violation("Not healed: a shard has not moved.");
    insist(hosts_, 200, "DELETE", path);
    return bytes;
  }

  /// Kills the leader, and writes to the databases that it led.
  void measure_failover(JsonWriter& json) {
    std::vector<std::string> led;
    for (const auto& change : world_.etcd.history()) {
      for (const auto& [name, stored] : change.keys) {
        if (!name.starts_with(cluster::key::kDatabases + "db")) continue;
        const auto entry = cluster::decode_record<cluster::DatabaseEntry>(stored.value);
        if (entry.shards.front().config.primary.node == hosts_.front().node()->cluster().context().self)
          led.push_back(entry.record.name);
      }
    }
    const auto begin = now();
    const auto changes_before = world_.etcd.history().size();
    hosts_.front().crash();
    std::vector<std::uint64_t> writers;
    for (const auto& name : led)
      writers.push_back(spawn(nullptr, [this, name] { insist(hosts_, 201, "POST", '/' + name, "{}"); }));
    for (const auto writer : writers) join(writer);
    json.member("databases_that_failed_over", led.size())
        .member("failover_seconds", std::chrono::duration<double>(now() - begin).count());

    await_quiet();
    std::set<std::string> changed;
    for (const auto& change : world_.etcd.history() | std::views::drop(changes_before)) {
      for (const auto& [name, stored] : change.keys) {
        if (name.starts_with(cluster::key::kDatabases)) changed.insert(name);
      }
    }
    json.member("entries_changed_by_failover", changed.size());
  }

  World world_;
  std::deque<Host> hosts_;
};

}  // namespace

void measure_scale(unsigned nodes, unsigned databases) {
  // The nodes still run when this returns.
  fmt::print("{}\n", (new ScaleScenario(nodes, databases))->run());
}

}  // namespace sectional::simulation
