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
  Pending<void>::Deliver deliver;
};

struct ShardEdits {
  WriteRequest request;
  std::vector<std::size_t> places;
};

void submit(Shard& shard, ShardEdits edits, const std::shared_ptr<Results>& results) {
  shard.write(std::move(edits.request), [results, places = std::move(edits.places)](std::vector<EditResult> part) {
    for (std::size_t i = 0; i < places.size(); ++i) results->all[places[i]] = std::move(part[i]);
    if (--results->shards_left == 0) results->deliver.result_of([] {});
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

std::optional<Error> attachments_error(const Database& database, Edit& edit, Budget& budget) {
  try {
    resolve_attachments(database, edit, budget);
  } catch (const Error& error) {
    return error;
  }
  if (edit.body.size() <= database.settings().max_document_size()) return std::nullopt;
  return too_large(edit);
}

Task<std::vector<EditResult>> commit_edits(Call& call, Database& database, const Author& author,
                                           std::vector<Edit> edits, EditErrors errors) {
  Pending<void> committed(call.home());
  const std::shared_ptr<Results> results(new Results{std::vector<EditResult>(edits.size()), 0, committed.deliver()});
  std::map<std::size_t, ShardEdits> by_shard;
  std::vector<std::size_t> designs;
  for (std::size_t i = 0; i < edits.size(); ++i) {
    if (errors[i]) {
      results->all[i] = std::move(*errors[i]);
    } else if (is_design_id(edits[i].id)) {
      designs.push_back(i);
    } else {
      auto& part = by_shard[database.shard_number(author.scope ? author.scope->text() : edits[i].id)];
      part.request.edits.push_back(std::move(edits[i]));
      part.places.push_back(i);
    }
  }

  if (!designs.empty()) {
    co_await call.offload([&](Budget& budget) {
      for (const auto i : designs) results->all[i] = write_design_document(database, std::move(edits[i]), budget);
    });
  }
  results->shards_left = by_shard.size();
  for (auto& [number, part] : by_shard) {
    part.request.revs_limit = database.revs_limit();
    part.request.max_partition_size = database.settings().max_partition_size();
    part.request.limits_replicated_edits = author.partition_member;
    part.request.local_owner = author.scope;
    submit(*database.shards()[number], std::move(part), results);
  }
  if (!by_shard.empty()) co_await committed;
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
                                              std::vector<Edit> edits) {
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
      for (std::size_t i = 0; i < edits.size(); ++i) {
        if (!errors[i] && needs_attachments_resolved(edits[i]))
          errors[i] = attachments_error(database, edits[i], budget);
      }
    });
  }

  const CommitEdits commit = [&](std::vector<Edit> judged, EditErrors refusals) {
    return commit_edits(call, database, author, std::move(judged), std::move(refusals));
  };
  auto writing = needs_validation(database)
                     ? validate_and_commit(call, database, author.user, std::move(edits), std::move(errors), commit)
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
  if (!error && needs_attachments_resolved(edit)) error = attachments_error(database, edit, budget);
  if (error) return std::move(*error);
  return commit_edit(database, std::move(edit));
}

EditResult commit_edit(const Database& database, Edit edit) {
  auto& shard = database.shard_of(edit.id);
  const auto result = std::make_shared<std::promise<EditResult>>();
  WriteRequest request{{}, database.revs_limit()};
  request.edits.push_back(std::move(edit));
  shard.write(std::move(request), [result](std::vector<EditResult> all) { result->set_value(std::move(all.front())); });
  return result->get_future().get();
}

}  // namespace sectional
