#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/async/call.hpp"
#include "config/settings.hpp"
#include "http/message/exchange.hpp"
#include "http/request/options.hpp"
#include "model/ids.hpp"
#include "server/limits/memory_allowance.hpp"
#include "server/node.hpp"
#include "server/rights/author.hpp"

namespace sectional {

class Database;

/// What a handler works with. It lives until the response has been sent.
struct Request {
  /// What a JSON body holds. Each value of a query may become a structure, while documents stay text.
  enum class Content { query, documents };

  Request(Node& on, Exchange& through);

  Node& node;
  Exchange& exchange;
  const RequestHead& head;
  const Settings& settings;
  Call call;

  Target target;
  Author author;
  /// Set on the routes of a database that must exist.
  std::shared_ptr<Database> database;
  /// The partition of a `/{db}/_partition/{key}` route.
  Scope scope;
  /// The path's segments that the route's other placeholders matched, in order.
  std::vector<std::string_view> arguments;

  /// For the body and what is made of it. Whatever makes much of a few bytes adds to it.
  MemoryClaim memory;
  /// The most bytes that the body may have, after gunzip.
  std::uint64_t body_limit;

  /// The handler that found the author's login.
  std::string_view authenticated_by;
  /// If not empty, the `Set-Cookie` of whatever the answer is.
  std::string cookie;

  /// Claims the memory for a body of this size. Throws `too_large` or `service_unavailable`.
  void claim_for_body(std::uint64_t bytes);
  /// Reads and unzips the body.
  Task<std::string> text_body();
  /// Reads, unzips and checks the body, which is missing if it is empty. The view lives as long as the request.
  Task<JsonView> json_body(Content content = Content::query);
  /// The same for a body that must be a JSON object, and must say so in `Content-Type`.
  Task<JsonView> json_object_body(Content content = Content::query);
  /// What either of those two has read, if anything.
  JsonView checked_body() const { return JsonView(body_); }
  /// The query string's options.
  Options options() const;
  /// Those of `body`, under the query string's.
  Options options(JsonView body) const;

  /// How long the work may take: the partition's limit, or the general one.
  Clock::duration time_limit() const;
  /// Starts that time afresh.
  void restart_clock();

  /// Counts the request as traffic of this document's partition, unless its route names one and is counted already.
  void note_traffic(std::string_view id) const;
  /// The same for one of the documents, picked at random.
  void note_traffic_among(std::span<const std::string> ids) const;

  /// For a route under `/_node/{name}`.
  bool names_this_node() const;
  /// Throws `not_found` unless it does.
  void require_this_node() const;

  /// Whether the body is gzipped. Throws `bad_content_type` for any other encoding.
  bool is_zipped() const;
  /// Throws `bad_content_type`.
  void require_json_content_type() const;
  /// Whether the client uses TLS, to this server or to a proxy that says so in `X-Forwarded-Proto`.
  bool is_secure() const;
  /// This server as the client named it, with a path that is encoded already.
  std::string url(std::string_view path) const;

 private:
  Task<std::string> raw_body();
  std::string unzip(std::string_view raw, Budget& budget);
  std::string parse_body(std::string_view text, Content content);

  std::string body_;
};

}  // namespace sectional
