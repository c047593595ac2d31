#include "storage/engine/erase.hpp"

#include "storage/engine/reader.hpp"

namespace sectional {
namespace {

constexpr std::size_t kKeysPerCommit = 4096;

}  // namespace

void erase_keys(Engine& engine, Family family, const std::string& prefix) {
  auto budget = Budget::unlimited();
  Reader reader(engine, budget);
  Cursor cursor(reader, family, prefix);
  cursor.seek(KeyRange::all());
  for (bool more = cursor.next(), is_first = true; more; is_first = false) {
    Batch batch(engine);
    for (std::size_t count = 0; more && count < kKeysPerCommit; ++count, more = cursor.next()) {
      batch.erase(family, prefix + std::string(cursor.key()));
    }
    // The keys are erased already. The range deletion is for the compaction that it requests, which so many are worth.
    if (!more && !is_first) batch.erase_range(family, KeyRange::with_prefix(prefix));
    batch.commit(Durability::logged);
  }
}

}  // namespace sectional
