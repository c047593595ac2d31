#include "cluster/replica/stored_log.hpp"

#include <algorithm>
#include <utility>

#include "base/bytes.hpp"
#include "storage/shard/keys.hpp"

namespace sectional::cluster {
namespace {

constexpr std::size_t kMostErasedAtOnce = 1024;
constexpr std::size_t kMostBytesRead = 4 << 20;
constexpr std::size_t kMostEntriesRead = 1024;

std::string key_of(ShardId shard, Position position) {
  return keys::entries(shard) + keys::sequence(position);
}

std::size_t size_of(const Entry& entry) {
  constexpr std::size_t kKeyBytes = 17;
  return kKeyBytes + (entry.payload ? entry.payload->size() : 0);
}

}  // namespace

Applied Applied::read(Reader& reader, ShardId shard) {
  const auto stored = reader.get(Family::changes, keys::applied_entry(shard));
  if (!stored) return {};
  ByteReader in(*stored);
  return {{in.varint(), in.varint()}, in.varint() != 0, in.done() ? 0 : static_cast<std::int64_t>(in.varint())};
}

void Applied::write(Batch& batch, ShardId shard) const {
  std::string value;
  for (const auto number : {id.position, id.epoch, std::uint64_t{is_partial}}) put_varint(value, number);
  put_varint(value, static_cast<std::uint64_t>(commit_time));
  batch.put(Family::changes, keys::applied_entry(shard), value);
}

void put_entry(Batch& batch, ShardId shard, const Entry& entry) {
  std::string value;
  put_varint(value, entry.id.epoch);
  if (entry.payload) value += *entry.payload;
  batch.put(Family::changes, key_of(shard, entry.id.position), value);
}

void read_entries(Reader& reader, ShardId shard, Position first, const std::function<bool(Entry)>& use) {
  Cursor cursor(reader, Family::changes, keys::entries(shard));
  for (cursor.seek({keys::sequence(first), {}}); cursor.next();) {
    ByteReader value(cursor.value());
    const EntryId id{ByteReader(cursor.key()).fixed64(), value.varint()};
    if (!use({id, value.done() ? nullptr : std::make_shared<const std::string>(value.rest())})) return;
  }
}

StoredLog::StoredLog(Engine& engine, ShardId shard) : engine_(engine), shard_(shard) {
  auto budget = Budget::unlimited();
  Reader reader(engine, budget);
  applied_ = Applied::read(reader, shard);
  read_entries(reader, shard, 0, [this](Entry entry) {
    if (entry.id.position <= applied_.id.position) {
      bytes_ += sizes_.emplace_back(size_of(entry));
    } else {
      pending_.push_back(std::move(entry));
    }
    return true;
  });
}

EntryId StoredLog::id_at(Position position) const {
  if (position == applied_.id.position) return applied_.id;
  auto budget = Budget::unlimited();
  const auto stored = Reader(engine_, budget).get(Family::changes, key_of(shard_, position));
  return {position, stored ? ByteReader(*stored).varint() : 0};
}

std::optional<std::vector<Entry>> StoredLog::read(Position after, Position through) const {
  if (after + 1 < first_kept()) return std::nullopt;
  std::vector<Entry> entries;
  std::size_t bytes = 0;
  auto budget = Budget::unlimited();
  Reader reader(engine_, budget);
  read_entries(reader, shard_, after + 1, [&](Entry entry) {
    if (entry.id.position > std::min(through, applied_.id.position)) return false;
    bytes += size_of(entries.emplace_back(std::move(entry)));
    return bytes < kMostBytesRead && entries.size() < kMostEntriesRead;
  });
  return entries;
}

void StoredLog::stage_entries(Batch& batch, std::vector<Entry> entries) {
  for (const auto& entry : entries) put_entry(batch, shard_, entry);
  for (const auto& stale : pending_) {
    if (stale.id.position > entries.back().id.position) batch.erase(Family::changes, key_of(shard_, stale.id.position));
  }
  on_commit_ = [this, entries = std::move(entries)] {
    pending_.remove_if([&](const Entry& old) { return old.id.position >= entries.front().id.position; });
    pending_.insert(pending_.end(), entries.begin(), entries.end());
  };
}

std::size_t StoredLog::trimmable() const {
  const auto backed_up = std::max(retention_.from.value_or(UINT64_MAX), first_kept()) - first_kept();
  return std::min<std::size_t>(backed_up, sizes_.size() - std::min(sizes_.size(), retention_.entries));
}

void StoredLog::stage_trim(Batch& batch) {
  const auto most = std::min(kMostErasedAtOnce, trimmable());
  auto kept = sizes_.begin();
  auto bytes = bytes_;
  for (std::size_t erased = 0; bytes > retention_.bytes && erased < most; ++erased) {
    batch.erase(Family::changes, key_of(shard_, first_kept() + erased));
    bytes -= *kept++;
  }
  on_commit_ = [this, kept, bytes] {
    sizes_.erase(sizes_.begin(), kept);
    bytes_ = bytes;
  };
}

void StoredLog::stage_applied(Batch& batch, Applied next) {
  next.write(batch, shard_);
  stage_trim(batch);
  on_commit_ = [this, next, trim = std::move(on_commit_)] {
    trim();
    for (; !pending_.empty() && pending_.front().id.position <= next.id.position; pending_.pop_front()) {
      bytes_ += sizes_.emplace_back(size_of(pending_.front()));
    }
    applied_ = next;
  };
}

void StoredLog::stage_written(Batch& batch, Applied next, const Payload& payload) {
  next.write(batch, shard_);
  if (payload) put_entry(batch, shard_, {next.id, payload});
  on_commit_ = [this, next, payload] {
    if (payload) bytes_ += sizes_.emplace_back(size_of({next.id, payload}));
    applied_ = next;
  };
}

void StoredLog::committed() {
  std::exchange(on_commit_, nullptr)();
}

}  // namespace sectional::cluster
