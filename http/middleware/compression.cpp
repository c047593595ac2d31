#include "http/middleware/compression.hpp"

#include "base/text.hpp"
#include "http/middleware/authorisation.hpp"
#include "http/middleware/cors.hpp"
#include "server/catalog/database.hpp"
#include "server/rights/security.hpp"

namespace sectional {
namespace {

/// A smaller answer fits in one packet anyway.
constexpr std::size_t kLeastCompressedBytes = 1400;

/// Whether `Accept-Encoding` gives gzip a weight above 0, by its name or else as `*`.
bool accepts_gzip(const RequestHead& head) {
  std::optional<bool> by_name;
  bool by_star = false;
  for_each_piece(head.header("accept-encoding"), ',', [&](std::string_view item) {
    const auto coding = lower_case(trim(item.substr(0, item.find(';'))));
    const auto equals = item.find('=');
    const bool has_weight =
        equals == std::string_view::npos || item.find_first_of("123456789", equals) != std::string_view::npos;
    if (coding == "gzip") by_name = has_weight;
    if (coding == "*") by_star = has_weight;
  });
  return by_name.value_or(by_star);
}

/// Compression shrinks an answer more if a guess in it matches a secret in it. Whoever can place a guess, and see the
/// size on the network, can so read the secret. A foreign page places one in its request, and a partition's member in a
/// document that is sent beside those of other partitions.
bool size_could_leak(const Request& request) {
  if (shows_secrets(request) || is_from_foreign_page(request)) return true;
  const bool is_of_one_partition =
      request.scope || (request.named.size() == 1 && request.named.begin()->second.documents > 0);
  return !is_of_one_partition && request.database->security()->has_partition_members();
}

}  // namespace

void choose_encoding(const Request& request, Response& response) {
  if (!response.rest && response.body.size() < kLeastCompressedBytes) return;
  const bool is_json = response.content_type == "application/json" || response.content_type == "text/event-stream";
  // A peer with a user is the server's own replicator, or another node.
  if (!is_json || response.stays_plain || response.length || !request.database || request.exchange.peer().user) return;
  if (!request.settings.compress_responses.is("true") || size_could_leak(request)) return;
  response.add_header("Vary", "Accept-Encoding");
  response.is_gzipped = request.head.method != "HEAD" && accepts_gzip(request.head);
  if (response.is_gzipped) response.add_header("Content-Encoding", "gzip");
}

}  // namespace sectional
