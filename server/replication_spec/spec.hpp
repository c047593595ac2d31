#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>

#include "server/replication_spec/endpoint.hpp"
#include "server/rights/author.hpp"

namespace sectional::replicator {

using Parameters = std::map<std::string, std::string>;

/// The members that name a proxy. Each may hold a password.
inline constexpr auto kProxyMembers = std::to_array<std::string_view>({"proxy", "source_proxy", "target_proxy"});

/// The members that say what a replication does.
inline constexpr auto kSpecMembers = std::to_array<std::string_view>(
    {"source", "target", "continuous", "create_target", "create_target_params", "doc_ids", "selector", "filter",
     "query_params", "winning_revs_only", "since_seq", "use_checkpoints", "checkpoint_interval", "connection_timeout",
     "retries_per_request", "worker_batch_size"});

/// What to replicate: the body of a `_replicate` request, or a document of a replicator database.
struct Spec {
  Endpoint source;
  Endpoint target;
  /// The user whose rights apply to an endpoint on this server.
  UserContext user;
  /// Who asked for the replication, and so must be allowed its URLs. Only in a document can it differ from `user`.
  UserContext owner;

  bool continuous = false;
  bool create_target = false;
  Parameters create_target_params;

  /// `_doc_ids`, `_selector`, `_design`, `_view`, `ddoc/name`, or empty.
  std::string filter;
  /// The body of each request to the feed, which holds the ids or the selector.
  std::string filter_body = "{}";
  Parameters query_params;
  bool winning_revs_only = false;

  /// The sequence to start after. Like every sequence here it is JSON: a peer's may be a string, a number or an array.
  std::string since_seq = "0";
  bool use_checkpoints = true;

  /// Where these have no value, the settings decide.
  std::optional<std::uint64_t> checkpoint_interval_ms;
  std::optional<std::uint64_t> connection_timeout_ms;
  std::optional<std::uint64_t> retries_per_request;
  std::optional<std::uint64_t> batch_size;

  /// A digest of the whole request and the user's name and roles. Unlike the ids, it changes with a password or option.
  std::string request_digest;

  /// Ignores unknown members, unless they are misspellings of known ones. Throws a 400 that names the fault.
  static Spec parse(JsonView json, UserContext user);

  /// Throws a 400 if the ends are partitions with different keys, since the target would refuse every document.
  void check_partitions() const;

  bool uses_rights() const { return source.is_local() || target.is_local(); }
  /// A digest of all that decides which revisions go where, so a new password keeps the checkpoint.
  std::string base_id(std::string_view node_uuid) const;
  /// `base_id`, followed by `+continuous` and `+create_target` where they apply.
  std::string job_id(std::string_view node_uuid) const;
};

}  // namespace sectional::replicator
