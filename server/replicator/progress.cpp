#include "server/replicator/progress.hpp"

#include "model/json_writer.hpp"

namespace sectional::replicator {

void Progress::put_document_counts(JsonWriter& json) const {
  json.member("docs_read", docs_read).member("docs_written", docs_written);
  json.member("doc_write_failures", doc_write_failures);
  json.member("bulk_get_docs", bulk_get_docs).member("bulk_get_attempts", bulk_get_attempts);
}

void Progress::put_members(JsonWriter& json) const {
  json.member("revisions_checked", revisions_checked).member("missing_revisions_found", missing_revisions_found);
  put_document_counts(json);
  json.key("changes_pending");
  changes_pending ? json.value(*changes_pending) : json.null();
  json.key("checkpointed_source_seq").raw(checkpointed_seq);
  json.key("source_seq").raw(through_seq).key("through_seq").raw(through_seq);
}

}  // namespace sectional::replicator
