#pragma once

#include <span>
#include <string_view>

#include "http/request/request.hpp"

namespace sectional {

/// Who may use a route. All but the first four are rights in the route's database or partition: see `Rights`.
enum class Access {
  anyone,
  logged_in,
  /// A server admin, or someone with the role `_metrics`.
  metrics,
  server_admin,
  /// Someone with any right there.
  member,
  reader,
  writer,
  reader_or_writer,
  /// Someone who may both read and write.
  editor,
  /// Someone who may write local documents.
  checkpointer,
  /// Someone who may read documents, or at least design documents.
  design_reader,
  designer,
  security_view,
  security_edit,
  database_admin,
};

/// Which node of a cluster answers a route.
enum class Place {
  /// The node that received the request, provided that it holds its lease.
  here,
  /// The node that received the request, with or without a lease.
  any_state,
  /// For a read of one partition or one document, the primary of its shard. Otherwise as `here`.
  primary,
  /// The node that the path names.
  named_node,
  every_node,
};

/// What a route is about, where the code around its handler must know.
enum class Subject {
  other,
  /// The one document, or attachment of it, whose id is the route's first argument. It needs no design documents.
  document,
  /// The documents whose ids are in the body. It needs no design documents but those that a write loads.
  documents,
  /// What a partition has used. Asking for that does not count against the partition.
  usage,
  /// Where a database's shards are. It needs no design documents.
  shard_map,
};

using Handler = Task<Response> (*)(Request&);

/// A pattern's segments are literal, or one of these:
///
///     {db}         a database that exists
///     {partition}  `{db}/_partition/{key}`, at the start
///     {scope}      either of those two
///     {ddoc}       a design document's id
///     {local}      a local document's id
///     {name}       anything
///     {...}        the remaining segments, at least one
///
/// The first pattern that matches a path is the only one tried. `GET` includes `HEAD`.
struct Route {
  std::string_view methods;
  std::string_view pattern;
  Access access;
  Handler handler;
  Place place = Place::here;
  Subject subject = Subject::other;
  /// If not empty, every request to the route is in the audit log, as this action.
  std::string_view action;
};

/// The whole API. `http/openapi/operations.cpp` says in one line what each route does.
std::span<const Route> routes();

}  // namespace sectional
