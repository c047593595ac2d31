#include "server/write/submission.hpp"

#include <future>

#include "config/settings.hpp"
#include "server/peers/account_caches.hpp"
#include "server/routing/routed_writes.hpp"

namespace sectional {
namespace {

/// Delays a write's callback until no node logs anyone in by an account that the write may have changed.
template <class Outcome>
std::function<void(Outcome)> after_account_caches(const Database& database, std::function<void(Outcome)> done) {
  if (!has_cached_accounts(*database.shared())) return done;
  return [shared = database.shared(), done = std::move(done)](Outcome outcome) {
    drop_cached_accounts(*shared, [done, outcome] { done(outcome); });
  };
}

}  // namespace

void apply_limits(WriteRequest& request, const Database& database, const Author& author) {
  const auto size_limit = database.settings().max_partition_size();
  request.max_partition_size = size_limit > 0 ? size_limit : UINT64_MAX;
  request.max_document_size = database.settings().max_document_size();
  request.is_by_partition_member = author.partition_member;
  request.is_by_reader = author.partition_member && !author.may_write_documents;
  request.local_owner = author.scope;
}

void submit(const Database& database, WriteRequest request, WriteCallback done) {
  request.revs_limit = database.limits().revisions;
  cluster::send_edits(database.shared(), std::move(request), after_account_caches(database, std::move(done)));
}

WriteAnswer commit(const Database& database, WriteRequest request) {
  const auto committed = std::make_shared<std::promise<WriteAnswer>>();
  submit(database, std::move(request), [committed](WriteAnswer answer) { committed->set_value(std::move(answer)); });
  return committed->get_future().get();
}

std::vector<EditResult> commit_edits(const Database& database, std::vector<Edit> edits, Scope local_owner) {
  return commit(database, {.edits = std::move(edits), .local_owner = std::move(local_owner)}).results;
}

EditResult commit_edit(const Database& database, Edit edit) {
  std::vector<Edit> edits;
  edits.push_back(std::move(edit));
  return std::move(commit_edits(database, std::move(edits)).front());
}

void apply_mutation(const Database& database, Mutation mutation, ApplyCallback done) {
  const auto hash = routing_hash_of(mutation, database.partitioned());
  std::vector<Mutation> mutations;
  mutations.push_back(std::move(mutation));
  cluster::send_mutations(database.shared(), cluster::ShardSelection::of(hash), cluster::WriteKind::mutations,
                          std::move(mutations), after_account_caches(database, std::move(done)));
}

}  // namespace sectional
