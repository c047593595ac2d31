#include "cluster/replica/replica_log.hpp"

#include <utility>

namespace sectional::cluster {

ReplicaLog::ReplicaLog(ReplicaHost& host, EntryId applied, std::vector<Entry> unapplied)
    : host_(host), committed_(applied), in_doubt_(std::move(unapplied)), applied_(applied.position), stored_(end()) {
  commit_implied();
}

LogTail ReplicaLog::tail() const {
  LogTail tail{committed_};
  for (const auto& entry : in_doubt_) tail.in_doubt.push_back(entry.id);
  return tail;
}

EntryId ReplicaLog::id_at(Position position) const {
  return position == committed() ? committed_ : in_doubt_.at(position - committed() - 1).id;
}

std::vector<Entry> ReplicaLog::entries_after(Position position) const {
  return {in_doubt_.end() - static_cast<std::ptrdiff_t>(end() - position), in_doubt_.end()};
}

void ReplicaLog::store(std::vector<Entry> entries) {
  const auto kept = entries.front().id.position - 1;
  in_doubt_.resize(kept - committed());
  in_doubt_.insert(in_doubt_.end(), entries.begin(), entries.end());
  stored_ = std::min(stored_, kept);
  ++stores_;
  host_.store(std::move(entries));
  commit_implied();
}

void ReplicaLog::install(Snapshot snapshot) {
  stored_ = committed();
  committed_ = snapshot.through;
  in_doubt_.clear();
  ++stores_;
  is_installing_ = true;
  host_.install(snapshot);
  host_.apply(committed());
}

void ReplicaLog::commit(Position through) {
  if (through <= committed()) return;
  const auto id = id_at(through);
  in_doubt_ = entries_after(through);
  committed_ = id;
  host_.apply(through);
}

void ReplicaLog::on_stored() {
  if (--stores_ > 0) return;
  stored_ = end();
  is_installing_ = false;
}

void ReplicaLog::on_applied(Position through) {
  applied_ = std::max(applied_, through);
}

void ReplicaLog::on_written(EntryId id) {
  committed_ = id;
  applied_ = stored_ = id.position;
}

}  // namespace sectional::cluster
