#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/async/call.hpp"
#include "config/settings.hpp"
#include "http/message/exchange.hpp"
#include "http/request/named_partitions.hpp"
#include "http/request/options.hpp"
#include "model/ids.hpp"
#include "query/query_report.hpp"
#include "server/catalog/sequence_token.hpp"
#include "server/limits/fair_shares.hpp"
#include "server/limits/memory_allowance.hpp"
#include "server/node.hpp"
#include "server/rights/author.hpp"

namespace sectional {

class Database;

/// The state of one request, as its handler sees it. It lives until the response has been sent.
struct Request {
  /// What a JSON body holds, which sets its memory cost: a query's values become structures, but documents stay text.
  enum class Content { query, documents };

  Request(Node& on, Exchange& through);

  Node& node;
  Exchange& exchange;
  const RequestHead& head;
  const Settings& settings;
  Call call;

  Target target;
  Author author;
  /// The database that the path names. Null if the route names none, or creates it.
  std::shared_ptr<Database> database;
  /// The partition that the request is confined to, by a `/{db}/_partition/{key}` path or a `partition` option.
  Scope scope;
  /// The partitions that a query without a scope lists, sorted and each once.
  std::vector<PartitionKey> partitions;
  /// The partitions that the request counts against. `admit_partitions` must follow each addition.
  NamedPartitions named;
  /// Paces the request's blocking work, if it concerns one partition or may.
  std::optional<FairPacer> pacer;
  /// The path's segments that the route's other placeholders matched, in order.
  std::vector<std::string_view> arguments;

  /// The memory claimed for the body and what is built from it. Code that expands a small input must add to the claim.
  MemoryClaim memory;
  /// The most bytes that the body may have, after gunzip.
  std::uint64_t body_limit;

  /// How many containers of a JSON body are around its documents, and do not count towards their depth.
  std::size_t envelope_depth = 0;

  /// The name of the authentication handler that found the author's login, or empty if none did.
  std::string_view authenticated_by;
  /// Set while a login is being checked, and so after one that failed. It is the name, or empty for a token.
  std::optional<std::string> tried_login;
  /// What the request has changed, for the audit log, where its route alone does not tell.
  struct Change {
    std::string_view action;
    std::string target;
    int status = 0;
  };
  std::vector<Change> changes;
  /// If not empty, the `Set-Cookie` value to send with the response, even with an error.
  std::string cookie;

  /// The id that the log and the response's `X-Couch-Request-ID` show.
  std::string_view log_id;
  /// What its query has done, and how long it has waited for indexes.
  QueryReport query;
  Clock::duration index_wait{};
  /// If another node has run the query and found it slow, that node's `query_details`.
  std::string remote_details;
  /// Its entry among the node's `RunningQueries`, if it has one.
  std::shared_ptr<void> running;

  /// Whether a partition's limits and timeout apply: it has a scope, or lists partitions.
  bool is_by_partition() const { return scope || !partitions.empty(); }
  /// The listed partitions, or else the one scope.
  std::vector<Scope> scopes() const;

  /// Claims the memory for a body of this size. Throws `too_large` or `service_unavailable`.
  void claim_for_body(std::uint64_t bytes);
  /// Reads and unzips the body.
  Task<std::string> text_body();
  /// The same, but the body can be read again afterwards. The view lives as long as the request.
  Task<std::string_view> keep_body();
  /// Reads, unzips and validates the body. An empty body gives a missing value. The view lives as long as the request.
  Task<JsonView> json_body(Content content = Content::query);
  /// Reads a JSON body that is required to be an object. Throws if it is not, or if `Content-Type` is not JSON.
  Task<JsonView> json_object_body(Content content = Content::query);
  /// The body that `json_body` or `json_object_body` has read, or a missing value before that.
  JsonView checked_body() const { return JsonView(body_); }
  /// The options in the query string and in `body`, if there is one. The query string takes precedence.
  Options options(JsonView body = {}) const;
  /// The `arguments` from `first` on, joined by slashes: an id or a name that spans several segments of the path.
  std::string joined_arguments(std::size_t first = 0) const;
  /// The form of the sequence tokens shown to the caller: masked if the caller's rights cover only a partition.
  TokenForm token_form() const { return author.partition_member ? TokenForm::masked : TokenForm::plain; }

  /// The request's timeout: the partition timeout if it `is_by_partition`, and otherwise the general one.
  Clock::duration time_limit() const;
  /// Sets the deadline to `time_limit()` from now.
  void reset_deadline();

  PartitionShare& name_partition(const PartitionKey& partition) { return named[partition.text()]; }
  /// Adds a document to `named`, and returns its partition's share. One that is outside the request's scope or its
  /// author's reach gives null, so that nobody uses up another partition's quota.
  PartitionShare* name_document(std::string_view id);
  /// The same for one of a batch's documents, with the bytes that it takes in the request.
  void name_in_batch(std::string_view id, std::uint64_t bytes = 0);

  /// Whether the `{name}` of a route under `/_node/{name}` is this node, by its name or an alias such as `_local`.
  bool names_this_node() const;
  /// Throws `not_found` unless the path names this node.
  void require_this_node() const;

  /// Whether the body is gzipped. Throws `bad_content_type` for any other encoding.
  bool is_zipped() const;
  /// Throws `bad_content_type`.
  void require_json_content_type() const;
  /// Whether the client uses TLS, to this server or to a proxy that says so in `X-Forwarded-Proto`.
  bool is_secure() const;
  /// The URL of `path` on this server, using the client's `Host` header. `path` must be percent-encoded already.
  std::string url(std::string_view path) const;

 private:
  Task<std::string> raw_body();
  std::string unzip(std::string_view raw, Budget& budget);
  std::string parse_body(std::string_view text, Content content);

  std::string body_;
  std::optional<std::string> kept_body_;
};

}  // namespace sectional
