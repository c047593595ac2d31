#include "server/backup/continuous/backups.hpp"

#include <spdlog/spdlog.h>

#include "cluster/directory/directory.hpp"
#include "config/settings.hpp"
#include "server/backup/archive/retention.hpp"
#include "server/catalog/superseded.hpp"

namespace sectional::backups {
namespace {

using namespace std::chrono_literals;

constexpr auto kBackupTick = 200ms;
/// A changed directory may mean a new description or a new primary, and brings the next round forward to this.
constexpr auto kRestAfterChange = 1s;
/// How much later than planned a round may end before that counts as a fault.
constexpr auto kRoundAllowance = 3s;
constexpr auto kLongestLastRound = 3s;
constexpr auto kLongestSurveyWait = 2s;
/// How long the data of a shard that is gone is kept for a destination that is away.
constexpr auto kLongestRetirement = 1h;
constexpr std::chrono::milliseconds kLongestTidyingRest = 1h;
/// A new primary waits two rounds for the old one, and then needs one of its own.
constexpr int kLaggingRounds = 4;
constexpr int kTidyingsInRetention = 20;
/// Followed by a node's id. The value says why that node's backup is behind.
const std::string kErrorKeys = cluster::key::kJobs + "backup/error/";

std::chrono::milliseconds retention_of(const Settings& settings) {
  return parse_retention(settings.backup_retention_days());
}

}  // namespace

struct Backups::Options {
  DestinationOptions destination;
  std::string key_file;

  static Options of(const Settings& settings) {
    return {{settings.backup_destination(), settings.backup_s3_endpoint(), settings.backup_s3_region(),
             settings.backup_s3_access_key(), settings.backup_s3_secret_key()},
            settings.backup_key_file()};
  }
  bool operator==(const Options&) const = default;
};

struct Backups::Connection {
  Connection(Options given, std::shared_ptr<Destination> destination, std::optional<std::string> key)
      : options(std::move(given)), archive(std::move(destination), std::move(key)) {}

  const Options options;
  const Archive archive;
  InventoryReader inventories{archive};
  /// Only the job of the rounds uses it.
  std::optional<Session> session;

  // `Backups::mutex_` guards the rest.
  std::shared_ptr<const Inventory> inventory;
  /// Why the last survey, or the last tidying, failed.
  std::string survey_error;
  /// How many surveys have begun and ended. At most one waits to begin.
  std::uint64_t surveys_begun = 0;
  std::uint64_t surveys_ended = 0;
  bool has_waiting_survey = false;
  bool wants_tidying = false;
};

Backups::Backups(const Environment& environment, std::function<std::string()> server)
    : environment_(environment), server_(std::move(server)), last_success_(context_.time.now()) {
  environment_.runner.add(rounds_, [this](const std::stop_token& stop) {
    run(stop);
    return std::nullopt;
  });
  environment_.runner.add(reports_, [this](const std::stop_token& stop) {
    report(stop);
    return std::nullopt;
  });
}

void Backups::stop() {
  const std::jthread limit([this](const std::stop_token& has_stopped) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, has_stopped, kLongestLastRound, [this] { return has_ended_; });
    abort_.request_stop();
  });
  environment_.runner.end_all(reports_);
  environment_.runner.end_all(rounds_);
  abort_.request_stop();
  environment_.runner.end_all(surveys_);
  if (connection_) connection_->session.reset();
  retired_.clear();
  environment_.catalog.take_retired();
}

void Backups::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    if (await_round(stop)) run_round(false);
  }
  if (connection_) run_round(true);
  const std::lock_guard lock(mutex_);
  has_ended_ = true;
  changed_.notify_all();
}

bool Backups::await_round(const std::stop_token& stop) {
  const auto now = context_.time.now();
  for (auto& replica : environment_.catalog.take_retired()) {
    // The end of its log would not survive a restart.
    if (retired_.emplace_back(std::move(replica)).is_last_primary) next_round_ = now;
  }
  const bool is_off = context_.settings.backup_destination().empty();
  std::erase_if(retired_, [&](const RetiredReplica& one) {
    return is_off || context_.time.wall() > one.time + kLongestRetirement || context_.engine.spare_bytes() == 0;
  });
  if (const auto count = context_.directory.change_count(); std::exchange(directory_changes_, count) != count)
    next_round_ = std::min<Deadline>(next_round_, now + kRestAfterChange);

  std::unique_lock lock(mutex_);
  if (is_off) last_success_ = now;
  const bool has_new_options = connection_ && connection_->options != Options::of(context_.settings);
  if (has_new_options || (is_off && was_on_)) return true;
  if (!is_off && context_.lease.is_valid() && (std::exchange(is_round_wanted_, false) || now >= next_round_))
    return true;
  changed_.wait_for(
      lock, stop,
      is_off || now >= next_round_ ? kBackupTick : std::min<Clock::duration>(kBackupTick, next_round_ - now),
      [] { return false; });
  return false;
}

