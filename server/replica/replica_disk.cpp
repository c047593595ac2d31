#include "server/replica/replica_disk.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "query/index/document_counts.hpp"
#include "server/shard/reclaimer.hpp"
#include "storage/shard/shard_writer.hpp"

namespace sectional::cluster {
namespace {

/// How much of the disk's reserve an entry may use. A primary accepts documents only while most replicas have room. A
/// replica that has just run short still stores them, since an entry that it could not store would hold up the
/// deletions behind it.
ReserveShare share_of(const Entry& entry) {
  return !entry.payload || kind_of(*entry.payload) == PayloadKind::erasure ? ReserveShare::all : ReserveShare::half;
}

bool changes_design(const Mutation& mutation) {
  return std::visit(
      [](const auto& change) {
        if constexpr (requires { change.sequence; }) return is_design_id(change.id);
        return false;
      },
      mutation);
}

}  // namespace

ReplicaDisk::ReplicaDisk(const Context& context, ReplicaRecord record, std::shared_ptr<ReplicaData> data, bool is_new,
                         Listener& listener)
    : context_(context), record_(std::move(record)), data_(std::move(data)), listener_(listener) {
  is_new ? log_.emplace(context.engine, record_.id, Applied{}) : log_.emplace(context.engine, record_.id);
  data_->set_partial(log_->applied().is_partial);
}

void ReplicaDisk::finish_what_is_done() {
  while (!queue_.empty()) {
    const auto* apply = std::get_if<Apply>(&queue_.front());
    const bool is_applied = apply != nullptr && apply->through <= log_->applied().id.position;
    if (!is_applied && !std::holds_alternative<Action>(queue_.front())) return;
    const auto work = std::move(queue_.front());
    queue_.pop_front();
    is_applied ? listener_.on_applied(std::get<Apply>(work).through) : std::get<Action>(work)();
  }
}

bool ReplicaDisk::stage(Pass pass, Batch& batch, CounterCache& counters) {
  finish_what_is_done();
  needs_trim_ = needs_trim_ && log_->can_trim(keep_bytes_);
  if (queue_.empty() && needs_trim_ && pass == Pass::apply) {
    log_->stage_trim(batch, keep_bytes_);
    on_commit_ = [this] { log_->committed(); };
    return true;
  }
  if (queue_.empty() || std::holds_alternative<Apply>(queue_.front()) != (pass == Pass::apply)) return false;
  if (pass == Pass::apply) {
    batch.allow(share_of(log_->next_to_apply()));
    stage_entry(batch, counters);
  } else if (const auto* store = std::get_if<Store>(&queue_.front())) {
    batch.allow(share_of(std::ranges::max(store->entries, {}, share_of)));
    log_->stage_entries(batch, store->entries);
    on_commit_ = [this] {
      log_->committed();
      queue_.pop_front();
      listener_.on_stored();
    };
  } else {
    batch.allow(ReserveShare::half);
    stage_install(batch, std::get<Install>(queue_.front()));
  }
  return true;
}

void ReplicaDisk::stage_entry(Batch& batch, CounterCache& counters) {
  const auto& payload = log_->next_to_apply().payload;
  const bool was_partial = log_->applied().is_partial;
  const bool stays_partial = payload ? kind_of(*payload) == PayloadKind::partial : was_partial;
  // A count delta is keyed by the last sequence, which the next part of a snapshot need not raise, so fold it first.
  if (was_partial) fold_document_counts(data_->store());
  if (stays_partial) data_->set_partial(true);
  ShardWriter writer(data_->store(), batch, &counters);
  bool has_designs = false;
  if (payload) {
    for (auto& mutation : mutations_in(*payload)) {
      has_designs = has_designs || changes_design(mutation);
      writer.apply(std::move(mutation));
    }
  }
  const auto last = writer.finish();
  log_->stage_applied(batch, stays_partial, keep_bytes_);
  on_commit_ = [this, last, was_partial, stays_partial, has_designs, scopes = writer.changed_scopes()]() mutable {
    log_->committed();
    data_->store().set_last_sequence(last);
    if (was_partial) data_->set_partial(stays_partial);
    if (scopes.empty()) return;
    data_->notify_indexer();
    listener_.on_changes(std::move(scopes), has_designs);
  };
}

void ReplicaDisk::stage_install(Batch& batch, const Install& install) {
  auto record = record_;
  record.id = install.data->store().id();
  MemberStore::remove_replica(batch, record_);
  MemberStore::add_replica(batch, record);
  install.applied.write(batch, record.id);
  on_commit_ = [this, record, install] {
    record_ = record;
    log_.emplace(context_.engine, record.id, install.applied);
    context_.reclaimer.discard(*std::exchange(data_, install.data));
    queue_.pop_front();
    listener_.on_installed(data_);
    listener_.on_stored();
  };
}

void ReplicaDisk::committed() {
  std::exchange(on_commit_, nullptr)();
  finish_what_is_done();
}

void ReplicaDisk::close(bool erases) {
  needs_trim_ = false;
  for (const auto& work : std::exchange(queue_, {})) {
    if (const auto* install = std::get_if<Install>(&work); install != nullptr && erases) {
      context_.reclaimer.discard(*install->data);
    }
  }
  if (!erases) return;
  try {
    Batch batch(context_.engine);
    MemberStore::remove_replica(batch, record_);
    batch.commit(Durability::logged);
    context_.reclaimer.discard(*data_);
  } catch (const Error& error) {
    spdlog::error("a copy stays on the disk until the next start: {}", error.what());
    data_->drop({});
  }
}

}  // namespace sectional::cluster
