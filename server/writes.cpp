#include "server/writes.hpp"

#include <algorithm>
#include <future>
#include <map>

#include "config/settings.hpp"
#include "model/attachment.hpp"
#include "model/text.hpp"
#include "server/access/validation.hpp"
#include "server/attachment_edits.hpp"
#include "server/design_writes.hpp"
#include "server/replicator/document_rules.hpp"

namespace sectional {
namespace {

/// The results of one call, which the shards fill from their threads.
struct Results {
  std::vector<EditResult> all;
  std::atomic<std::size_t> shards_left;
  std::function<void()> done;
};

/// Edits, and their places among the results.
struct PlacedEdits {
  WriteRequest request;
  std::vector<std::size_t> places;

  void add(Edit edit, std::size_t place) {
    request.edits.push_back(std::move(edit));
    places.push_back(place);
  }
};

void submit(Shard& shard, PlacedEdits edits, const std::shared_ptr<Results>& results) {
  shard.write(std::move(edits.request), [results, places = std::move(edits.places)](std::vector<EditResult> part) {
    for (std::size_t i = 0; i < places.size(); ++i) results->all[places[i]] = std::move(part[i]);
    if (--results->shards_left == 0) results->done();
  });
}

void submit_to_each(const Database& database, const Layout& layout, PlacedEdits all,
                    const std::shared_ptr<Results>& results) {
  const auto& owner = all.request.local_owner;
  auto edits = std::exchange(all.request.edits, {});
  std::map<std::size_t, PlacedEdits> by_shard;
  for (std::size_t i = 0; i < edits.size(); ++i) {
    const auto number = layout.number_of(database.hash_of(owner ? owner->text() : edits[i].id));
    by_shard.try_emplace(number, all.request).first->second.add(std::move(edits[i]), all.places[i]);
  }
  results->shards_left = by_shard.size();
  for (auto& [number, part] : by_shard) submit(*layout.shards[number], std::move(part), results);
}

void submit(const Database& database, PlacedEdits edits, const std::shared_ptr<Results>& results) {
  edits.request.revs_limit = database.limits().revisions;
  database.map().write([&database, results, all = std::move(edits)](const Layout& layout) mutable {
    submit_to_each(database, layout, std::move(all), results);
  });
}

Error too_large(const Edit& edit) {
  return {ErrorKind::too_large, "document_too_large", excerpt(edit.id)};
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
  // Through a partition's route, an id of no partition is an id of another.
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

/// Throws unless the edits are all of one partition. An id that has none is refused later, as in any batch.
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

Task<std::vector<EditResult>> commit_judged(Call& call, Database& database, const Author& author, Atomicity atomicity,
                                            std::vector<Edit> edits, EditErrors errors) {
  Pending<void> committed(call.home());
  const auto results = std::make_shared<Results>(std::vector<EditResult>(edits.size()));
  results->done = [deliver = committed.deliver()] { deliver.result_of([] {}); };
  const bool aborts = atomicity == Atomicity::all_or_nothing &&
                      std::ranges::any_of(errors, [](const auto& error) { return error.has_value(); });
  PlacedEdits plain;
  std::vector<std::size_t> designs;
  for (std::size_t i = 0; i < edits.size(); ++i) {
    if (errors[i] || aborts) {
      results->all[i] = std::move(errors[i]).value_or(batch_aborted());
    } else if (is_design_id(edits[i].id)) {
      designs.push_back(i);
    } else {
      plain.add(std::move(edits[i]), i);
    }
  }

  if (!designs.empty()) {
    co_await call.offload([&](Budget& budget) {
      for (const auto i : designs) results->all[i] = write_design_document(database, std::move(edits[i]), budget);
    });
  }
  if (plain.places.empty()) co_return std::move(results->all);
  plain.request.max_partition_size = database.settings().max_partition_size();
  plain.request.limits_replicated_edits = author.partition_member;
  plain.request.local_owner = author.scope;
  plain.request.atomicity = atomicity;
  submit(database, std::move(plain), results);
  co_await committed;
  co_return std::move(results->all);
}

}  // namespace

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
  std::vector<std::optional<Error>> errors;
  errors.reserve(edits.size());
  for (const auto& edit : edits) errors.push_back(edit_error(database, author, edit));
  if (replicator::is_replicator_database(database.name())) {
    co_await call.offload([&](Budget& budget) {
      for (std::size_t i = 0; i < edits.size(); ++i) {
        if (!errors[i]) errors[i] = replicator::admit_document(database, author.user, edits[i], budget);
      }
    });
  }
  if (std::ranges::any_of(edits, needs_attachments_resolved)) {
    co_await call.offload([&](Budget& budget) {
      EditedDocument stored(database, budget);
      for (const auto i : places_by_document(edits)) {
        if (errors[i] || !needs_attachments_resolved(edits[i])) continue;
        errors[i] = attachments_error(database, edits[i], stored, budget);
      }
    });
  }

  const CommitEdits commit = [&](std::vector<Edit> judged, EditErrors refusals) {
    return commit_judged(call, database, author, atomicity, std::move(judged), std::move(refusals));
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
  database.map().write([hash, mutations = std::move(mutations), done = std::move(done)](const Layout& layout) mutable {
    layout.shards[layout.number_of(hash)]->apply(std::move(mutations), std::move(done));
  });
}

std::vector<EditResult> commit_edits(const Database& database, std::vector<Edit> edits) {
  if (edits.empty()) return {};
  const auto committed = std::make_shared<std::promise<void>>();
  const auto results = std::make_shared<Results>(std::vector<EditResult>(edits.size()));
  results->done = [committed] { committed->set_value(); };
  PlacedEdits all;
  for (std::size_t i = 0; i < edits.size(); ++i) all.add(std::move(edits[i]), i);
  submit(database, std::move(all), results);
  committed->get_future().wait();
  return std::move(results->all);
}

EditResult commit_edit(const Database& database, Edit edit) {
  std::vector<Edit> edits;
  edits.push_back(std::move(edit));
  return std::move(commit_edits(database, std::move(edits)).front());
}

}  // namespace sectional
