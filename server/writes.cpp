#include "server/writes.hpp"

#include <map>

#include "config/settings.hpp"
#include "model/text.hpp"
#include "server/design_writes.hpp"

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

}  // namespace

std::optional<Error> content_error(const Edit& edit, const Settings& settings) {
  if (edit.body.size() > settings.max_document_size()) {
    return Error(ErrorKind::too_large, "document_too_large", excerpt(edit.id));
  }
  if (edit.mode == EditMode::replicated && edit.revisions.empty() && !is_local_id(edit.id)) {
    return Error::bad_request("When `new_edits: false`, the document needs `_rev` or `_revisions` specified");
  }
  return std::nullopt;
}

Task<std::vector<EditResult>> write_documents(Call& call, Database& database, std::vector<Edit> edits) {
  Pending<void> committed(call.home());
  const std::shared_ptr<Results> results(new Results{std::vector<EditResult>(edits.size()), 0, committed.deliver()});
  std::map<std::size_t, ShardEdits> by_shard;
  std::vector<std::size_t> designs;
  for (std::size_t i = 0; i < edits.size(); ++i) {
    auto error = document_id_error(edits[i].id, database.partitioned());
    if (!error) error = content_error(edits[i], database.settings());
    if (error) {
      results->all[i] = std::move(*error);
    } else if (is_design_id(edits[i].id)) {
      designs.push_back(i);
    } else {
      auto& part = by_shard[database.shard_number(edits[i].id)];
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
    submit(*database.shards()[number], std::move(part), results);
  }
  if (!by_shard.empty()) co_await committed;
  co_return std::move(results->all);
}

Task<Revision> write_document(Call& call, Database& database, Edit edit) {
  std::vector<Edit> edits;
  edits.push_back(std::move(edit));
  auto results = co_await write_documents(call, database, std::move(edits));
  if (const auto* error = std::get_if<Error>(&results.front())) throw *error;
  co_return std::get<Revision>(std::move(results.front()));
}

}  // namespace sectional
