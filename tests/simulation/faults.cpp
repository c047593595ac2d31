#include <spdlog/spdlog.h>

#include <algorithm>

#include "cluster/directory/records.hpp"
#include "tests/simulation/clients.hpp"
#include "tests/simulation/flaws.hpp"
#include "tests/simulation/scenarios.hpp"
#include "tests/simulation/trace.hpp"

namespace sectional::simulation {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kMostFaults = 5;
constexpr auto kLongestSeed = 5min;

/// Whether every shard in an answer of `_copies` is where it should be, with all its replicas at one entry.
bool is_settled(JsonView copies) {
  for (const auto& [range, shard] : copies["shards"].members()) {
    if (!shard["settled"].is_true()) return false;
    for (const auto copy : shard["copies"].elements()) {
      if (!copy["position"] || copy["position"].text() != shard["copies"].at(0)["position"].text()) return false;
    }
  }
  return true;
}

class FaultScenario {
 public:
  FaultScenario() {
    trace_changes_of(world_.etcd);
    world_.network.latency = random_time(100us, 10ms);
    if (one_in(3)) world_.settings[{"cluster", "max_log_bytes"}] = "0";
    if (one_in(3)) world_.settings[{"cluster", "rebuild_after_ms"}] = "1000";
    for (auto count = one_in(4) ? 4 + random_below(2) : 3; count > 0; --count) add_host();
    for (auto& host : hosts_) {
      while (host.request("GET", "/_up").status != 200) sleep(50ms);
    }
    clients_.emplace(hosts_);
  }

  Totals run() {
    using Fault = void (FaultScenario::*)();
    constexpr std::array<Fault, 14> kFaults{&FaultScenario::crash,      &FaultScenario::crash,
                                            &FaultScenario::crash_all,  &FaultScenario::restart,
                                            &FaultScenario::pause_node, &FaultScenario::isolate,
                                            &FaultScenario::cut_wires,  &FaultScenario::break_connections,
                                            &FaultScenario::stop_etcd,  &FaultScenario::use_old_folder,
                                            &FaultScenario::reshard,    &FaultScenario::reshard,
                                            &FaultScenario::add_node,   &FaultScenario::set_clock};
    std::vector<std::uint64_t> faults;
    for (auto count = 1 + random_below(kMostFaults); count > 0; --count) {
      sleep(random_time(1ms, 3s));
      clients_->hurry();
      sleep(random_time(100us, 50ms));
      faults.push_back(spawn(nullptr, [this, fault = kFaults[random_below(kFaults.size())]] { (this->*fault)(); }));
      if (one_in(2)) join(faults.back());
    }
    for (const auto fault : faults) join(fault);
    for (auto& host : hosts_) host.start();
    clients_->hurry();
    sleep(random_time(10ms, 1s));
    clients_->finish();

    check_replicas();
    clients_->check(lasting_);
    totals_.faults = faults.size();
    totals_.requests = clients_->answered();
    totals_.seconds = static_cast<std::uint64_t>(now() / 1s);
    return totals_;
  }

 private:
  Host& any_host() { return hosts_[random_below(hosts_.size())]; }
  /// From well within a lease to several leases.
  static Time outage() { return one_in(2) ? random_time(1ms, 2s) : random_time(1500ms, 7s); }

  void add_host() { hosts_.emplace_back(world_, std::string(1, static_cast<char>('a' + hosts_.size()))).start(); }

  static void bring_down(Host& host) {
    const bool loses_power = one_in(2);
    spdlog::info("FAULT {} {}", host.name(), loses_power ? "loses power" : "crashes");
    loses_power ? host.cut_power() : host.crash();
  }

  static void stop_cleanly(Host& host) {
    spdlog::info("FAULT {} stops", host.name());
    host.stop();
  }

  static void start_later(Host& host) {
    sleep(outage());
    spdlog::info("FAULT {} starts", host.name());
    host.start();
  }

  void crash() {
    auto& host = any_host();
    bring_down(host);
    start_later(host);
  }

  void crash_all() {
    for (auto& host : hosts_) bring_down(host);
    std::vector<std::uint64_t> starts;
    for (auto& host : hosts_) starts.push_back(spawn(nullptr, [&host] { start_later(host); }));
    for (const auto start : starts) join(start);
  }

  void restart() {
    auto& host = any_host();
    stop_cleanly(host);
    start_later(host);
  }

  void pause_node() {
    auto& process = any_host().process();
    const auto stretch = outage();
    spdlog::info("FAULT {} pauses for {} ms", process.name, stretch / 1ms);
    pause(process);
    sleep(stretch);
    resume(process);
  }

  void cut(const std::string& from, const std::string& to, Time stretch) {
    spdlog::info("FAULT nothing goes from {} to {} for {} ms", from, to, stretch / 1ms);
    world_.network.cut(from, to, stretch);
  }

  void isolate() {
    const auto name = any_host().name();
    const auto stretch = outage();
    std::vector<std::string> others;
    if (!one_in(3)) {
      for (const auto& host : hosts_) others.push_back(host.name());
    }
    if (others.empty() || one_in(2)) others.push_back(kEtcdHost);
    for (const auto& other : others) {
      cut(name, other, stretch);
      cut(other, name, stretch);
    }
    sleep(stretch);
  }