std::shared_ptr<Backups::Connection> Backups::connect(const Options& options) const {
  auto key = Archive::read_key(options.key_file);
  const std::shared_ptr destination = open_destination(options.destination, abort_.get_token());
  if (!Archive::is_claimed(*destination)) {
    if (environment_.notes.location() == options.destination.location) throw Archive::gone();
    // If each node claimed for itself, nodes that see different folders would each have a part of the backup.
    if (const auto leader = context_.directory.roster()->leader; !leader || leader->node != context_.self)
      throw Error::unavailable("It has no backup yet. All nodes must see the same folder.");
    Archive::claim(*destination, server_(), key);
  }
  auto connection = std::make_shared<Connection>(options, destination, std::move(key));
  if (connection->archive.server() != server_())
    throw Error::unavailable("It holds the backup of another server. Each needs a folder or a prefix of its own.");
  environment_.notes.set_location(options.destination.location);
  return connection;
}

void Backups::run_round(bool is_last) {
  const auto began = context_.time.now();
  const auto options = Options::of(context_.settings);
  const std::chrono::seconds interval(context_.settings.backup_interval_s());
  next_round_ = began + std::min<Clock::duration>(interval, kRestAfterChange);
  if (connection_ && connection_->options != options) {
    connection_->session.reset();
    const std::lock_guard lock(mutex_);
    earlier_bytes_ += std::exchange(connection_, nullptr)->archive.bytes_written();
  }
  try {
    if (options.destination.location.empty()) {
      if (std::exchange(was_on_, false)) {
        environment_.notes.set_location("");
        remove_superseded(context_.directory, removals_of(list_superseded(context_.directory)));
      }
      return set_error("");
    }
    was_on_ = true;
    if (!connection_) {
      auto connection = connect(options);
      connection->session.emplace(environment_, connection->archive, connection->inventories, [this] {
        const std::lock_guard lock(mutex_);
        is_round_wanted_ = true;
      });
      const std::lock_guard lock(mutex_);
      connection_ = std::move(connection);
    }
    if (!connection_->session->may_write()) return;
    const auto retention = retention_of(context_.settings);
    const auto next = is_last ? std::nullopt : std::optional(context_.time.wall() + interval + kRoundAllowance);
    connection_->session->run_round(retired_, next, retention, abort_.get_token());
    // A write is safe only once the round after it has ended, so the next begins that much sooner.
    const auto ended = context_.time.now();
    next_round_ = began + Clock::duration(interval) * 9 / 10 -
                  std::min<Clock::duration>(ended - began, Clock::duration(interval) * 4 / 10);
    set_error("");
    const std::lock_guard lock(mutex_);
    last_success_ = began;
    const auto rest = std::min(retention / kTidyingsInRetention, kLongestTidyingRest);
    if (is_last || (last_tidying_ && ended < *last_tidying_ + rest)) return;
    last_tidying_ = ended;
    if (const auto leader = context_.directory.roster()->leader; !leader || leader->node != context_.self) return;
    connection_->wants_tidying = true;
    add_survey(connection_);
  } catch (const std::exception& thrown) {
    if (!is_last) set_error(thrown.what());
  }
}

void Backups::set_error(std::string error) {
  const std::lock_guard lock(mutex_);
  error_ = std::move(error);
  changed_.notify_all();
}

std::string Backups::own_error() const {
  if (context_.settings.backup_destination().empty()) return "";
  if (!error_.empty()) return error_;
  const auto most = std::chrono::seconds(context_.settings.backup_interval_s()) + kRoundAllowance;
  if (context_.time.now() - last_success_ <= most) return "";
  return "The destination is slow: the backup is more than " + std::to_string(most / 1s) + " seconds behind.";
}

void Backups::report(const std::stop_token& stop) {
  std::string logged;
  std::optional<std::string> published;
  while (!stop.stop_requested()) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, stop, kRestAfterChange, [&] { return own_error() != logged; });
    const auto error = own_error();
    lock.unlock();
    if (const auto destination = context_.settings.backup_destination();
        std::exchange(logged, error) != error && !destination.empty())
      error.empty() ? spdlog::info("the backup goes on")
                    : spdlog::error("cannot back up to {}: {}", destination, error);
    if (context_.is_standalone || published == error || !context_.lease.is_valid()) continue;
    try {
      const auto key = cluster::key::of(kErrorKeys, context_.self);
      if (context_.directory.find(key).value != error)
        context_.directory.try_commit({{key, error.empty() ? std::nullopt : std::optional(error)}});
      published = error;
    } catch (const Error& failure) {
      spdlog::debug("cannot tell the other nodes of the backup's state: {}", failure.what());
    }
  }
}

