#include "server/lifecycle/expirer.hpp"

#include <spdlog/spdlog.h>

#include "base/bytes.hpp"
#include "query/expiry/expiry_rules.hpp"
#include "server/lifecycle/own_edits.hpp"
#include "server/replica/hosted_replica.hpp"
#include "server/write/submission.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

constexpr std::chrono::seconds kRestAfterFailure{1};

}  // namespace

struct Expirer::Batch {
  /// The key after its last row.
  std::string end;
  /// It is set before `is_done`.
  std::optional<Error> failure;
  std::atomic<bool> is_done = false;
};

void Expirer::look(const std::vector<std::shared_ptr<Database>>& databases) {
  auto known = std::exchange(fronts_, {});
  for (const auto& database : databases) {
    const auto policies = database->policies();
    if (!policies->expiry) continue;
    for (const auto& data : led_replicas(*database)) {
      if (const auto found = known.find(data); found != known.end() && found->second.policies == policies)
        fronts_.insert(known.extract(found));
      auto& front = fronts_.try_emplace(data, policies).first->second;
      try {
        advance(*database, *data, front);
      } catch (const Error& error) {
        if (!database->is_deleted())
          spdlog::warn("cannot expire documents of {} yet: {}", database->name(), error.what());
        front.rests_until = database->time().now() + kRestAfterFailure;
      }
    }
  }
}

void Expirer::advance(const Database& database, cluster::ReplicaData& shard, Front& front) const {
  if (database.time().now() < front.rests_until || (front.in_flight && !front.in_flight->is_done)) return;
  if (const auto batch = std::exchange(front.in_flight, nullptr)) {
    if (batch->failure) throw *batch->failure;
    front.from = std::move(batch->end);
  }
  const auto index = front.policies->expiry->id();
  if (const auto lowest = shard.take_lowest_written(index)) {
    front.from = std::min(front.from, *lowest);
    front.next_due = std::min(front.next_due, wall_time(ByteReader(*lowest).fixed64()));
  }
  const auto now = database.time().wall();
  if (now < front.next_due) return;

  auto budget = Budget::unlimited();
  Reader reader(shard.store().engine(), budget);
  Cursor rows(reader, Family::indexes, keys::index(shard.store().id(), index, keys::IndexPart::rows));
  WriteRequest request{.expiry_rules = front.policies->expiry->portable_id()};
  const auto batch = std::make_shared<Batch>();
  auto next_due = WallTime::max();
  for (rows.seek({front.from, {}}); request.edits.size() < kOwnEditsInBatch && rows.next();) {
    const auto row = ExpiryRow::decode(rows.key(), rows.value());
    if (next_due = row.due; row.due > now) break;
    request.edits.push_back(Edit::own(EditMode::expiry, row.id, row.sequence));
    batch->end = key_after(rows.key());
  }
  if (request.edits.empty()) return void(front.next_due = next_due);
  front.in_flight = batch;
  submit(database, std::move(request), [batch, on_done = on_done_, name = database.name()](const WriteAnswer& answer) {
    batch->failure = failure_among(answer.results, name);
    batch->is_done = true;
    on_done();
  });
}

}  // namespace sectional
