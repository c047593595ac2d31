#include "server/replicator/progress.hpp"

#include "base/json/json_writer.hpp"

namespace sectional::replicator {

void Progress::put_document_counts(JsonWriter& json) const {
  json.member("docs_read", docs_read).member("docs_written", docs_written);
  json.member("bulk_get_docs", bulk_get_docs).member("bulk_get_attempts", bulk_get_attempts);
}

void Progress::put_failures(JsonWriter& json) const {
  json.member("doc_write_failures", total_write_failures());
  if (last_write_failure) json.key("last_write_failure").raw(last_write_failure->json());
}

void Progress::put_members(JsonWriter& json) const {
  json.member("revisions_checked", revisions_checked).member("missing_revisions_found", missing_revisions_found);
  put_document_counts(json);
  put_failures(json);
  json.key("changes_pending");
  changes_pending ? json.value(*changes_pending) : json.null();
  json.key("checkpointed_source_seq").raw(checkpointed_seq);
  json.key("source_seq").raw(through_seq).key("through_seq").raw(through_seq);
}

}  // namespace sectional::replicator
