#include "server/read/first_builds.hpp"

#include <algorithm>

#include "server/read/query_source.hpp"

namespace sectional {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration kLongestWait = 2s;
/// A build of more documents than this is not waited for at all.
constexpr std::uint64_t kMostAwaitedDocuments = 10'000;

struct Build {
  std::uint64_t percent = 0;
  bool is_small = false;
  bool is_running = false;
};

/// The progress of an index's first build, or nothing once it has ended on every shard of the scope. Only the shards
/// still building count towards its size: in a large database, an empty shard starts its build with its first document.
std::optional<Build> build_of(const Database& database, std::span<const Scope> scopes, IndexId index, Budget& budget) {
  IndexStatus total;
  for (const auto& shard : shards_of(database, scopes)) total += shard->index_status(index, budget);
  if (!total.unbuilt_documents) return std::nullopt;
  const auto documents = std::max<std::uint64_t>(total.state.documents_read + total.backlog, 1);
  return Build{std::min<std::uint64_t>(99, 100 * total.state.documents_read / documents),
               *total.unbuilt_documents <= kMostAwaitedDocuments, total.activity.working};
}

}  // namespace

Task<bool> FirstBuilds::discover(IndexId index) {
  if (std::ranges::count(seen_, index) > 0) co_return false;
  seen_.push_back(index);
  const auto build =
      co_await call_.attempt([&](Budget& budget) { return build_of(database_, scopes_, index, budget); });
  if (!build) co_return false;
  if (build->is_small) {
    const bool has_ended = co_await ends_shortly(index);
    if (has_ended) co_return false;
  } else if (!build->is_running) {
    // An index that has failed stays idle until somebody waits for it.
    for (const auto& scope : scopes_) database_.shards(scope).hurry_index(index, Database::kLatest);
  }
  unbuilt_[index] = build->percent;
  co_return true;
}

Task<bool> FirstBuilds::ends_shortly(IndexId index) {
  const auto now = database_.time().now();
  if (!waits_until_) waits_until_ = now + std::min(kLongestWait, (call_.budget().deadline() - now) / 2);
  try {
    co_await await_index(call_, database_, scopes_, index, Database::kLatest, *waits_until_);
    co_return true;
  } catch (const Error&) {
    // Whether the build is slow or has failed, a query that can run without the index should do so.
    co_return false;
  }
}

}  // namespace sectional
