#include "server/lifecycle/expirer.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/bytes.hpp"
#include "query/expiry/expiry_rules.hpp"
#include "query/index/index_state.hpp"
#include "server/lifecycle/own_edits.hpp"
#include "server/replica/hosted_replica.hpp"
#include "server/write/submission.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

constexpr std::chrono::seconds kRestAfterFailure{1};
/// The memory for the ids of due documents, which all shards share.
constexpr std::size_t kWindowBytesInAll = 64 << 20;

}  // namespace

struct Expirer::Batch {
  /// How many of its front's last documents it deletes.
  std::size_t size = 0;
  /// It is set before `is_done`.
  std::optional<Error> failure;
  std::atomic<bool> is_done = false;
};

void Expirer::look(const std::vector<std::shared_ptr<Database>>& databases) {
  auto known = std::exchange(fronts_, {});
  // Shards that are new in this round have no share yet, and read one batch.
  const auto share = known.empty() ? 0 : kWindowBytesInAll / known.size();
  for (const auto& database : databases) {
    const auto policies = database->policies();
    if (!policies->expiry) continue;
    for (const auto& data : led_replicas(*database)) {
      const auto found = known.find(data);
      const bool is_known = found != known.end() && found->second.policies == policies;
      if (is_known) fronts_.insert(known.extract(found));
      auto& front = fronts_.try_emplace(data, policies).first->second;
      try {
        advance(*database, *data, front, is_known ? share : 0);
      } catch (const Error& error) {
        if (!database->is_deleted())
          spdlog::warn("cannot expire documents of {} yet: {}", database->name(), error.what());
        front.rests_until = database->time().now() + kRestAfterFailure;
      }
    }
  }
}

void Expirer::read_due(cluster::ReplicaData& shard, Front& front, WallTime now, std::size_t window_bytes) {
  const auto index = front.policies->expiry->id();
  if (const auto lowest = shard.take_lowest_written(index)) {
    front.from = std::min(front.from, *lowest);
    front.next_due = std::min(front.next_due, wall_time(ByteReader(*lowest).fixed64()));
  }
  if (now < front.next_due) return;

  auto budget = Budget::unlimited();
  ShardReader reader(shard.store(), budget);
  // A new index keeps the rows of deleted documents until it is built, so they would be read again and again. On a full
  // disk that is the lesser harm: the build may need the room that deletions make.
  const auto state = IndexState::read(reader, index);
  if (state && state->phase != IndexState::Phase::following && shard.store().engine().accepts_documents()) return;

  Cursor rows(reader.reader(), Family::indexes, keys::index(reader.shard(), index, keys::IndexPart::rows));
  rows.seek({front.from, {}});
  for (std::size_t bytes = 0; bytes < window_bytes || front.due.size() < kOwnEditsInBatch;) {
    const auto row = rows.next() ? ExpiryRow::decode(rows.key(), rows.value()) : ExpiryRow{WallTime::max()};
    if (front.next_due = row.due; row.due > now) break;
    front.due.push_back({std::string(row.id), row.sequence});
    front.from.assign(rows.key()) += '\0';
    bytes += sizeof(DueDocument) + row.id.size();
  }
  std::ranges::sort(front.due, std::greater(), &DueDocument::id);
}

void Expirer::advance(const Database& database, cluster::ReplicaData& shard, Front& front,
                      std::size_t window_bytes) const {
  if (database.time().now() < front.rests_until || (front.in_flight && !front.in_flight->is_done)) return;
  if (const auto batch = std::exchange(front.in_flight, nullptr)) {
    if (batch->failure) throw *batch->failure;
    front.due.resize(front.due.size() - batch->size);
    if (front.due.empty()) front.due.shrink_to_fit();
  }
  if (front.due.empty()) read_due(shard, front, database.time().wall(), window_bytes);
  if (front.due.empty()) return;

  WriteRequest request{.expiry_rules = front.policies->expiry->portable_id()};
  for (auto due = front.due.rbegin(); due != front.due.rend() && request.edits.size() < kOwnEditsInBatch; ++due)
    request.edits.push_back(Edit::own(EditMode::expiry, due->id, due->sequence));
  const auto batch = front.in_flight = std::make_shared<Batch>();
  batch->size = request.edits.size();
  submit(database, std::move(request), [batch, on_done = on_done_, name = database.name()](const WriteAnswer& answer) {
    batch->failure = failure_among(answer.results, name);
    batch->is_done = true;
    on_done();
  });
}

}  // namespace sectional
