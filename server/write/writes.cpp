#include "server/write/writes.hpp"

#include <algorithm>
#include <future>

#include "base/text.hpp"
#include "config/settings.hpp"
#include "model/attachment.hpp"
#include "server/peers/account_caches.hpp"
#include "server/replication_spec/document_rules.hpp"
#include "server/routing/routed_writes.hpp"
#include "server/write/attachment_edits.hpp"
#include "server/write/design_writes.hpp"
#include "server/write/validation.hpp"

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

Error too_large(const Edit& edit) {
  return Error(ErrorKind::too_large, "document_too_large", excerpt(edit.id)).because(ErrorCause::document_size_limit);
}

std::optional<Error> rights_error(const Author& author, const Edit& edit) {
  const auto forbidden = [](const std::string& reason) { return Error(ErrorKind::forbidden, "forbidden", reason); };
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
  // Through a partition's route, an id without a partition is refused as outside the partition, not as illegal.
  auto error = author.scope ? rights_error(author, edit) : std::nullopt;
  if (!error) error = document_id_error(edit.id, database.partitioned());
  if (!error) error = rights_error(author, edit);
  return error ? error : content_error(edit, database.settings());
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
  return too_large(edit);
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

Task<std::vector<EditResult>> commit_checked(Call& call, Database& database, const Author& author, Atomicity atomicity,
                                             std::vector<Edit> edits, EditErrors errors) {
  std::vector<EditResult> results(edits.size());
  const bool aborts = atomicity == Atomicity::all_or_nothing &&
                      std::ranges::any_of(errors, [](const auto& error) { return error.has_value(); });
  WriteRequest plain;
  std::vector<std::size_t> places;
  std::vector<std::size_t> designs;
  for (std::size_t i = 0; i < edits.size(); ++i) {
    if (errors[i] || aborts) {
      results[i] = std::move(errors[i]).value_or(batch_aborted());
    } else if (is_design_id(edits[i].id)) {
      designs.push_back(i);
    } else {
      plain.edits.push_back(std::move(edits[i]));
      places.push_back(i);
    }
  }

  if (!designs.empty()) {
    co_await call.offload([&](Budget& budget) {
      for (const auto i : designs) results[i] = write_design_document(database, std::move(edits[i]), budget);
    });
  }
  if (places.empty()) co_return results;
  plain.max_partition_size = database.settings().max_partition_size();
  plain.is_by_partition_member = author.partition_member;
  plain.local_owner = author.scope;
  plain.atomicity = atomicity;
  Pending<std::vector<EditResult>> committed(call.home());
  submit(database, std::move(plain), [deliver = committed.deliver()](std::vector<EditResult> written) {
    deliver.result_of([&] { return std::move(written); });
  });
  auto written = co_await committed;
  for (std::size_t i = 0; i < places.size(); ++i) results[places[i]] = std::move(written[i]);
  co_return results;
}

}  // namespace

void submit(const Database& database, WriteRequest request, WriteCallback done) {
  request.revs_limit = database.limits().revisions;
  cluster::send_edits(database.shared(), std::move(request), after_account_caches(database, std::move(done)));
}

std::optional<Error> content_error(const Edit& edit, const Settings& settings) {
  if (edit.body.size() - attachments_member(edit.body).text().size() > settings.max_document_size()) {
    return too_large(edit);
  }
  if (is_local_id(edit.id) && has_attachments(edit.body)) {
    return Error::bad_request("A local document cannot have attachments.");
  }
  if (edit.mode == EditMode::replicated && edit.revisions.empty() && !is_local_id(edit.id)) {
    return Error::bad_request("When `new_edits: false`, the document needs `_rev` or `_revisions` specified");
  }
  return std::nullopt;
}

Task<std::vector<EditResult>> write_documents(Call& call, Database& database, const Author& author,
                                              std::vector<Edit> edits, Atomicity atomicity) {
  if (atomicity == Atomicity::all_or_nothing) check_one_partition(database, edits);
  // Whatever route a write comes by, it must meet the validation functions that the database has now.
  if (database.design_catalog().is_stale() && !std::ranges::all_of(edits, is_local_id, &Edit::id)) {
    co_await call.offload([&](Budget& budget) { database.design_catalog().refresh(budget); });
  }
  std::vector<std::optional<Error>> errors;
  errors.reserve(edits.size());
  for (const auto& edit : edits) errors.push_back(edit_error(database, author, edit));
  if (is_replicator_database(database.name())) {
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

  const CommitEdits commit = [&](std::vector<Edit> validated, EditErrors refusals) {
    return commit_checked(call, database, author, atomicity, std::move(validated), std::move(refusals));
  };
  auto writing = needs_validation(database) ? validate_and_commit(call, database, author.user, atomicity,
                                                                  std::move(edits), std::move(errors), commit)
                                            : commit(std::move(edits), std::move(errors));
  co_return co_await writing;
}

Task<Revision> write_document(Call& call, Database& database, const Author& author, Edit edit) {
  std::vector<Edit> edits;
  edits.push_back(std::move(edit));
  auto results = co_await write_documents(call, database, author, std::move(edits));
  if (const auto* error = std::get_if<Error>(&results.front())) throw *error;
  co_return std::get<Revision>(std::move(results.front()));
}

EditResult write_document_blocking(Database& database, Edit edit) {
  auto budget = Budget::unlimited();
  auto error = edit_error(database, Author(), edit);
  EditedDocument stored(database, budget);
  if (!error && needs_attachments_resolved(edit)) error = attachments_error(database, edit, stored, budget);
  if (error) return std::move(*error);
  return commit_edit(database, std::move(edit));
}

void apply_mutation(const Database& database, Mutation mutation, ApplyCallback done) {
  const auto hash = routing_hash_of(mutation, database.partitioned());
  std::vector<Mutation> mutations;
  mutations.push_back(std::move(mutation));
  cluster::send_mutations(database.shared(), cluster::ShardSelection::of(hash), cluster::WriteKind::mutations,
                          std::move(mutations), after_account_caches(database, std::move(done)));
}

std::vector<EditResult> commit_edits(const Database& database, std::vector<Edit> edits, Scope local_owner) {
  const auto committed = std::make_shared<std::promise<std::vector<EditResult>>>();
  submit(database, {.edits = std::move(edits), .local_owner = std::move(local_owner)},
         [committed](std::vector<EditResult> results) { committed->set_value(std::move(results)); });
  return committed->get_future().get();
}

EditResult commit_edit(const Database& database, Edit edit) {
  std::vector<Edit> edits;
  edits.push_back(std::move(edit));
  return std::move(commit_edits(database, std::move(edits)).front());
}

}  // namespace sectional
