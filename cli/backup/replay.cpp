#include "cli/backup/replay.hpp"

#include <algorithm>
#include <future>

#include "cli/common/progress_bar.hpp"
#include "cluster/replica/payload.hpp"
#include "storage/shard/shard_writer.hpp"

namespace sectional {
namespace {

constexpr std::uint64_t kReplayMemory = 256 << 20;
constexpr std::size_t kReplayStepBytes = 4 << 20;
constexpr std::size_t kSweepsInStep = 1000;

/// A file to read, with the step that it is of.
struct WantedFile {
  const backups::RestoreStep* step;
  std::string name;
  std::uint64_t bytes;
};

/// Whether a mutation is of the partition. A chunk has only a hash, which another partition may share.
bool is_of(const PartitionKey& partition, const Mutation& mutation) {
  return std::visit(
      [&](const auto& which) {
        if constexpr (requires { which.owner; }) {
          return which.owner == partition;
        } else if constexpr (requires { which.id; }) {
          return partition.contains(which.id);
        } else {
          return true;
        }
      },
      mutation);
}

}  // namespace

void read_moment(const backups::Archive& archive, const Moment& moment, const std::string& label,
                 const std::function<void(Mutation)>& use) {
  const auto hash = moment.partition ? std::optional(routing_hash(moment.partition->text())) : std::nullopt;
  const auto steps = moment.history.plan(moment.at, hash ? HashRange{*hash, *hash} : HashRange::all());
  std::vector<WantedFile> files;
  for (const auto& step : steps) {
    const auto& base = *step.base;
    archive.read(base.name());
    for (std::uint64_t part = 0; part < base.parts; ++part)
      files.push_back({&step, base.part_name(part), base.bytes / base.parts});
    for (const auto& [segment, bytes] : segments_for(archive, base, *step.progress, moment.at))
      files.push_back({&step, segment.name(base.database, base.chain), bytes});
  }
  std::uint64_t total = 0;
  for (const auto& file : files) total += file.bytes;

  ProgressBar progress(label, total, ProgressBar::Unit::bytes);
  std::uint64_t done = 0;
  // Segments may overlap each other and the base.
  std::map<const backups::RestoreStep*, std::uint64_t> reached;
  for (const auto& file : files) {
    auto& position = reached.try_emplace(file.step, file.step->base->position).first->second;
    archive.read_changes(file.name, hash, [&](const backups::Change& change) {
      if (change.position != 0 && (change.position <= position || change.time > moment.at)) return;
      auto mutation = std::move(cluster::decode_payload(change.payload).mutations.at(0));
      const auto has_it = [own = routing_hash_of(mutation, moment.partitioned())](HashRange range) {
        return range.contains(own);
      };
      if (std::ranges::any_of(file.step->ranges, has_it) && (!moment.partition || is_of(*moment.partition, mutation)))
        use(std::move(mutation));
    });
    if (const auto segment = backups::Segment::of_name(file.name)) position = segment->last.position;
    progress.set(done += file.bytes);
  }
}

Replay::Replay(const backups::Archive& archive, const Moment& moment, const std::string& label,
               const std::function<bool(const Mutation&)>& diverts)
    : engine_(folder_.path(), kReplayMemory),
      store_(std::make_shared<ShardStore>(engine_, ShardId{1}, moment.partitioned(), 0)) {
  // One step is applied while the next is read.
  std::future<void> applying;
  std::vector<Mutation> step;
  std::size_t bytes = 0;
  try {
    read_moment(archive, moment, label, [&](Mutation mutation) {
      if (diverts && diverts(mutation)) return;
      // A later mutation of the same commit may reuse the attachments, so they are swept only at the end.
      std::visit(
          [](auto& which) {
            if constexpr (requires { which.sweeps_later; }) which.sweeps_later = true;
          },
          mutation);
      // A document's leaves in a snapshot have one sequence, and must be applied together.
      if (bytes >= kReplayStepBytes &&
          (sequence_of(mutation) == 0 || sequence_of(mutation) != sequence_of(step.back()))) {
        if (applying.valid()) applying.get();
        applying = std::async(std::launch::async, &Replay::apply, this, std::exchange(step, {}));
        bytes = 0;
      }
      bytes += bytes_of(step.emplace_back(std::move(mutation)));
    });
    if (applying.valid()) applying.get();
    apply(std::move(step));

    auto budget = Budget::unlimited();
    Reader reader(engine_, budget);
    for (std::string from;;) {
      const auto ids = BlobStore(reader, store_->id()).marked_for_sweep(from, kSweepsInStep);
      if (ids.empty()) break;
      std::vector<Mutation> sweeps;
      for (const auto& id : ids) sweeps.emplace_back(SweepDocument{id});
      apply(std::move(sweeps));
      from = key_after(ids.back());
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::insufficient_storage) throw;
    throw Error::bad_request(folder_.path().parent_path().string() +
                             " has no room for the database. Set TMPDIR to a folder that has.");
  }
}

void Replay::apply(std::vector<Mutation> mutations) {
  Batch batch(engine_);
  ShardWriter writer(*store_, batch);
  for (auto& mutation : mutations) writer.apply(std::move(mutation));
  writer.finish();
  batch.commit(Durability::logged);
}

Counters Replay::counters() const {
  auto budget = Budget::unlimited();
  return ShardReader(*store_, budget).counters(Scope());
}

}  // namespace sectional
