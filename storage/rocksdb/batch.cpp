#include <rocksdb/experimental.h>
#include <rocksdb/write_batch.h>

#include <map>
#include <stdexcept>
#include <unordered_map>
#include <utility>
#include <vector>

#include "storage/engine/engine.hpp"
#include "storage/engine/reader.hpp"
#include "storage/rocksdb/tuning.hpp"

namespace sectional {
namespace {

/// The last write of each key in a batch. Keys and values are views of the batch.
class BatchIndex final : public rocksdb::WriteBatch::Handler {
 public:
  using Value = std::optional<std::string_view>;

  const Value* find(std::uint32_t family, std::string_view key) {
    const auto found = families_[family].find(key);
    return found == families_[family].end() ? nullptr : &found->second;
  }

  rocksdb::Status PutCF(std::uint32_t family, const rocksdb::Slice& key, const rocksdb::Slice& value) override {
    families_[family][key.ToStringView()] = value.ToStringView();
    return {};
  }
  rocksdb::Status DeleteCF(std::uint32_t family, const rocksdb::Slice& key) override {
    families_[family][key.ToStringView()] = std::nullopt;
    return {};
  }
  rocksdb::Status DeleteRangeCF(std::uint32_t /*family*/, const rocksdb::Slice& /*begin*/,
                                const rocksdb::Slice& /*end*/) override {
    return {};
  }

 private:
  std::map<std::uint32_t, std::unordered_map<std::string_view, Value>> families_;
};

/// RocksDB has no public call for this. A batch is stored as it is in the log: a sequence of 8 bytes, the count of its
/// records in 4 little-endian bytes, and the records.
rocksdb::WriteBatch concatenate(const std::vector<const rocksdb::WriteBatch*>& batches) {
  constexpr std::size_t kCountAt = 8;
  constexpr std::size_t kHeaderBytes = 12;
  std::string joined(kHeaderBytes, '\0');
  std::uint32_t count = 0;
  for (const auto* batch : batches) {
    joined.append(batch->Data(), kHeaderBytes);
    count += batch->Count();
  }
  for (auto at = kCountAt; at < kHeaderBytes; ++at, count >>= 8) joined[at] = static_cast<char>(count);
  return rocksdb::WriteBatch(std::move(joined));
}

}  // namespace

struct Batch::Pending {
  rocksdb::WriteBatch writes;
  std::vector<const rocksdb::WriteBatch*> included;
  std::vector<std::pair<Family, KeyRange>> erased_ranges;
  ReserveShare share = ReserveShare::all;
  ReserveShare allowed = ReserveShare::none;
  std::optional<BatchIndex> index;
};

Batch::Batch(Engine& engine) : engine_(engine), pending_(std::make_unique<Pending>()) {}
Batch::~Batch() = default;

void Batch::allow(ReserveShare share) {
  pending_->allowed = share;
}

void Batch::put(Family family, std::string_view key, std::string_view value) {
  using enum ReserveShare;
  const auto of_family = family == Family::catalog ? all : family == Family::indexes ? half : none;
  pending_->share = std::max(pending_->share, std::min(of_family, pending_->allowed));
  check_status(pending_->writes.Put(engine_.handle(family), key, value));
}

void Batch::erase(Family family, std::string_view key) {
  check_status(pending_->writes.Delete(engine_.handle(family), key));
}

void Batch::erase_prefix(Family family, std::string_view prefix) {
  // Every range deletion slows all reads until it is compacted away, so a few keys go one by one.
  constexpr int kMostSingleDeletions = 500;
  auto budget = Budget::unlimited();
  Reader reader(engine_, budget);
  Cursor cursor(reader, family, std::string(prefix));
  cursor.seek(KeyRange::all());
  for (int count = 0; count < kMostSingleDeletions; ++count) {
    if (!cursor.next()) return;
    erase(family, std::string(prefix).append(cursor.key()));
  }
  erase_range(family, KeyRange::with_prefix(prefix));
}

void Batch::erase_range(Family family, KeyRange range) {
  if (takes_insert_hint(family, range.begin)) throw std::logic_error("A range deletion starts at too long a key.");
  check_status(pending_->writes.DeleteRange(engine_.handle(family), range.begin, range.end.value()));
  pending_->erased_ranges.emplace_back(family, std::move(range));
}

void Batch::include(const Batch& other) {
  const auto& added = *other.pending_;
  pending_->included.push_back(&added.writes);
  pending_->erased_ranges.insert(pending_->erased_ranges.end(), added.erased_ranges.begin(), added.erased_ranges.end());
  pending_->share = std::max(pending_->share, added.share);
}

const std::optional<std::string_view>* Batch::find(Family family, std::string_view key) const {
  if (!pending_->index) check_status(pending_->writes.Iterate(&pending_->index.emplace()));
  return pending_->index->find(engine_.handle(family)->GetID(), key);
}

void Batch::commit(Durability durability) {
  if (auto& included = pending_->included; !included.empty()) {
    included.push_back(&pending_->writes);
    pending_->writes = concatenate(std::exchange(included, {}));
  }
  if (pending_->writes.Count() == 0) return;
  engine_.write(pending_->writes, durability, pending_->share);

  for (const auto& [family, range] : pending_->erased_ranges) {
    const rocksdb::Slice begin(range.begin);
    const rocksdb::Slice end(*range.end);
    check_status(rocksdb::experimental::SuggestCompactRange(&engine_.db(), engine_.handle(family), &begin, &end));
  }
}

}  // namespace sectional
