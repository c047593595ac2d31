#include "server/replica/unique_key_gate.hpp"

namespace sectional::cluster {

bool UniqueKeyGate::begin_entry(const std::shared_ptr<ReplicaData>& data,
                                const std::shared_ptr<const UniqueIndexes>& indexes, bool has_entries_in_flight) {
  if (keys_ && (keys_->indexes() != indexes || keys_->is_full() || data_ != data)) forget();
  if (!indexes) return true;
  if (!keys_) {
    if (has_entries_in_flight) return false;
    data_ = data;
    keys_.emplace(indexes, data->store(), data->store().last_sequence());
  }
  const auto lag = keys_->begin_entry();
  // If the index cannot catch up, as on a full disk, the writes that need no key go on, and the others fail.
  if (!lag || has_failed_->exchange(false)) return true;
  keys_->end_entry(0);
  if (wait_) return false;
  wait_ = std::make_shared<IndexCallback>([wake = wake_, has_failed = has_failed_](const std::optional<Error>& error) {
    *has_failed = error.has_value();
    wake();
  });
  data->await_index(lag->index, lag->needed, wait_);
  return false;
}

void UniqueKeyGate::end_entry(Sequence last) {
  if (keys_) keys_->end_entry(last);
}

void UniqueKeyGate::forget() {
  keys_.reset();
  data_ = nullptr;
  wait_ = nullptr;
}

}  // namespace sectional::cluster
