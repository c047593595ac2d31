#include "server/audit/audit_log.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/crypto/crypto.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "base/timestamp.hpp"
#include "config/settings.hpp"
#include "server/lifecycle/own_edits.hpp"
#include "server/write/submission.hpp"

namespace sectional {
namespace {

/// A node stores this many refusals in a row, and then one a second.
constexpr int kMostRefusalsInRow = 1000;
constexpr std::size_t kMostUnstoredRows = 10'000;
constexpr std::size_t kMostAuditTextBytes = 512;
constexpr std::size_t kErasedBatchesInTurn = 10;
constexpr std::chrono::seconds kLongestAuditRead{5};

/// What the ids of a millisecond's rows start with.
std::string id_at(WallTime time) {
  return fmt::format("{:012x}", std::max<std::int64_t>(time.time_since_epoch().count(), 0));
}

}  // namespace

WallTime AuditLog::oldest_kept() const {
  return catalog_.time().wall() - parse_retention(settings_.audit_retention_days());
}

std::optional<Edit> AuditLog::row_of(const AuditEvent& event) {
  using std::chrono::seconds;
  const bool is_refusal = event.status >= 400;
  if (is_refusal) {
    const auto now = catalog_.time().now();
    const auto paced_until = std::max(refusals_paced_until_, now) + seconds(1);
    if (paced_until > now + seconds(kMostRefusalsInRow)) {
      ++omitted_;
      return std::nullopt;
    }
    refusals_paced_until_ = paced_until;
  }
  const auto time = catalog_.time().wall();
  auto body = json_object([&](JsonWriter& json) {
    json.member("time", timestamp_text(time)).key("user");
    event.user ? json.value(excerpt(*event.user, kMostAuditTextBytes)) : json.null();
    json.member("address", event.address).member("action", event.action);
    json.member("target", excerpt(event.target, kMostAuditTextBytes)).member("status", event.status);
    if (is_refusal && omitted_ > 0) json.member("omitted_before", std::exchange(omitted_, 0));
  });
  return Edit{fmt::format("{}{:08x}{}", id_at(time), count_++, to_hex(random_bytes(6))), {}, false, std::move(body)};
}

void AuditLog::record(const std::vector<AuditEvent>& events, std::function<void()> done) {
  std::vector<Edit> rows;
  if (parse_retention(settings_.audit_retention_days()).count() > 0) {
    const std::lock_guard lock(mutex_);
    for (const auto& event : events) {
      if (auto row = row_of(event)) rows.push_back(std::move(*row));
    }
  }
  store(std::move(rows), std::move(done));
}

void AuditLog::keep_for_retry(Edit row) {
  const std::lock_guard lock(mutex_);
  if (unstored_.size() < kMostUnstoredRows) return unstored_.push_back(std::move(row));
  spdlog::error("the audit log cannot store this: {}", row.body);
}

void AuditLog::store(std::vector<Edit> rows, std::function<void()> done) {
  const auto database = catalog_.find(kAuditDatabase);
  if (!database || rows.empty()) {
    for (auto& row : rows) keep_for_retry(std::move(row));
    return done();
  }
  WriteRequest request{.edits = rows};
  submit(*database, std::move(request),
         [this, rows = std::move(rows), done = std::move(done)](const WriteAnswer& answer) {
           for (std::size_t i = 0; i < rows.size(); ++i) {
             // A conflict means that an earlier try has stored the row after all.
             const auto* error = std::get_if<Error>(&answer.results[i]);
             if (error != nullptr && error->kind() != ErrorKind::conflict) keep_for_retry(rows[i]);
           }
           done();
         });
}

AuditPage AuditLog::read(const AuditQuery& query, Budget& budget) const {
  AuditPage page;
  const auto database = catalog_.find(kAuditDatabase);
  if (!database) return page;
  KeyRange ids{id_at(std::max(oldest_kept(), query.since.value_or(WallTime()))), {}};
  if (query.bookmark) ids = ids.past(*query.bookmark, query.direction);
  const RowsRequest wanted{.scan = {.ranges = {ids}, .direction = query.direction, .documents_wanted = query.limit}};
  std::string last_id;
  for (const auto rows = database->shards().rows(wanted, budget).rows; const auto* row = rows->next();) {
    if (page.rows.size() == query.limit) return {std::move(page.rows), last_id};
    last_id = row->id;
    if (auto document = rows->document(); document && !document->deleted)
      page.rows.push_back(std::move(document->body));
  }
  return page;
}

void AuditLog::maintain() {
  std::unique_lock lock(mutex_);
  auto again = std::exchange(unstored_, {});
  lock.unlock();
  store(std::move(again), [] {});

  const auto database = catalog_.find(kAuditDatabase);
  if (!database || led_replicas(*database).empty()) return;
  const RowsRequest expired{.scan = {.ranges = {{"", id_at(oldest_kept())}}}};
  for (std::size_t batch = 0; batch < kErasedBatchesInTurn; ++batch) {
    auto budget = Budget::until(catalog_.time().now() + kLongestAuditRead);
    std::vector<Edit> erasures;
    for (const auto rows = database->shards().rows(expired, budget).rows; const auto* row = rows->next();) {
      erasures.push_back(Edit::own(EditMode::erasure, row->id, Database::kLatest));
      if (erasures.size() == kOwnEditsInBatch) break;
    }
    if (erasures.empty()) return;
    commit_own_edits(*database, std::move(erasures));
  }
}

}  // namespace sectional
