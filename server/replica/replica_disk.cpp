#include "server/replica/replica_disk.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <iterator>

#include "config/settings.hpp"
#include "query/index/document_counts.hpp"
#include "server/peers/receipts.hpp"
#include "server/replica/replica_workers.hpp"

namespace sectional::cluster {
namespace {

/// How much of the disk's reserve an entry may use. A primary accepts documents only while most replicas have room. A
/// replica that has just run short still stores them, since an entry that it could not store would hold up the
/// deletions behind it.
ReserveShare share_of(const Entry& entry) {
  return !entry.payload || kind_of(*entry.payload) == PayloadKind::erasure ? ReserveShare::all : ReserveShare::half;
}

constexpr std::size_t kMostSharedBytes = 1 << 20;

/// Whether the entry has the same effect in the writer's batch as in one of its own. What is stemmed or swept depends
/// on the batch, so it may only keep answers, and add revisions to documents that the batch does not have.
bool is_independent(const Entry& entry, const PayloadFields& fields, const ShardWriter& writer) {
  return kind_of(*entry.payload) == PayloadKind::ordinary &&
         std::ranges::all_of(fields.mutations, [&](const Mutation& mutation) {
           const auto* revision = std::get_if<RevisionMutation>(&mutation);
           return revision != nullptr ? !writer.has_opened(revision->id) : std::holds_alternative<KeepAnswer>(mutation);
         });
}

}  // namespace

ReplicaDisk::ReplicaDisk(const Context& context, ReplicaRecord record, std::shared_ptr<ReplicaData> data, bool is_new,
                         Listener& listener)
    : context_(context), record_(std::move(record)), data_(std::move(data)), listener_(listener) {
  is_new ? log_.emplace(context.engine, record_.id, Applied{}) : log_.emplace(context.engine, record_.id);
  data_->set_partial(log_->applied().is_partial);
}

void ReplicaDisk::count_log_bytes(std::uint64_t bytes) {
  if (bytes != counted_log_bytes_) context_.workers.log_bytes() += bytes - std::exchange(counted_log_bytes_, bytes);
}

void ReplicaDisk::retain(Retention retention) {
  retention.from.reset();
  if (!context_.settings.backup_destination().empty()) {
    count_log_bytes(log_->bytes());
    // A destination that is away must not fill the disk. The backup then goes on from a new snapshot.
    const auto most = std::min(context_.settings.backup_max_log_bytes(), context_.engine.spare_bytes());
    if (context_.workers.log_bytes() > most) backed_up_ = std::max(backed_up_, log_->applied().id.position + 1);
    retention.from = backed_up_;
  }
  log_->set_retention(retention);
  needs_trim_ = log_->can_trim();
}

void ReplicaDisk::set_backed_up(Position position) {
  backed_up_ = std::max(backed_up_, position);
  retain(log_->retention());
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

void ReplicaDisk::store(std::vector<Entry> entries) {
  const auto queued =
      std::ranges::find_if(queue_, [](const Work& work) { return std::holds_alternative<Store>(work); });
  if (queued == queue_.end()) return push(Store{std::move(entries)});
  // The work that this overtakes is about committed entries, and those are never replaced.
  auto& [merged, requests] = std::get<Store>(*queued);
  std::erase_if(merged, [&](const Entry& entry) { return entry.id.position >= entries.front().id.position; });
  std::ranges::move(entries, std::back_inserter(merged));
  ++requests;
}

std::vector<const Batch*> ReplicaDisk::prepared() const {
  std::vector<const Batch*> batches;
  for (const auto& [id, entry] : prepared_) batches.push_back(entry.batch.get());
  return batches;
}

bool ReplicaDisk::stage(Pass pass, Batch& batch, CounterCache& counters) {
  finish_what_is_done();
  needs_trim_ = needs_trim_ && log_->can_trim();
  if (queue_.empty() && needs_trim_ && pass == Pass::apply) {
    log_->stage_trim(batch);
    on_commit_ = [this] {
      log_->committed();
      count_log_bytes(log_->bytes());
    };
    return true;
  }
  if (queue_.empty() || std::holds_alternative<Apply>(queue_.front()) != (pass == Pass::apply)) return false;

  if (const auto* store = std::get_if<Store>(&queue_.front())) {
    batch.allow(share_of(std::ranges::max(store->entries, {}, share_of)));
    log_->stage_entries(batch, store->entries);
    on_commit_ = [this, requests = store->requests] {
      log_->committed();
      queue_.pop_front();
      for (unsigned i = 0; i < requests; ++i) listener_.on_stored();
    };
  } else if (const auto* install = std::get_if<Install>(&queue_.front())) {
    batch.allow(ReserveShare::half);
    stage_install(batch, *install);
  } else {
    stage_entry(batch, counters, pass == Pass::store);
  }
  return true;
}

std::pair<EntryId, EntryEffects> ReplicaDisk::apply_payloads(Batch& batch, CounterCache& counters) {
  const auto& unapplied = log_->unapplied();
  auto entry = unapplied.begin();
  batch.allow(share_of(*entry));
  if (!entry->payload) return {entry->id, {log_->applied().is_partial ? PayloadKind::partial : PayloadKind::ordinary}};

  ShardWriter writer(data_->store(), batch, &counters);
  auto fields = decode_payload(*entry->payload);
  const bool may_share = prepared_.empty() && !log_->applied().is_partial && is_independent(*entry, fields, writer);
  const auto through = may_share ? std::get<Apply>(queue_.front()).through : 0;
  std::vector<Receipt> receipts;
  for (std::size_t bytes = 0;; ++entry) {
    writer.set_time(wall_time(fields.commit_time));
    for (auto& mutation : fields.mutations) writer.apply(std::move(mutation));
    std::ranges::move(fields.receipts, std::back_inserter(receipts));
    bytes += entry->payload->size();
    if (entry->id.position >= through) break;
    const auto& next = *std::next(entry);
    if (!next.payload || bytes + next.payload->size() > kMostSharedBytes) break;
    auto more = decode_payload(*next.payload);
    if (!is_independent(next, more, writer)) break;
    fields = std::move(more);
  }
  auto effects = EntryEffects::finish(writer, kind_of(*entry->payload), fields.commit_time);
  effects.receipts = std::move(receipts);
  effects.backed_up = fields.backed_up;
  return {entry->id, std::move(effects)};
}

void ReplicaDisk::stage_entry(Batch& batch, CounterCache& counters, bool is_alone) {
  const auto before = log_->applied();
  // A count delta is keyed by the last sequence, which the next part of a snapshot need not raise, so fold it first.
  if (before.is_partial) fold_document_counts(data_->store());

  auto id = is_alone ? prepared_.front().first : log_->unapplied().front().id;
  auto* prepared = !prepared_.empty() && prepared_.front().first == id ? &prepared_.front().second : nullptr;
  EntryEffects computed;
  if (prepared == nullptr) std::tie(id, computed) = apply_payloads(batch, counters);
  const auto& effects = prepared != nullptr ? prepared->effects : computed;
  if (prepared != nullptr) {
    batch.allow(effects.kind == PayloadKind::erasure ? ReserveShare::all : ReserveShare::half);
    batch.include(*prepared->batch);
  }

  const Applied next{id, effects.kind == PayloadKind::partial, std::max(before.commit_time, effects.commit_time)};
  if (next.is_partial) data_->set_partial(true);
  is_alone ? log_->stage_written(batch, next, prepared_.front().second.payload) : log_->stage_applied(batch, next);

  on_commit_ = [this, before, next, is_alone, is_prepared = prepared != nullptr, done = std::move(computed)]() mutable {
    log_->committed();
    if (is_prepared) {
      done = std::move(prepared_.front().second.effects);
      prepared_.pop_front();
    }
    context_.receipts.add(std::move(done.receipts));
    const auto backed_up = done.backed_up;
    auto& store = data_->store();
    const bool has_changes = done.last_sequence > store.last_sequence();
    if (has_changes) store.set_last_sequence(done.last_sequence);
    if (before.is_partial) data_->set_partial(next.is_partial);
    if (has_changes) {
      data_->notify_indexer();
      listener_.on_changes(std::move(done));
    }
    set_backed_up(backed_up);
    // A steady follower trims as it applies its next entry.
    if (!is_alone && next.id.position == before.id.position + 1 && !log_->retention().from) needs_trim_ = false;
    if (!is_alone) return;
    queue_.pop_front();
    listener_.on_written_alone(std::nullopt);
  };
}

bool ReplicaDisk::failed(const Error& error) {
  // A trim is left for later, since it must not hold up the deletions that would make room.
  if (queue_.empty()) return needs_trim_ = false;
  if (!std::holds_alternative<WriteAlone>(queue_.front())) return true;
  queue_.pop_front();
  drop_prepared();
  listener_.on_written_alone(error);
  return false;
}

void ReplicaDisk::stage_install(Batch& batch, const Install& install) {
  auto record = record_;
  record.id = install.data->store().id();
  CatalogStore::remove_replica(batch, record_);
  CatalogStore::add_replica(batch, record);
  install.applied.write(batch, record.id);
  on_commit_ = [this, record, install] {
    record_ = record;
    const auto retention = log_->retention();
    log_.emplace(context_.engine, record.id, install.applied).set_retention(retention);
    std::exchange(data_, install.data)->discard();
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
  count_log_bytes(0);
  needs_trim_ = false;
  drop_prepared();
  for (const auto& work : std::exchange(queue_, {})) {
    if (const auto* install = std::get_if<Install>(&work); install != nullptr && erases) {
      install->data->discard();
    }
  }
  if (!erases) return;
  try {
    Batch batch(context_.engine);
    CatalogStore::remove_replica(batch, record_);
    batch.commit(Durability::logged);
    data_->discard();
  } catch (const Error& error) {
    spdlog::error("a copy stays on the disk until the next start: {}", error.what());
    data_->stop_indexing();
  }
}

}  // namespace sectional::cluster
