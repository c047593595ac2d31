#include "server/feeds/consumers.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "server/peers/shared_database.hpp"
#include "server/write/submission.hpp"

namespace sectional {
namespace {

/// Followed by the name, a slash and the slice.
const std::string kConsumerIds = std::string(kOwnLocalPrefix).append("consumer/");
constexpr std::size_t kMostConsumerNameBytes = 128;
constexpr std::uint64_t kMostCountedLag = 10'000;

std::string id_of(const Consumer& consumer) {
  return kConsumerIds + consumer.name + '/' + consumer.slice.text();
}

RowsRequest consumer_rows(const Scope& scope, std::string_view only = {}) {
  const auto prefix = only.empty() ? kConsumerIds : kConsumerIds + std::string(only) + '/';
  return {.scope = scope, .scan = {.ranges = {KeyRange::with_prefix(prefix)}}, .local = true};
}

/// A client may have written any local document under such an id. One that makes no sense is passed over.
void read_consumers(const Database& database, RowStream& rows, std::size_t limit, std::vector<Consumer>& into) {
  const auto tokens = database.tokens();
  for (const Row* row = nullptr; into.size() < limit && (row = rows.next()) != nullptr;) {
    const auto rest = row->id.substr(kConsumerIds.size());
    const auto slash = rest.find('/');
    const auto slice = Slice::parse(rest.substr(slash + 1));
    const auto document = rows.document();
    if (!slice || !document) continue;
    const JsonView body(document->body);
    into.push_back({std::string(rest.substr(0, slash)), *slice,
                    tokens->parse_own(body["last_seq"].string_or("")).value_or(0),
                    wall_time(body["seen"].as_integer().value_or(0))});
  }
}

}  // namespace

void check_consumer_name(std::string_view name) {
  if (name.empty() || name.size() > kMostConsumerNameBytes || name.find('/') != std::string_view::npos ||
      !is_utf8(name))
    throw Error::bad_request("A consumer's name is UTF-8 of 1 to 128 bytes, without a slash.");
}

void record_consumer(const Database& database, const Author& author, const Consumer& consumer,
                     std::function<void()> done) {
  // A partition's members can read its local documents.
  const auto token = database.token(consumer.since, author.scope ? TokenForm::masked : TokenForm::plain);
  auto body = json_object([&](JsonWriter& json) {
    json.member("last_seq", token).member("seen", database.time().wall().time_since_epoch().count());
  });
  WriteRequest request;
  request.edits.push_back({id_of(consumer), {}, false, std::move(body)});
  apply_limits(request, database, author);
  submit(database, std::move(request), [done = std::move(done)](const WriteAnswer& /*answer*/) { done(); });
}

std::vector<Consumer> list_consumers(const Database& database, const Scope& scope, std::size_t limit, Budget& budget,
                                     std::string_view only) {
  std::vector<Consumer> consumers;
  read_consumers(database, *database.shards(scope).rows(consumer_rows(scope, only), budget).rows, limit, consumers);
  return consumers;
}

std::vector<Consumer> list_hosted_consumers(const Database& database, std::size_t limit, Budget& budget) {
  std::vector<Consumer> consumers;
  const auto& shared = *database.shared();
  if (shared.looks_for_consumers <= 0) return consumers;
  --shared.looks_for_consumers;
  const auto request = std::make_shared<const RowsRequest>(consumer_rows({}));
  for (const auto& shard : database.hosted_shards())
    read_consumers(database, *shard.data->rows(request, budget).rows, limit, consumers);
  if (!consumers.empty()) shared.expect_consumers();
  return consumers;
}

ConsumerLag lag_of(const Database& database, const Scope& scope, const Consumer& consumer, Budget& budget) {
  const auto through = database.update_sequence(scope, budget);
  if (consumer.since >= through) return {};
  const auto changes = database.shards(scope).changes({.scope = scope,
                                                       .after = consumer.since,
                                                       .through = through,
                                                       .hashes = consumer.slice.hashes(),
                                                       .with_bodies = false},
                                                      budget);
  std::uint64_t count = 0;
  while (const auto* row = changes->next()) {
    // An estimate from sequences would tell a partition's members how often others write.
    if (++count <= kMostCountedLag || scope) continue;
    const auto counted_span = static_cast<double>(ByteReader(row->position).fixed64() - consumer.since);
    const auto estimate = static_cast<double>(count) * static_cast<double>(through - consumer.since) / counted_span;
    const auto counters = database.counters(scope, budget);
    const auto most = static_cast<double>(counters.documents + counters.deleted);
    return {std::max(count, static_cast<std::uint64_t>(std::min(estimate, most))), true};
  }
  return {count};
}

void forget_consumer(const Database& database, const Scope& scope, std::string_view name, Budget& budget) {
  std::vector<Edit> deletions;
  for (const auto& consumer : list_consumers(database, scope, Slice::kMostParts, budget, name))
    deletions.push_back({id_of(consumer), {}, true, "{}"});
  if (deletions.empty()) throw Error::not_found("There is no such consumer.");
  for (const auto& result : commit_edits(database, std::move(deletions), scope)) {
    if (const auto* error = std::get_if<Error>(&result)) throw *error;
  }
}

}  // namespace sectional
