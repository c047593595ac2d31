#include "server/write/validated_operations.hpp"

#include <algorithm>

#include "server/write/submission.hpp"
#include "server/write/validators.hpp"

namespace sectional {
namespace {

bool is_refusal(const EditResult& result) {
  return std::holds_alternative<Error>(result);
}

bool is_stale(const EditResult& result) {
  return is_refusal(result) && std::get<Error>(result).cause() == ErrorCause::stale_validation;
}

/// Rehearses the request, and validates what it would write. Each edit is then tied to the revision that it changed.
WriteAnswer rehearse(const Database& database, const UserContext& user, WriteRequest& request, Budget& budget) {
  for (auto& edit : request.edits) edit.validated_against.reset();
  auto rehearsal = request;
  rehearsal.is_rehearsal = true;
  auto answer = commit(database, std::move(rehearsal));
  if (answer.is_repeat) return answer;
  // An operation that shows no version must not write after all, and no document has this revision.
  for (auto& edit : request.edits) edit.validated_against = Revision{0, "-"};

  EditErrors refusals(request.edits.size());
  Validators validators(database, user, refusals, budget);
  for (const auto& [place, document, parent] : std::exchange(answer.versions, {})) {
    auto& edit = request.edits[place];
    edit.validated_against = parent ? parent->document.revision : Revision{};
    if (!request.operations[*edit.operation].writes() || document.revision == edit.validated_against) continue;
    const auto named = parent ? RevisionPath::of(parent->document.revision) : RevisionPath();
    validators.add(place, {document.id, named, document.deleted, document.body}, parent ? &*parent : nullptr);
  }
  validators.finish();
  const auto has_error = [](const std::optional<Error>& error) { return error.has_value(); };
  const bool aborts = request.atomicity == Atomicity::all_or_nothing && std::ranges::any_of(refusals, has_error);
  for (std::size_t i = 0; i < refusals.size(); ++i) {
    if (refusals[i] || aborts) answer.results[i] = std::move(refusals[i]).value_or(batch_aborted());
  }
  return answer;
}

/// One try. The answer has a result for each of the request's edits, and may say that some were stale.
WriteAnswer rehearse_and_commit(const Database& database, const UserContext& user, WriteRequest request,
                                Budget& budget) {
  auto rehearsed = rehearse(database, user, request, budget);
  if (request.is_rehearsal || rehearsed.is_repeat) return rehearsed;
  std::vector<std::size_t> places;
  for (std::size_t i = 0; auto& edit : std::exchange(request.edits, {})) {
    if (is_refusal(rehearsed.results[i++])) continue;
    places.push_back(i - 1);
    request.edits.push_back(std::move(edit));
  }
  if (places.empty()) return rehearsed;
  auto answer = commit(database, std::move(request));
  if (places.size() == rehearsed.results.size()) return answer;
  for (std::size_t i = 0; i < places.size(); ++i) rehearsed.results[places[i]] = std::move(answer.results[i]);
  return rehearsed;
}

}  // namespace

WriteAnswer commit_validated_operations(const Database& database, const UserContext& user, const WriteRequest& request,
                                        Budget& budget) {
  auto answer = rehearse_and_commit(database, user, request, budget);
  if (std::ranges::none_of(answer.results, is_stale)) return answer;
  if (request.atomicity == Atomicity::all_or_nothing || request.edits.size() == 1) {
    const std::lock_guard turn(database.revalidation_mutex(request.edits.front().id));
    while (std::ranges::any_of(answer.results, is_stale)) {
      budget.check();
      answer = rehearse_and_commit(database, user, request, budget);
    }
    return answer;
  }
  auto single = request;
  for (std::size_t i = 0; i < request.edits.size(); ++i) {
    if (!is_stale(answer.results[i])) continue;
    single.edits = {request.edits[i]};
    answer.results[i] = std::move(commit_validated_operations(database, user, single, budget).results.front());
  }
  return answer;
}

}  // namespace sectional
