#include "server/cluster/controller.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "cluster/directory/folder_stamp.hpp"
#include "cluster/directory/lease.hpp"
#include "cluster/directory/planner.hpp"
#include "config/settings.hpp"
#include "server/peers/messenger.hpp"
#include "server/reshard/new_shards.hpp"

namespace sectional::cluster {
namespace {

using namespace std::chrono_literals;

constexpr auto kRoundInterval = 1s;
constexpr auto kFailureDelay = 100ms;
constexpr auto kLongestDesignRead = 30s;

bool mentions(const DatabaseEntry& entry, NodeId node) {
  const auto has = [&](const ShardEntry& shard) {
    return shard.config.replica_on(node) != nullptr || std::ranges::count(shard.target.nodes, node) > 0;
  };
  return std::ranges::any_of(entry.shards, has) || std::ranges::any_of(entry.new_shards, has);
}

}  // namespace

void Controller::start(std::function<void()> chores) {
  chores_ = std::move(chores);
  thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
}

bool Controller::is_leader() const {
  const auto leader = context_.directory.roster()->leader;
  return leader && leader->node == context_.self && context_.lease.holds(leader->session);
}

Controller::Databases Controller::due_databases(std::set<std::string> names, bool is_round, bool wants_all) {
  const std::lock_guard lock(mutex_);
  if (is_round) names.merge(std::exchange(unfinished_, {}));
  auto databases = wants_all ? catalog_.list() : Databases();
  for (const auto& name : names) {
    if (auto database = wants_all ? nullptr : catalog_.find(name)) databases.push_back(std::move(database));
  }
  for (const auto& database : databases) {
    const auto routes = database->shared()->routes();
    if (routes->entry.design_writer || routes->entry.resharder || database->design_catalog().needs_check()) {
      unfinished_.insert(database->name());
    }
  }
  return databases;
}

void Controller::finish_round(const Databases& databases) {
  for (const auto& database : databases) {
    database->design_catalog().free_stray_lock();
    end_stray_resharding(*database);
  }
  if (context_.is_standalone) return;
  report_room();
  if (!is_leader()) return;
  raise_version();
  forget_drained_nodes();
  for (const auto& database : databases) {
    // Format 1 kept the security object in the entry, which etcd then stored again at each change.
    if (!database->shared()->routes()->entry.record.security.empty()) catalog_.move_security(*database);
  }
}

void Controller::work(const std::stop_token& stop) {
  std::string last_error;
  const auto& time = context_.time;
  for (Clock::time_point next_round; !stop.stop_requested();) {
    const auto [woken, proposals] = context_.controller.take(stop, next_round);
    const bool is_round = time.now() >= next_round;
    try {
      if (is_round) {
        next_round = time.now() + kRoundInterval;
        chores_();
      }
      note_dead_nodes();
      if (context_.lease.is_valid()) {
        const PlanInputs inputs{is_leader() ? context_.directory.roster() : nullptr, overdue_,
                                context_.settings.max_moves()};
        const auto databases = due_databases(woken, is_round, is_round && inputs != planned_);
        for (const auto& database : databases) read_designs(database);
        change_entries(databases, proposals);
        if (!is_round) continue;
        finish_round(databases);
        planned_ = inputs;
        continue;
      }
    } catch (const std::exception& error) {
      if (std::exchange(last_error, error.what()) != error.what()) spdlog::warn("{}", error.what());
    }
    // After a failure, or without a lease, the next round comes soon and covers every database.
    planned_.reset();
    next_round = std::min(next_round, time.now() + kFailureDelay);
  }
}

void Controller::note_dead_nodes() {
  const auto roster = context_.directory.roster();
  const auto now = context_.time.now();
  const std::chrono::milliseconds timeout(context_.settings.rebuild_after_ms());
  std::map<NodeId, Clock::time_point> dead;
  overdue_.clear();
  for (const auto& [id, node] : roster->nodes) {
    if (roster->members.contains(id)) continue;
    dead[id] = dead_since_.try_emplace(id, now).first->second;
    if (now >= dead[id] + timeout) overdue_.insert(id);
  }
  dead_since_ = std::move(dead);
}

void Controller::change_entries(const Databases& databases, const ControllerInbox::Proposals& proposals) {
  // With one replica left in sync, only the stamp can reveal that an earlier copy of this folder is old.
  const auto leaves_one_in_sync = [](const auto& proposal) { return proposal.second.in_sync_count() == 1; };
  if (std::ranges::any_of(proposals,
                          [&](const auto& of) { return std::ranges::any_of(of.second, leaves_one_in_sync); })) {
    context_.stamp.advance();
  }
  const bool leads = is_leader();
  const ChangeEntry change = [&](DatabaseEntry& entry) {
    bool has_changed = context_.loans.cover(entry);
    if (const auto proposed = proposals.find(entry.record.name); proposed != proposals.end()) {
      for (const auto& [shard, config] : proposed->second) {
        has_changed = (shard.first == entry.record.uuid && accept(entry, shard.second, config)) || has_changed;
      }
    }
    const auto database = catalog_.find(entry.record.name);
    if (database && database->shared()->sequencer.is_running_out()) {
      entry.ticks.ceiling += TickWindow::kSize;
      has_changed = true;
    }
    if (!leads) return has_changed;
    const bool was_paused = entry.is_paused;
    has_changed =
        advance(entry, {*context_.directory.roster(), overdue_, context_.settings.max_moves()}) || has_changed;
    // The resharder may have switched the shards before it was lost.
    if (was_paused && !entry.is_paused) context_.messenger.barrier();
    return has_changed;
  };
  std::vector<std::string> names;
  for (const auto& database : databases) {
    const auto& shared = *database->shared();
    if (leads || proposals.contains(shared.name) || shared.sequencer.is_running_out()) {
      names.push_back(shared.name);
    }
  }
  cluster::change_entries(context_.directory, names, change);
}

void Controller::report_room() const {
  const auto enrolments = context_.directory.find(key::kEnrolments).revision;
  auto node = context_.directory.roster()->nodes.at(context_.self);
  const bool is_full = !context_.engine.accepts_documents();
  if (std::exchange(node.is_full, is_full) == is_full) return;
  context_.directory.try_commit(
      {{key::of(key::kNodes, node.id), encode_record(node)}, {key::kEnrolments, "", enrolments}});
}

void Controller::raise_version() const {
  // The commit fails if a node has enrolled meanwhile, since that may be an older one.
  const auto enrolments = context_.directory.find(key::kEnrolments).revision;
  const auto roster = context_.directory.roster();
  const auto common = roster->common_version();
  if (common <= roster->version || roster->members.empty()) return;
  context_.directory.try_commit(
      {{key::kVersion, std::to_string(static_cast<std::uint32_t>(common))}, {key::kEnrolments, "", enrolments}});
}

void Controller::forget_drained_nodes() {
  const auto changed = context_.directory.find(key::kChanged).revision;
  if (changed != context_.directory.revision()) return;
  for (const auto roster = context_.directory.roster(); const auto& [id, node] : roster->nodes) {
    if (!node.is_draining || !overdue_.contains(id) || roster->members.contains(id)) continue;
    const auto holds_some = [&](const auto& database) {
      return mentions(database->shared()->routes()->entry, node.id);
    };
    if (std::ranges::any_of(catalog_.list(), holds_some)) continue;
    const auto enrolments = context_.directory.find(key::kEnrolments).revision;
    if (context_.directory.find(key::kChanged).revision != changed) return;
    context_.directory.try_commit(
        {{key::of(key::kNodes, id)}, {key::of(key::kStamps, id)}, {key::kEnrolments, "", enrolments}});
    return;
  }
}

void Controller::read_designs(const std::shared_ptr<Database>& database) {
  if (!database->design_catalog().needs_check()) return;
  const std::lock_guard lock(mutex_);
  if (!reading_.insert(database->uuid()).second) return;
  const auto read = [this, database] {
    bool has_read = true;
    try {
      auto budget = Budget::until(context_.time.now() + kLongestDesignRead);
      database->design_catalog().check(budget);
    } catch (const std::exception& error) {
      spdlog::debug("cannot read the design documents of {} yet: {}", database->name(), error.what());
      has_read = false;
    }
    const std::lock_guard again(mutex_);
    reading_.erase(database->uuid());
    if (!has_read) unfinished_.insert(database->name());
    if (has_read && database->design_catalog().needs_check()) context_.controller.wake(database->name());
  };
  if (!pool_.try_post(read)) reading_.erase(database->uuid());
}

}  // namespace sectional::cluster
