#include "server/commit/write_damage.hpp"

#include <utility>

namespace sectional {
namespace {

std::optional<Error> failure_of(ShardStore& store, WriteRequest& request, const std::vector<Mutation>& mutations,
                                const Policies& policies) {
  try {
    Batch scratch(store.engine());
    ShardWriter writer(store, scratch);
    // Whatever may expire does, so that all that its deletion reads is tried.
    writer.set_time(WallTime::max());
    for (const auto& mutation : mutations) writer.apply(mutation);
    auto next = store.last_sequence() + 1;
    const auto draw = [&](std::uint64_t count) { return std::exchange(next, next + count); };
    if (const auto& key = request.idempotency) writer.kept_answer(key->partition, key->key);
    check_request(writer, request, {}, {draw, {}, policies});
    writer.finish();
    return std::nullopt;
  } catch (const std::exception& thrown) {
    return as_error(thrown);
  }
}

}  // namespace

WriteDamage find_damage(ShardStore& store, const WriteRequest& request, const std::vector<Mutation>& mutations,
                        const Policies& policies) {
  auto trial = request;
  auto failure = failure_of(store, trial, mutations, policies);
  if (!failure || !mutations.empty() || request.idempotency || request.atomicity == Atomicity::all_or_nothing)
    return {std::move(failure)};
  std::map<std::string, std::vector<Edit>> by_document;
  for (auto& edit : trial.edits) by_document[edit.id].push_back(std::move(edit));
  WriteDamage damage;
  for (auto& [id, edits] : by_document) {
    trial.edits = std::move(edits);
    if (auto error = failure_of(store, trial, {}, policies)) damage.documents.emplace(id, std::move(*error));
  }
  return damage;
}

}  // namespace sectional
