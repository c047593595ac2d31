#include "server/write/writes.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "config/settings.hpp"
#include "model/attachment.hpp"
#include "server/replication_spec/document_rules.hpp"
#include "server/write/attachment_edits.hpp"
#include "server/write/design_writes.hpp"
#include "server/write/validated_operations.hpp"
#include "server/write/validation.hpp"

namespace sectional {
namespace {

std::optional<Error> rights_error(const Author& author, const Edit& edit) {
  const auto forbidden = [](const std::string& reason) { return Error(ErrorKind::forbidden, "forbidden", reason); };
  if (!author.reaches(edit.id)) return out_of_reach();
  if (is_local_id(edit.id)) return std::nullopt;
  if (author.scope && !author.scope->contains(edit.id)) {
    return forbidden("The document is not in partition " + excerpt(author.scope->text()) + ".");
  }
  if (is_design_id(edit.id)) {
    return author.may_write_design ? std::nullopt : std::optional(forbidden("You are not a db or server admin."));
  }
  return author.may_write_documents ? std::nullopt : std::optional(forbidden("You may not write to this db."));
}

std::optional<Error> edit_error(const Database& database, const Author& author, const Edit& edit) {
  // Where the author is confined to partitions, an id without one is refused as outside them, not as illegal.
  auto error = author.scope || author.partition_member ? rights_error(author, edit) : std::nullopt;
  if (!error) error = document_id_error(edit.id, database.partitioned());
  if (!error) error = rights_error(author, edit);
  return error ? error : content_error(edit, database.settings());
}

bool has_any(const EditErrors& errors) {
  return std::ranges::any_of(errors, [](const auto& error) { return error.has_value(); });
}

bool needs_attachments_resolved(const Edit& edit) {
  return has_attachments(edit.body);
}

std::optional<Error> attachments_error(const Database& database, Edit& edit, EditedDocument& stored, Budget& budget) {
  try {
    resolve_attachments(database, edit, stored, budget);
  } catch (const Error& error) {
    return error;
  }
  if (edit.body.size() <= database.settings().max_document_size()) return std::nullopt;
  return document_too_large(edit.id);
}

/// Throws unless the edits are all of one partition. An id without a partition is refused later, as in any batch.
void check_one_partition(const Database& database, const std::vector<Edit>& edits) {
  const auto refusal = [](const std::string& reason) {
    return Error(ErrorKind::expectation_failed, "not_implemented", "all_or_nothing " + reason);
  };
  if (!database.partitioned()) throw refusal("needs a partitioned database.");
  Scope first;
  for (const auto& edit : edits) {
    if (is_design_id(edit.id) || is_local_id(edit.id)) throw refusal("takes no design or local documents.");
    const auto partition = PartitionKey::of_document(edit.id);
    if (!first) first = partition;
    if (partition && partition != first) {
      throw refusal("holds within one partition, and this batch has both " + excerpt(first->text()) + " and " +
                    excerpt(partition->text()) + ".");
    }
  }
}

/// Commits the request's edits that have no error.
Task<WriteAnswer> commit_checked(Call& call, Database& database, WriteRequest request, EditErrors errors) {
  auto edits = std::exchange(request.edits, {});
  std::vector<EditResult> results(edits.size());
  const bool aborts = request.atomicity == Atomicity::all_or_nothing && has_any(errors);
  std::vector<std::size_t> places;
  std::vector<std::size_t> designs;
  for (std::size_t i = 0; i < edits.size(); ++i) {
    if (errors[i] || aborts) {
      results[i] = std::move(errors[i]).value_or(batch_aborted());
    } else if (is_design_id(edits[i].id) && !request.is_rehearsal) {
      designs.push_back(i);
    } else {
      request.edits.push_back(std::move(edits[i]));
      places.push_back(i);
    }
  }

  if (!designs.empty()) {
    co_await call.offload([&](Budget& budget) {
      for (const auto i : designs)
        results[i] = write_design_document(database, std::move(edits[i]), IndexLimits::enforced, budget);
    });
  }
  WriteAnswer answer;
  if (count_results(request) > 0) {
    Pending<WriteAnswer> committed(call.home());
    submit(database, std::move(request), [deliver = committed.deliver()](WriteAnswer written) {
      deliver.result_of([&] { return std::move(written); });
    });
    answer = co_await committed;
    if (places.size() == edits.size()) co_return answer;
  }
  for (std::size_t i = 0; i < places.size(); ++i) results[places[i]] = std::move(answer.results[i]);
  for (auto& version : answer.versions) version.place = places[version.place];
  answer.results = std::move(results);
  co_return answer;
}

/// Commits ordinary edits that need validation, which may take several tries.
Task<WriteAnswer> commit_validated(Call& call, Database& database, const Author& author, WriteRequest request,
                                   EditErrors errors) {
  auto edits = std::exchange(request.edits, {});
  WriteAnswer last;
  const CommitEdits commit_try = [&](std::vector<Edit> validated,
                                     EditErrors refusals) -> Task<std::vector<EditResult>> {
    auto attempt = request;
    attempt.edits = std::move(validated);
    auto committing = commit_checked(call, database, std::move(attempt), std::move(refusals));
    last = co_await committing;
    co_return std::move(last.results);
  };
  auto writing = validate_and_commit(call, database, author.user, request.atomicity, std::move(edits),
                                     std::move(errors), commit_try);
  auto results = co_await writing;
  last.results = std::move(results);
  co_return last;
}

}  // namespace

std::optional<Error> content_error(const Edit& edit, const Settings& settings) {
  if (edit.body.size() - attachments_member(edit.body).text().size() > settings.max_document_size()) {
    return document_too_large(edit.id);
  }
  if (is_local_id(edit.id) && has_attachments(edit.body)) {
    return Error::bad_request("A local document cannot have attachments.");
  }
  if (edit.mode == EditMode::replicated && edit.revisions.empty() && !is_local_id(edit.id)) {
    return Error::bad_request("When `new_edits: false`, the document needs `_rev` or `_revisions` specified");
  }
  return std::nullopt;
}

Task<WriteAnswer> write_documents(Call& call, Database& database, const Author& author, WriteRequest request) {
  auto& edits = request.edits;
  if (request.atomicity == Atomicity::all_or_nothing) check_one_partition(database, edits);
  // Whatever route a write comes by, it must meet the validation functions that the database has now.
  if (database.design_catalog().is_stale() && !std::ranges::all_of(edits, is_local_id, &Edit::id)) {
    co_await call.offload([&](Budget& budget) { database.design_catalog().refresh(budget); });
  }
  std::vector<std::optional<Error>> errors;
  errors.reserve(edits.size());
  for (const auto& edit : edits) errors.push_back(edit_error(database, author, edit));
  if (is_replicator_database(database.name()) && !request.is_rehearsal) {
    co_await call.offload([&](Budget& budget) {
      for (std::size_t i = 0; i < edits.size(); ++i) {
        if (!errors[i]) errors[i] = replicator::admit_document(database, author.user, edits[i], budget);
      }
    });
  }
  if (std::ranges::any_of(edits, needs_attachments_resolved)) {
    co_await call.offload([&](Budget& budget) {
      EditedDocument stored(database, budget);
      for (const auto i : order_by_document(edits)) {
        if (errors[i] || !needs_attachments_resolved(edits[i])) continue;
        errors[i] = attachments_error(database, edits[i], stored, budget);
      }
    });
  }

  apply_limits(request, database, author);
  const bool validates = needs_validation(database) && !request.is_rehearsal && !edits.empty();
  if (validates && !request.operations.empty() && !has_any(errors)) {
    co_return co_await call.offload(
        [&](Budget& budget) { return commit_validated_operations(database, author.user, request, budget); });
  }
  auto writing = validates && request.operations.empty()
                     ? commit_validated(call, database, author, std::move(request), std::move(errors))
                     : commit_checked(call, database, std::move(request), std::move(errors));
  co_return co_await writing;
}

EditResult write_document_blocking(Database& database, Edit edit) {
  auto budget = Budget::unlimited();
  auto error = edit_error(database, Author(), edit);
  EditedDocument stored(database, budget);
  if (!error && needs_attachments_resolved(edit)) error = attachments_error(database, edit, stored, budget);
  if (error) return std::move(*error);
  return commit_edit(database, std::move(edit));
}

}  // namespace sectional
