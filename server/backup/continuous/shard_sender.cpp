#include "server/backup/continuous/shard_sender.hpp"

#include <deque>

#include "base/async/job_runner.hpp"
#include "base/crypto/crypto.hpp"

namespace sectional::backups {
namespace {

/// The size of a file's changes before compression.
constexpr std::size_t kFileBytes = 16 << 20;
/// Fetching one more file costs a restore about as much as this many bytes do.
constexpr std::uint64_t kSegmentWeight = 256 << 10;

LogPoint point_of(const cluster::Applied& applied) {
  return {applied.id.position, wall_time(applied.commit_time)};
}

Base base_of(const Source& source, std::string chain) {
  return {source.database->uuid(), std::move(chain), static_cast<std::uint32_t>(source.shard->number),
          source.shard->range};
}

/// Reads a replica's applied entries at one moment.
class LogView {
 public:
  explicit LogView(const Source& source) : source_(source) {}

  const LogPoint& end() const { return end_; }

  /// Calls `use` with each entry from `first` on, until that returns false. An entry without a payload has no outline.
  void read(cluster::Position first,
            const std::function<bool(const cluster::Entry&, std::optional<cluster::PayloadOutline>)>& use) {
    cluster::read_entries(reader_, source_.data->store().id(), first, [&](const cluster::Entry& entry) {
      if (entry.id.position > end_.position) return false;
      const bool partitioned = source_.database->partitioned();
      return use(entry,
                 entry.payload ? std::optional(cluster::outline_payload(*entry.payload, partitioned)) : std::nullopt);
    });
  }

 private:
  const Source& source_;
  ReadSnapshot snapshot_;
  Budget budget_ = [this] {
    auto budget = Budget::unlimited();
    budget.read_at(&snapshot_);
    return budget;
  }();
  Reader reader_{source_.data->store().engine(), budget_};
  const LogPoint end_ = point_of(source_.data->applied(budget_));
};

/// The point up to which the log is what the shard was made from: 0 for a shard that was created empty, and otherwise
/// the last entry that resharding made. Nothing if the log no longer reaches back there.
std::optional<LogPoint> origin_of(const Source& source) {
  LogView log(source);
  if (source.shard->sources.empty()) {
    bool has_first = log.end().position == 0;
    log.read(0, [&](const cluster::Entry& entry, const auto& /*outline*/) {
      has_first = entry.id.position == 1;
      return false;
    });
    return has_first && source.entry->born != WallTime() ? std::optional(LogPoint{}) : std::nullopt;
  }
  std::optional<LogPoint> origin;
  log.read(0, [&](const cluster::Entry& entry, const std::optional<cluster::PayloadOutline>& outline) {
    if (outline && outline->backed_up != entry.id.position) return false;
    if (outline) origin = {entry.id.position, wall_time(outline->commit_time)};
    return true;
  });
  return origin;
}

}  // namespace

bool can_continue(const Source& source, const LogPoint& point) {
  LogView log(source);
  if (log.end().position <= point.position) return log.end() == point;
  bool fits = false;
  log.read(point.position, [&](const cluster::Entry& entry, const std::optional<cluster::PayloadOutline>& outline) {
    const auto position = entry.id.position;
    fits = position == point.position ? !outline || wall_time(outline->commit_time) == point.time
                                      : position == point.position + 1;
    return false;
  });
  return fits;
}

std::pair<Progress, std::optional<Base>> start_chain(const Archive& archive, const Source& source) {
  auto base = base_of(source, random_uuid());
  const auto origin = origin_of(source);
  const Progress progress{base.database, base.chain, base.shard, origin.value_or(LogView(source).end())};
  if (!origin) return {progress, std::nullopt};
  for (const auto number : source.shard->sources) base.sources.push_back(static_cast<std::uint32_t>(number));
  base.kind = base.sources.empty() ? Base::Kind::empty : Base::Kind::resharded;
  base.time = base.sources.empty() ? source.entry->born : WallTime();
  base.position = origin->position;
  archive.write(base.name(), encode(base.sources));
  return {progress, base};
}

void send_log(const Archive& archive, const Source& source, Progress& progress, const std::stop_token& stop) {
  for (const auto end = LogView(source).end().position; progress.reached.position < end;) {
    if (stop.stop_requested()) throw Error::stopping();
    Segment segment{progress.reached, progress.reached};
    std::vector<cluster::Payload> payloads;
    std::vector<Change> changes;
    std::size_t bytes = 0;
    LogView(source).read(segment.after.position + 1, [&](const cluster::Entry& entry, const auto& outline) {
      if (entry.id.position != segment.last.position + 1) return false;
      segment.last.position = entry.id.position;
      if (!outline) return true;
      segment.last.time = std::max(segment.last.time, wall_time(outline->commit_time));
      for (const auto& [hash, payload] : outline->parts)
        changes.push_back({source.database->partitioned() ? hash : 0, entry.id.position, segment.last.time, payload});
      return (bytes += payloads.emplace_back(entry.payload)->size()) < kFileBytes;
    });
    if (segment.last == segment.after)
      throw Error::unavailable("A log of " + source.database->name() + " has dropped entries that the backup lacks.");
    progress.weight +=
        kSegmentWeight + archive.write_changes(segment.name(progress.database, progress.chain), std::move(changes));
    progress.reached = segment.last;
    progress.until = std::max(progress.until, segment.last.time);
  }
}

Base send_snapshot(const Archive& archive, const Source& source, const std::string& chain,
                   const std::stop_token& stop) {
  ReadSnapshot snapshot;
  StopFlag stopping(stop);
  auto budget = Budget::unlimited();
  budget.read_at(&snapshot);
  budget.cancel_on(stopping.is_set);
  const auto point = point_of(source.data->applied(budget));
  auto base = base_of(source, chain);
  base.kind = Base::Kind::snapshot;
  base.position = point.position;
  base.time = std::max(source.database->time().wall(), point.time);

  // It is the snapshot of a replica, since the log after it may finish an upload that has begun.
  const auto mutations = source.data->snapshot(SnapshotKind::replica, budget);
  const bool partitioned = source.database->partitioned();
  for (auto next = mutations->next(); next;) {
    std::deque<std::string> payloads;
    std::vector<Change> changes;
    for (std::size_t bytes = 0; next && bytes < kFileBytes; next = mutations->next()) {
      if (std::holds_alternative<AddOldBody>(*next) || std::holds_alternative<CountPurges>(*next)) continue;
      cluster::add_to_payload(payloads.emplace_back(), *next);
      changes.push_back({.hash = partitioned ? routing_hash_of(*next, true) : 0, .payload = payloads.back()});
      bytes += payloads.back().size();
    }
    // Open iterators would hold the store's replaced files for as long as the destination takes.
    for (auto* pin : budget.pins()) pin->release();
    base.bytes += archive.write_changes(base.part_name(base.parts), std::move(changes));
    ++base.parts;
  }
  archive.write(base.name(), encode(base.sources));
  return base;
}

}  // namespace sectional::backups
