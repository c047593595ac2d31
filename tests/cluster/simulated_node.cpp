#include "tests/cluster/simulated_node.hpp"

#include <algorithm>
#include <utility>

namespace sectional::cluster::simulation {

void SimulatedNode::later(Duration delay, std::function<void()> action) {
  world_.after(delay, [this, life = process_generation_, action = std::move(action)]() mutable {
    if (life != process_generation_) return;
    if (now() >= paused_until_) return action();
    later(std::chrono::ceil<Duration>(paused_until_ - now()) + Duration(world_.below(20)), std::move(action));
  });
}

void SimulatedNode::start() {
  if (std::exchange(is_up_, true)) return;
  session_ = {};
  is_starting_ = true;
  talk_to_etcd();
  keep_ticking();
}

void SimulatedNode::crash() {
  for (auto lands = world_.below(disk_queue_.size() + 1); lands > 0; --lands, disk_queue_.pop_front()) {
    disk_queue_.front().first();
  }
  disk_.applied = disk_.synced_applied + world_.below(disk_.applied - disk_.synced_applied + 1);
  disk_queue_.clear();
  replica_.reset();
  writing_.clear();
  is_up_ = false;
  ++process_generation_;
  ++replica_generation_;
}

void SimulatedNode::roll_back() {
  disk_ = backup_;
  const auto* replica = world_.config.replica_on(id_);
  const bool is_alone = replica != nullptr && replica->in_sync && world_.config.in_sync_count() == 1;
  if (!is_alone || disk_.stamp < world_.stamps[id_]) return;
  // The only in-sync replica takes no writes. If no other replica tells it better, it may lose the empty entries that
  // began its epochs.
  world_.may_lose_empty_entries_after = disk_.end();
}

bool SimulatedNode::has_history(ReplicaId replica) const {
  if (disk_.replica != replica || disk_.end() < world_.history.size()) return false;
  const auto last = world_.history.size();
  return last <= disk_.base.position || disk_.at(last).id == world_.history.back().id;
}

void SimulatedNode::keep_ticking() {
  if (replica_ && replica_->needs_ticks()) replica_->tick();
  later(Duration(100), [this] { keep_ticking(); });
}

/// Renews the lease or takes a new one, and reads the shard and the members.
void SimulatedNode::talk_to_etcd() {
  later(Duration(100 + world_.below(400)), [this] { talk_to_etcd(); });
  if (now() < cut_until_) return;
  const auto members = world_.members();
  const auto held = members.find(id_);
  // An earlier process's lease has to run out first.
  if (held != members.end() && held->second != session_) return;
  if (held == members.end()) {
    if (doubts_its_folder_ && disk_.stamp < world_.stamps[id_] && world_.config.replica_on(id_) != nullptr) {
      world_.config = world_.config.with_out_of_sync(id_);
    }
    advance_stamp();
    session_ = Session{++world_.sessions};
    if (replica_) replica_->on_session(session_);
  }
  world_.leases[id_] = {session_, now() + World::kLease};
  later(world_.delay(), [this, asked = now(), session = session_, config = world_.config, live = world_.members()] {
    if (session != session_ || asked < learnt_at_) return;
    learnt_at_ = asked;
    lease_until_ = asked + World::kLease;
    learn(config, live);
  });
}

void SimulatedNode::learn(const ShardConfig& config, Members members) {
  const bool have_changed = std::exchange(members_, std::move(members)) != members_;
  const auto* replica = config.replica_on(id_);
  if (const auto wanted = replica != nullptr ? replica->id : ReplicaId{}; wanted != disk_.replica) {
    replica_.reset();
    writing_.clear();
    disk_queue_.clear();
    disk_ = {.replica = wanted, .stamp = disk_.stamp};
    ++replica_generation_;
  }
  const bool is_verified = !std::exchange(is_starting_, false) || !doubts_its_folder_;
  if (replica == nullptr) return;
  if (!replica_) {
    const auto applied = disk_.applied == disk_.base.position ? disk_.base : disk_.at(disk_.applied).id;
    const auto unapplied = disk_.log.end() - static_cast<std::ptrdiff_t>(disk_.end() - disk_.applied);
    replica_.emplace(*this, Member{id_, session_}, config, applied, std::vector(unapplied, disk_.log.end()),
                     is_verified);
  }
  replica_->on_config(config);
  if (have_changed) replica_->tick();
}

void SimulatedNode::receive(Message message) {
  if (!is_up_) return;
  later({}, [this, message = std::move(message)] {
    if (replica_) replica_->on_message(message);
  });
}

void SimulatedNode::try_to_write() {
  if (now() < paused_until_ || !replica_ || !replica_->is_ready_to_write()) return;
  if (replica_->is_alone()) return write_alone();
  require(writing_.size() < kMostInFlight, "Only so many writes are in flight.");
  for (auto at = disk_.applied + 1; at < replica_->next_id().position; ++at) {
    const bool is_own = std::ranges::count(writing_, at, [](const Entry& entry) { return entry.id.position; }) > 0;
    require(is_own || at > disk_.end() || !disk_.at(at).payload, "A write is checked against every entry before it.");
  }
  world_.most_in_flight = std::max(world_.most_in_flight, writing_.size() + 1);
  replica_->write(writing_.emplace_back(replica_->next_id(), std::make_shared<const std::string>()).payload);
  if (world_.is_busy) later(Duration(world_.below(12)), [this] { try_to_write(); });
}

void SimulatedNode::write_alone() {
  // The host writes in one step only when it has no other disk work.
  if (!disk_queue_.empty()) return;
  require(disk_.applied == disk_.end() && writing_.empty(), "A lone write follows applied entries.");
  const Entry entry{replica_->next_id(), std::make_shared<const std::string>()};
  disk_ = {disk_.replica, entry.id, {}, entry.id.position, entry.id.position, disk_.stamp};
  record_applied(entry);
  replica_->on_written_alone();
  world_.shown = disk_.applied;
  ++world_.acknowledged;
}

void SimulatedNode::record_applied(const Entry& entry) {
  auto& history = world_.history;
  const auto replaces_last = [&] {
    return entry.id.position > world_.may_lose_empty_entries_after && entry.id.position <= history.size() &&
           history[entry.id.position - 1].id.epoch < entry.id.epoch && !history.back().payload;
  };
  while (replaces_last()) history.pop_back();
  if (history.size() < entry.id.position) history.push_back(entry);
  const auto& first = history.at(entry.id.position - 1);
  require(first.id == entry.id && first.payload == entry.payload, "All copies apply the same entries.");
}

void SimulatedNode::try_to_read() {
  if (now() < paused_until_ || now() >= lease_until_ || !replica_ || !replica_->is_serving()) return;
  require(disk_.applied >= world_.shown, "A read sees all that was acknowledged or read before.");
  world_.shown = disk_.applied;
  ++world_.reads;
}

void SimulatedNode::finish_write(WriteOutcome outcome) {
  require(!writing_.empty(), "A write is answered once.");
  const auto [id, payload] = writing_.front();
  writing_.pop_front();
  if (world_.is_busy && writing_.empty()) later({}, [this] { try_to_write(); });
  if (outcome != WriteOutcome::acknowledged) return;
  require(id.position <= disk_.applied && world_.history.at(id.position - 1).payload == payload,
          "An acknowledged write is applied.");
  require(world_.synced[payload].size() >= world_.config.majority(), "An acknowledged write is on a majority.");
  world_.shown = std::max(world_.shown, id.position);
  ++world_.acknowledged;
}

void SimulatedNode::propose(ShardConfig config) {
  if (now() < cut_until_) return;
  if (config.in_sync_count() == 1) advance_stamp();
  world_.after(world_.delay(), [this, config = std::move(config)] { world_.compare_and_swap(config); });
}

void SimulatedNode::send_from_log(Message message) {
  // The log is read only after the disk work that is already queued.
  on_disk([] {},
          [this, message = std::move(message)]() mutable {
            auto& append = std::get<Append>(message.body);
            if (append.after.position < disk_.base.position) {
              message.body = Snapshot{world_.history.at(disk_.applied - 1).id};
            } else {
              if (append.after.position > disk_.base.position) append.after = disk_.at(append.after.position).id;
              const auto last = std::min(append.committed, append.after.position + 1 + world_.below(40));
              for (auto at = append.after.position + 1; at <= last; ++at) append.entries.push_back(disk_.at(at));
            }
            send(std::move(message));
          });
}

void SimulatedNode::on_disk(std::function<void()> work, std::function<void()> done) {
  disk_queue_.emplace_back(std::move(work), std::move(done));
  if (disk_queue_.size() == 1) work_on_disk();
}

void SimulatedNode::work_on_disk() {
  later(world_.chance(20) ? world_.delay() : Duration(1), [this, stay = replica_generation_] {
    if (stay != replica_generation_) return;
    const auto [work, done] = std::move(disk_queue_.front());
    disk_queue_.pop_front();
    if (!disk_queue_.empty()) work_on_disk();
    work();
    done();
  });
}

void SimulatedNode::store(std::vector<Entry> entries) {
  const auto write = [this, entries = std::move(entries)] {
    const auto first = entries.front().id.position;
    require(first > disk_.applied && first + kMostInFlight > disk_.end() && first <= disk_.end() + 1,
            "Only entries in doubt are replaced.");
    disk_.log.resize(first - 1 - disk_.base.position);
    for (const auto& entry : entries) world_.synced[disk_.log.emplace_back(entry).payload].insert(id_);
    disk_.synced_applied = disk_.applied;
    for (const auto kept = world_.chance(5) ? 2 : 100; disk_.base.position + kept < disk_.applied;
         disk_.log.pop_front()) {
      disk_.base = disk_.log.front().id;
    }
  };
  on_disk(write, [this] { replica_->on_stored(); });
}

void SimulatedNode::install(Snapshot snapshot) {
  const auto write = [this, id = snapshot.through] {
    require(id.position >= disk_.end() || disk_.at(id.position).id != id, "A snapshot takes no confirmed entry away.");
    disk_ = {disk_.replica, id, {}, id.position, id.position, disk_.stamp};
    world_.synced[world_.history.at(id.position - 1).payload].insert(id_);
    ++world_.snapshots;
  };
  on_disk(write, [this] { replica_->on_stored(); });
}

void SimulatedNode::apply(Position through) {
  const auto write = [this, through] {
    while (disk_.applied < through) record_applied(disk_.at(++disk_.applied));
  };
  on_disk(write, [this, through] { replica_->on_applied(through); });
}

}  // namespace sectional::cluster::simulation
