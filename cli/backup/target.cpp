#include "cli/backup/target.hpp"

#include <fmt/core.h>

#include "cli/common/console.hpp"
#include "model/ids.hpp"
#include "server/rights/security.hpp"

namespace sectional {

void post_frames(Remote& remote, std::string_view frames) {
  remote.json_of(remote.send({"POST", "/_restore", frames, {{"content-type", "application/octet-stream"}}}));
}

void pause_expiry(Remote& remote, JsonView rules) {
  remote.json("PUT", "/_expiry", fmt::format(R"({{"rules":{},"paused":true}})", rules.text()));
  print_message(fmt::format(R"(Expiry is paused. To resume it, PUT the rules of {}/_expiry again without "paused". )"
                            "With ?dry_run=true, that only counts what they would delete.",
                            remote.label()));
}

bool RestoreTarget::check() {
  if (is_audit_log_) return true;
  const auto reply = remote_.send({.method = "GET", .target = ""});
  if (reply.status == 404) return false;
  const auto text = remote_.json_of(reply);
  const JsonView info(text);
  const auto refusal = [&](const std::string& why) { return Error::bad_request(remote_.label() + " " + why); };
  if (info["doc_count"].as_integer() != 0 || info["doc_del_count"].as_integer() != 0 ||
      JsonView(remote_.json("GET", "/_local_docs?limit=1"))["rows"].size() > 0) {
    throw refusal("is not empty. Restore into a new database, or delete this one first.");
  }
  if (info["props"]["partitioned"].is_true() != description_.partitioned) {
    throw refusal(description_.partitioned ? "is not partitioned, and the backup is."
                                           : "is partitioned, and the backup is not.");
  }
  if (info["default_index_scope"].equals("global") != description_.global_by_default) {
    throw refusal("gives design documents another default scope than the backup's. Delete it first.");
  }
  const auto shards = static_cast<std::uint64_t>(info["cluster"]["q"].as_integer().value_or(0));
  if (shards_.value_or(shards) != shards) {
    throw refusal("exists with " + count_text(shards, "shard") + ". Leave --shards out, or delete it first.");
  }
  return true;
}

void RestoreTarget::restore_policies() {
  const backups::Description none;
  if (const auto rules = JsonView(description_.expiry)["rules"]; rules.size() > 0) pause_expiry(remote_, rules);
  if (description_.auto_purge != none.auto_purge) remote_.json("PUT", "/_auto_purge", description_.auto_purge);
  if (description_.quotas != none.quotas) remote_.json("PUT", "/_quotas", description_.quotas);
}

// A server may always refuse `_security`: that of `_users` is not editable by default. That is only a warning, since
// the data is restored all the same, and the database keeps the rights that it has.
void RestoreTarget::restore_security() {
  // A backup made by the first release may hold misspelt members, which the server refuses.
  const auto security = Security(JsonView(description_.security)).corrected_json();
  if (remote_.json("GET", "/_security") == security) return;
  const auto reply = remote_.send({"PUT", "/_security", security});
  try {
    remote_.json_of(reply);
  } catch (const Error& refusal) {
    if (reply.status != 403) throw;
    print_message(fmt::format("{} keeps its own _security, since the backup's was refused. {} The backup's is {}",
                              remote_.label(), refusal.reason(), security));
  }
}

void RestoreTarget::restore(const std::function<void()>& send_frames, bool pauses_replications) {
  if (is_audit_log_) return send_frames();
  // It is checked again, since reading the backup may have taken long.
  if (!check()) {
    remote_.json("PUT", fmt::format("?partitioned={}&q={}&default_index_scope={}{}", description_.partitioned,
                                    shards_.value_or(description_.shards),
                                    description_.global_by_default ? "global" : "partitioned",
                                    description_.copies > 0 ? "&n=" + std::to_string(description_.copies) : ""));
  }
  try {
    remote_.json("PUT", "/_revs_limit", description_.revs_limit);
    remote_.json("PUT", "/_purged_infos_limit", description_.purged_infos_limit);
    if (pauses_replications) remote_.json("PUT", "/_paused", "true");
    send_frames();
    restore_policies();
    // Last, so that a new database's members see it only once it is whole.
    restore_security();
  } catch (const std::exception&) {
    print_message(remote_.label() + " holds only a part of the backup. Delete it before you try again.");
    throw;
  }
  if (pauses_replications)
    print_message(fmt::format("Replications are paused. To resume them, PUT false to {}/_paused.", remote_.label()));

  const auto info = remote_.json("GET", "");
  const auto count = [&](JsonView number) { return static_cast<std::uint64_t>(number.as_integer().value_or(0)); };
  print_line(fmt::format("Restored {} to {}, in {}.", count_text(count(JsonView(info)["doc_count"]), "document"),
                         remote_.label(), count_text(count(JsonView(info)["cluster"]["q"]), "shard")));
}

}  // namespace sectional
