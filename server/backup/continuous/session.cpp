#include "server/backup/continuous/session.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <thread>

#include "base/crypto/crypto.hpp"
#include "base/timestamp.hpp"
#include "cluster/directory/directory.hpp"
#include "config/settings.hpp"
#include "server/backup/archive/retention.hpp"
#include "server/replica/hosted_replica.hpp"

namespace sectional::backups {
namespace {

/// How many shards are sent at a time. A request to S3 mostly waits.
constexpr std::size_t kSenders = 4;
/// A chain gets a new base once its log costs a restore more than the base does, and at least this much.
constexpr std::uint64_t kLeastWeightForBase = 256 << 20;
constexpr std::chrono::minutes kLongestTidyingInterval{10};

/// Calls `work` with each number below `count`, on several threads. It must not throw.
void in_parallel(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  const auto run = [&] {
    for (auto number = next++; number < count; number = next++) work(number);
  };
  std::vector<std::jthread> helpers;
  while (helpers.size() + 1 < std::min(count, kSenders)) helpers.emplace_back(run);
  run();
}

}  // namespace

struct Session::BaseUpload {
  /// One of the two is set before `is_done`.
  std::optional<Base> base;
  std::optional<Error> failure;
  std::atomic<bool> is_done = false;
};

struct Session::Task {
  Source source;
  /// Null for a retired replica.
  std::shared_ptr<cluster::HostedReplica> replica;
  /// Set if it has all the shard's writes that were acknowledged before this time. Otherwise it only adds what it
  /// has to the shard's chain.
  std::optional<WallTime> complete_until;
  bool is_last_primary = false;
  Stream* stream = nullptr;
  bool is_sent = false;
  std::optional<Error> failure;
};

Session::Session(const Environment& environment, const Archive& archive, InventoryReader& inventories,
                 std::function<void()> on_base)
    : environment_(environment),
      archive_(archive),
      inventories_(inventories),
      on_base_(std::move(on_base)),
      heartbeat_name_(names::kNodes + '/' + context_.store.node_uuid()),
      writer_(random_uuid()) {}

Session::~Session() {
  environment_.runner.end_all(uploads_);
}

const Inventory& Session::inventory() {
  const std::lock_guard lock(inventory_mutex_);
  return inventory_ ? *inventory_ : inventory_.emplace(inventories_.read());
}

bool Session::may_write() {
  archive_.require_same_marker();
  Heartbeat stored;
  try {
    if (const auto text = archive_.find(heartbeat_name_)) stored = decode<Heartbeat>(*text);
  } catch (const Error& error) {
    if (error.cause() != ErrorCause::data_corruption) throw;
    spdlog::error("{} It is written anew.", error.what());
  }
  const bool is_foreign = !stored.writer.empty() && stored.writer != writer_;
  if (heartbeat_ && !is_foreign) return true;
  const auto& notes = environment_.notes;
  if (const auto kinship = notes.kinship(archive_.id(), stored.writer);
      is_foreign && kinship != Notes::Kinship::predecessor) {
    const bool may_run = context_.time.wall() < stored.expires;
    if (!other_expires_) other_expires_ = stored.expires;
    const bool is_renewed = other_expires_ != stored.expires;
    // A member of a cluster may come back on an old folder, which the others bring up to date.
    if (context_.is_standalone ? is_renewed || kinship == Notes::Kinship::none : is_renewed && may_run) {
      if (kinship != Notes::Kinship::none) notes.set_writers(archive_.id(), "", "");
      throw Error::unavailable(
          "It is written by a server that runs on a copy of this one's data folder, or was. Set another destination.");
    }
    if (may_run) return false;
  }
  notes.set_writers(archive_.id(), stored.writer, writer_);
  other_expires_.reset();
  heartbeat_ = std::move(stored);
  streams_.clear();
  return true;
}

std::vector<Session::Task> Session::gather(const std::vector<RetiredReplica>& retired) {
  std::vector<Task> tasks;
  for (const auto& one : retired) {
    // An old shard is not known to be complete until the swap, but the new ones take over from its last entry.
    const bool was_deleted = one.is_last_primary && one.is_deleted;
    tasks.push_back({{one.database, one.entry, one.entry->find(cluster::ShardNumber{one.number}), one.data},
                     nullptr,
                     was_deleted ? std::optional(one.time) : std::nullopt,
                     one.is_last_primary});
  }
  const auto earlier_epochs = std::exchange(epochs_, {});
  for (const auto& database : environment_.catalog.list()) {
    const auto routes = database->shared()->routes();
    for (const auto& shard : routes->entry.shards) {
      const auto replica = routes->replicas.find(shard.number);
      if (replica == routes->replicas.end()) continue;
      const auto now = context_.time.wall();
      const bool serves = replica->second->serves();
      const auto data = replica->second->data();
      const auto id = data->store().id();
      epochs_[id] = shard.config.epoch;
      // A new primary may have been built from a snapshot, and lack entries that only the other replicas have.
      const bool has_new_primary = earlier_epochs.contains(id) && earlier_epochs.at(id) != shard.config.epoch;
      if (!serves && !has_new_primary && !streams_.contains(id)) continue;
      tasks.push_back({{database, {routes, &routes->entry}, &shard, data},
                       replica->second,
                       serves ? std::optional(now) : std::nullopt});
    }
  }
  for (auto& task : tasks) task.stream = &streams_[task.source.data->store().id()];
  return tasks;
}

bool Session::resume(Task& task) {
  auto& stream = *task.stream;
  const auto& source = task.source;
  if (stream.progress && can_continue(source, stream.progress->reached)) return true;

  const Chain* newest = nullptr;
  if (const auto history = inventory().databases.find(source.database->uuid());
      history != inventory().databases.end()) {
    for (const auto& [id, chain] : history->second.chains) {
      if (!chain.progress || chain.progress->shard != static_cast<std::uint32_t>(source.shard->number)) continue;
      if (newest == nullptr || chain.progress->until > newest->progress->until) newest = &chain;
    }
  }
  if (newest != nullptr && !newest->progress->has_ended && can_continue(source, newest->progress->reached)) {
    stream = {newest->progress, newest->bases.empty() ? std::nullopt : std::optional(newest->bases.back())};
    return true;
  }
  if (!task.complete_until && !task.is_last_primary) return false;
  if (newest != nullptr && !context_.is_standalone) {
    const auto wait = 2 * std::chrono::seconds(context_.settings.backup_interval_s());
    if (!stream.waits_until) stream.waits_until = context_.time.now() + wait;
    if (context_.time.now() < *stream.waits_until) return false;
  }
  auto [progress, base] = start_chain(archive_, source);
  if (newest != nullptr && !base) {
    spdlog::warn("the backup of {} {} has a gap after {}, and goes on from a new snapshot", source.database->name(),
                 source.shard->range.text(), timestamp_text(newest->progress->until));
  }
  stream = {std::move(progress), std::move(base)};
  return true;
}

void Session::send(Task& task, const std::stop_token& stop) {
  try {
    if (!resume(task)) return;
    auto& progress = task.stream->progress.value();
    progress.has_base = task.stream->base.has_value();
    send_log(archive_, task.source, progress, stop);
    progress.until = std::max({progress.until, progress.reached.time, task.complete_until.value_or(WallTime())});
    if (task.is_last_primary) {
      auto end = progress;
      end.has_ended = true;
      archive_.write(names::of_end(end), encode(end));
      if (task.complete_until && task.source.shard->range.first == 0)
        archive_.write(names::of_record(end.database, names::kDeleted, *task.complete_until), "");
    }
    task.is_sent = true;
  } catch (const std::exception& thrown) {
    task.failure = as_error(thrown);
  }
}

void Session::renew_base(const Task& task, std::chrono::milliseconds retention) {
  auto& stream = *task.stream;
  auto& progress = stream.progress.value();
  if (stream.upload && !stream.upload->is_done) return;
  if (const auto upload = std::exchange(stream.upload, nullptr)) {
    if (upload->failure) throw *upload->failure;
    stream.base = upload->base;
    progress.weight = 0;
  }
  // A resharded base is of no use if a crash has kept the old shards' last entries from being sent.
  if (const auto& base = stream.base; base && base->kind != Base::Kind::resharded) {
    // Old files can go only once a base is newer than all that they hold.
    const bool is_old = progress.reached.position > base->position && context_.time.wall() > base->time + retention / 2;
    if (!is_old && progress.weight < std::max(base->bytes, kLeastWeightForBase)) return;
  }
  stream.upload = std::make_shared<BaseUpload>();
  environment_.runner.add(uploads_, [this, source = task.source, chain = progress.chain,
                                     upload = stream.upload](const std::stop_token& stop) {
    try {
      upload->base = send_snapshot(archive_, source, chain, stop);
    } catch (const std::exception& thrown) {
      upload->failure = as_error(thrown);
    }
    upload->is_done = true;
    if (upload->base) on_base_();
    return std::nullopt;
  });
}

void Session::run_round(std::vector<RetiredReplica>& retired, std::optional<WallTime> next,
                        std::chrono::milliseconds retention, const std::stop_token& stop) {
  inventory_.reset();
  auto& heartbeat = heartbeat_.value();
  const auto leader = context_.directory.roster()->leader;
  describer_.save_settings(environment_.config, leader && leader->node == context_.self, context_.time.wall());
  auto tasks = gather(retired);

  // A database is described by the node that leads its first shard, before any of its chains makes it restorable.
  std::map<std::string, WallTime> described;
  for (const auto& task : tasks) {
    const auto& [database, entry, shard, data] = task.source;
    if (shard->range.first == 0 && task.complete_until)
      described[database->uuid()] = describer_.describe(*database, *entry);
  }
  describer_.keep_only(described);

  in_parallel(tasks.size(), [&](std::size_t number) { send(tasks[number], stop); });
  std::optional<Error> failure;
  for (const auto& task : tasks) {
    if (task.failure) failure = task.failure;
    if (!task.stream->progress) continue;
    const auto& progress = *task.stream->progress;
    heartbeat.chains[progress.chain] = progress;
    if (task.is_last_primary && task.is_sent) heartbeat.chains.erase(progress.chain);
  }
  if (context_.time.now() >= next_tidying_ && heartbeat.chains.size() > tasks.size()) {
    const auto cutoff = context_.time.wall() - retention;
    std::erase_if(heartbeat.chains, [&](const auto& chain) { return is_obsolete(chain.second, inventory(), cutoff); });
    next_tidying_ = context_.time.now() + std::min<std::chrono::milliseconds>(retention, kLongestTidyingInterval);
  }
  heartbeat.writer = writer_;
  heartbeat.expires = std::max(next.value_or(WallTime()), context_.time.wall());
  heartbeat.described = std::move(described);
  archive_.write(heartbeat_name_, encode(heartbeat));
  describer_.remove_archived(context_.directory);

  std::map<ShardId, Stream> going_on;
  std::set<ShardId> unsent;
  for (const auto& task : tasks) {
    const auto id = task.source.data->store().id();
    const bool leads = task.replica && task.complete_until;
    try {
      if (task.is_sent && task.replica) task.replica->note_backed_up(task.stream->progress->reached.position);
      if (task.is_sent && leads && next) renew_base(task, retention);
    } catch (const Error& error) {
      failure = error;
    }
    const bool is_pending = task.failure || (task.is_last_primary && !task.is_sent);
    if (is_pending) unsent.insert(id);
    if (leads || is_pending) going_on.insert(streams_.extract(id));
  }
  streams_ = std::move(going_on);
  std::erase_if(retired, [&](const RetiredReplica& one) { return !unsent.contains(one.data->store().id()); });
  if (failure) throw *failure;
}

}  // namespace sectional::backups
