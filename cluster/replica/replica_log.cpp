#include "cluster/replica/replica_log.hpp"

#include <algorithm>

namespace sectional::cluster {

ReplicaLog::ReplicaLog(ReplicaHost& host, Entry last, Position applied)
    : host_(host), last_(std::move(last)), committed_(applied), applied_(applied) {
  if (end() > 0) commit(end() - 1);
}

void ReplicaLog::store(std::vector<Entry> entries) {
  last_ = entries.back();
  is_storing_ = true;
  host_.store(std::move(entries));
  commit(end() - 1);
}

void ReplicaLog::install(Snapshot snapshot) {
  last_ = {snapshot.through, nullptr};
  committed_ = end();
  is_storing_ = true;
  host_.install(std::move(snapshot));
  host_.apply(committed_);
}

void ReplicaLog::commit(Position through) {
  if (through <= committed_) return;
  committed_ = through;
  host_.apply(through);
}

void ReplicaLog::on_applied(Position through) {
  applied_ = std::max(applied_, through);
  if (applied_ == end()) last_.payload.reset();
}

}  // namespace sectional::cluster
