#pragma once

#include "http/request/request.hpp"
#include "server/shard/write_request.hpp"

namespace sectional {

using WriteFunction = Task<WriteAnswer> (*)(Call&, Database&, const Author&, WriteRequest);

/// Where a request writes, and as whom.
struct WriteTarget {
  Database& database;
  const Author& author;

  static WriteTarget of(const Request& request) { return {*request.database, request.author}; }
};

/// Carries out a request's write with `write`, and notes for the audit log what belongs there. While the request's
/// partition must give way to others, its large batches take turns, and go in small parts unless they are atomic.
Task<WriteAnswer> write_for(Request& request, WriteTarget target, WriteRequest edits, WriteFunction write);

/// The same for one edit. Returns its revision, or throws its error.
Task<Revision> write_edit(Request& request, WriteTarget target, Edit edit);

}  // namespace sectional
