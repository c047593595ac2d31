#include "query/index/index_failures.hpp"

#include "base/bytes.hpp"
#include "base/text.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

constexpr std::size_t kMostErrorBytes = 500;

}  // namespace

IndexFailures IndexFailures::read(ShardReader& shard, IndexId index) {
  IndexFailures failures;
  Cursor records(shard.reader(), Family::indexes, keys::index(shard.shard(), index, keys::IndexPart::failures));
  for (records.seek(KeyRange::all()); records.next();) {
    ByteReader record(records.value());
    failures += {1, record.varint(), std::string(records.key()), std::string(record.rest())};
  }
  return failures;
}

IndexFailures& IndexFailures::operator+=(const IndexFailures& other) {
  const auto sum = documents + other.documents;
  if (other.sequence > sequence) *this = other;
  documents = sum;
  return *this;
}

FailureRecords::FailureRecords(ShardReader& shard, Batch& batch, IndexId index)
    : reader_(shard.reader()), batch_(batch), prefix_(keys::index(shard.shard(), index, keys::IndexPart::failures)) {
  Cursor records(reader_, Family::indexes, prefix_);
  records.seek(KeyRange::all());
  has_any_ = records.next();
}

void FailureRecords::note(const Document& document, std::string_view error) {
  std::string record;
  put_varint(record, document.sequence);
  batch_.put(Family::indexes, prefix_ + document.id, record + excerpt(error, kMostErrorBytes));
}

void FailureRecords::clear(const std::string& id) {
  if (has_any_ && reader_.get(Family::indexes, prefix_ + id)) batch_.erase(Family::indexes, prefix_ + id);
}

}  // namespace sectional