// `mutex_` is held.
void Backups::add_survey(const std::shared_ptr<Connection>& connection) {
  if (abort_.stop_requested() || std::exchange(connection->has_waiting_survey, true)) return;
  environment_.runner.add(surveys_, [this, connection](const std::stop_token& /*stop*/) {
    std::unique_lock lock(mutex_);
    connection->has_waiting_survey = false;
    ++connection->surveys_begun;
    const bool tidies = std::exchange(connection->wants_tidying, false);
    lock.unlock();
    std::shared_ptr<const Inventory> inventory;
    std::string error;
    try {
      inventory = std::make_shared<const Inventory>(connection->inventories.read());
      if (!inventory->faults.empty()) error = inventory->faults.begin()->second.reason();
      if (tidies) tidy(*connection, *inventory);
      if (tidies) inventory = std::make_shared<const Inventory>(connection->inventories.read());
    } catch (const std::exception& thrown) {
      error = thrown.what();
      if (tidies && !abort_.stop_requested()) spdlog::warn("cannot remove the backup's old files yet: {}", error);
    }
    lock.lock();
    if (inventory) connection->inventory = std::move(inventory);
    connection->survey_error = std::move(error);
    ++connection->surveys_ended;
    changed_.notify_all();
    return std::nullopt;
  });
}

void Backups::tidy(Connection& connection, const Inventory& inventory) const {
  std::vector<std::string> unlisted;
  std::set<std::string> live;
  const auto find_unlisted = [&] {
    live.clear();
    for (const auto& database : environment_.catalog.list()) live.insert(database->uuid());
    unlisted.clear();
    for (const auto& [uuid, history] : inventory.databases) {
      if (!history.deleted_at && !history.described_at.empty() && !live.contains(uuid)) unlisted.push_back(uuid);
    }
  };
  // A node may have crashed before it told the archive of a deletion. A commit first brings this node up to date.
  if (find_unlisted(); !unlisted.empty()) {
    context_.directory.try_commit({});
    find_unlisted();
  }
  const auto now = context_.time.wall();
  for (const auto& uuid : unlisted) connection.archive.write(names::of_record(uuid, names::kDeleted, now), "");
  // Nor will it describe that database's last changes.
  auto abandoned = list_superseded(context_.directory);
  std::erase_if(abandoned, [&](const Superseded& one) {
    return live.contains(one.database) || now < one.record.until + kLongestRetirement;
  });
  remove_superseded(context_.directory, removals_of(abandoned));
  remove_old_files(connection.archive, inventory, now - retention_of(context_.settings), now);
}

std::string Backups::describe_laggard(const Inventory& inventory) const {
  const auto due = context_.time.wall() - kLaggingRounds * std::chrono::seconds(context_.settings.backup_interval_s()) -
                   kRoundAllowance;
  for (const auto& database : environment_.catalog.list()) {
    const auto history = inventory.databases.find(database->uuid());
    const auto windows = history == inventory.databases.end() ? std::vector<Window>() : history->second.windows();
    if ((windows.empty() ? database->shared()->routes()->entry.born : windows.back().to) < due) {
      return "The backup of \"" + database->name() +
             "\" is behind. Its snapshots are still being sent, or one of its shards has no primary.";
    }
  }
  return "";
}

Backups::Status Backups::status() {
  Status status{context_.settings.backup_destination()};
  if (status.destination.empty()) return status;
  std::unique_lock lock(mutex_);
  std::string survey_error;
  if (const auto connection = connection_; connection && connection->options == Options::of(context_.settings)) {
    add_survey(connection);
    changed_.wait_for(lock, kLongestSurveyWait,
                      [&, begun = connection->surveys_begun] { return connection->surveys_ended > begun; });
    status.inventory = connection->inventory;
    survey_error = connection->survey_error;
  }
  status.error = own_error();
  lock.unlock();
  for (const auto roster = context_.directory.roster(); const auto& [node, member] : roster->members) {
    const auto error = context_.directory.find(cluster::key::of(kErrorKeys, node)).value;
    if (status.error.empty() && node != context_.self && !error.empty())
      status.error = "On " + roster->name_of(node) + ": " + error;
  }
  if (status.error.empty()) status.error = survey_error;
  if (status.error.empty() && status.inventory) status.error = describe_laggard(*status.inventory);
  return status;
}

Backups::Figures Backups::figures() const {
  const std::lock_guard lock(mutex_);
  const bool is_on = !context_.settings.backup_destination().empty();
  return {is_on, !own_error().empty(), context_.time.now() - last_success_,
          earlier_bytes_ + (connection_ ? connection_->archive.bytes_written() : 0)};
}

}  // namespace sectional::backups