  void cut_wires() {
    const auto end = [this] { return one_in(4) ? kEtcdHost : any_host().name(); };
    const auto stretch = outage();
    for (auto count = 1 + random_below(4); count > 0; --count) {
      const auto from = end();
      cut(from, end(), stretch);
    }
    sleep(stretch);
  }

  void break_connections() {
    for (auto count = 1 + random_below(4); count > 0; --count, sleep(random_time(100us, 20ms))) {
      const auto name = any_host().name();
      spdlog::info("FAULT the connections to {} break", name);
      world_.network.reset(name);
    }
  }

  void stop_etcd() {
    const auto stretch = outage();
    spdlog::info("FAULT etcd stops for {} ms", stretch / 1ms);
    world_.etcd.stop_for(stretch);
    sleep(stretch);
  }

  /// Whether some shard has had only one replica in sync, in that change of etcd or a later one, or just before.
  bool has_had_one_replica_since(std::size_t first) const {
    bool has_had_one = false;
    for (std::size_t n = 0; const auto& change : world_.etcd.history()) {
      const auto stored = change.keys.find(cluster::key::kDatabases + "db");
      const bool is_earlier = n++ < first;
      if (stored == change.keys.end()) continue;
      const auto has_one = [](const cluster::ShardEntry& shard) { return shard.config.in_sync_count() == 1; };
      has_had_one =
          (has_had_one && !is_earlier) ||
          std::ranges::any_of(cluster::decode_record<cluster::DatabaseEntry>(stored->second.value).shards, has_one);
    }
    return has_had_one;
  }

  /// Only one folder is ever put back, since the promise holds as long as the other replicas are intact.
  void use_old_folder() {
    if (totals_.old_folders > 0) return crash();
    ++totals_.old_folders;
    auto& host = hosts_[random_below(3)];
    if (one_in(2)) stop_cleanly(host);
    spdlog::info("FAULT the folder of {} is copied", host.name());
    const auto copy = host.copy_folder();
    const auto copied_at = world_.etcd.history().size();
    host.start();
    for (auto bursts = 1 + random_below(3); bursts > 0; --bursts) {
      sleep(random_time(100ms, 2s));
      clients_->hurry();
    }

    const bool is_first_to_start = one_in(2);
    for (auto& one : hosts_) {
      if (is_first_to_start || &one == &host) one_in(2) ? stop_cleanly(one) : bring_down(one);
    }
    on_old_folder(copy);
    host.crash();
    spdlog::info("FAULT {} starts on its old folder", host.name());
    if (has_had_one_replica_since(copied_at)) lasting_ = Lasting::acknowledged;
    host.use_folder(copy);
    host.start();
    for (auto bursts = 3; bursts > 0; --bursts, sleep(random_time(100ms, 2s))) clients_->hurry();
    for (auto& other : hosts_) other.start();
  }

  void reshard() {
    const auto body = fmt::format(R"({{"type":"resize","db":"db","q":{}}})", 1 + random_below(4));
    const auto answer = any_host().request("POST", "/_reshard/jobs", body);
    spdlog::info("FAULT {}: {}", body, answer.status);
    totals_.reshardings += answer.status == 201 ? 1 : 0;
    for (auto bursts = 2; bursts > 0; --bursts, sleep(random_time(5ms, 100ms))) clients_->hurry();
  }

  void add_node() {
    spdlog::info("FAULT a node joins");
    add_host();
  }

  void set_clock() {
    auto& process = any_host().process();
    spdlog::info("FAULT the calendar of {} jumps", process.name);
    process.wall_offset += random_time(1s, 24h) * (one_in(2) ? 1 : -1);
  }

  /// Returns the answer of `_copies` once the cluster has healed, and has finished resharding.
  std::string await_healing() {
    for (const auto give_up = now() + 2min;; sleep(500ms)) {
      const auto jobs = any_host().request("GET", "/_reshard").body;
      if (JsonView(jobs)["failed"].as_integer() > 0) throw Violation("Not healed: a resharding has failed.");
      const bool has_resharded =
          JsonView(jobs)["total"] && JsonView(jobs)["total"].text() == JsonView(jobs)["completed"].text();
      const auto copies = any_host().request("GET", "/db/_copies?digest=true");
      if (has_resharded && copies.status == 200 && is_settled(JsonView(copies.body))) return copies.body;
      if (now() > give_up) throw Violation("Not healed: " + jobs + copies.body);
    }
  }

  void check_replicas() {
    await_healing();
    // A write whose outcome was unknown may have been waiting for this.
    sleep(1s);
    const auto copies = await_healing();
    for (const auto& [range, shard] : JsonView(copies)["shards"].members()) {
      const auto digest = shard["copies"].at(0)["digest"];
      for (const auto copy : shard["copies"].elements()) {
        if (!digest || copy["digest"].text() != digest.text())
          throw Violation("Unequal replicas: " + std::string(shard.text()));
      }
    }
  }

  World world_;
  std::deque<Host> hosts_;
  std::optional<Clients> clients_;
  Totals totals_;
  Lasting lasting_ = Lasting::all_that_were_seen;
};

}  // namespace

Totals run_faults() {
  spawn(nullptr, [] {
    sleep(kLongestSeed);
    throw Violation("Not healed: a node does not stop, or does not start.");
  });
  // The nodes still run when this returns.
  return (new FaultScenario)->run();
}

}  // namespace sectional::simulation
