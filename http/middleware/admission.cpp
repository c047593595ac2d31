#include "http/middleware/admission.hpp"

#include <algorithm>

#include "http/middleware/in_cluster.hpp"
#include "http/routing/handlers.hpp"
#include "server/catalog/database.hpp"
#include "server/limits/rate_limits.hpp"

namespace sectional {
namespace {

constexpr std::uint64_t kLongAnswerBytes = 256 << 10;
/// A long stream claims this many pieces of memory, since it also holds each shard's next row and that row's blocks.
constexpr std::uint64_t kPiecesOfStream = 4;

bool only_reads(const RequestHead& head, const Route& route) {
  // A copy of a partition needs only the right to read where it comes from.
  if (route.handler == handlers::copy_partition) return false;
  return route.access == Access::reader || route.access == Access::reader_or_writer || head.method == "GET";
}

}  // namespace

void admit(Request& request, const Route& route) {
  if (only_reads(request.head, route)) request.exchange.mark_read_only();
  if (!request.database) return;
  auto& database = *request.database;
  if (!is_read_for_other_node(request, &route)) request.node.rate_limits().admit(database.name(), database.usage());
  request.call.set_tenant(database.tenant());
  request.memory.assign_to(database.usage());
}

void claim_for_answer(const Request& request, const Response& response, MemoryClaim& claim) {
  if (request.database) claim.assign_to(request.database->usage());
  if (!request.exchange.is_read_only()) return;
  // A stream that starts with a small piece, such as a quiet feed, holds almost no memory.
  const bool is_long = response.rest && response.length.value_or(response.body.size()) >= kLongAnswerBytes;
  const std::uint64_t piece = response.body.size();
  claim.resize(std::min(is_long ? kPiecesOfStream * std::max(piece, kLongAnswerBytes) : piece, claim.most()));
}

}  // namespace sectional
