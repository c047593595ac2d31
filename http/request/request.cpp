#include "http/request/request.hpp"

#include <fmt/format.h>

#include "base/async/waits.hpp"
#include "base/json/json_parse.hpp"
#include "http/message/gzip.hpp"
#include "model/not_found.hpp"
#include "server/catalog/database.hpp"
#include "server/cluster/cluster.hpp"

namespace sectional {
namespace {

/// A body is in memory three times: as received, as validated JSON, and as whatever is built from that.
constexpr std::size_t kBodyMemoryFactor = 3;
constexpr std::size_t kBodyBytesInTurn = 64 << 10;
/// The memory claimed for each JSON value: while it is validated, and as part of a parsed query.
constexpr std::size_t kCheckedValueBytes = 24;
constexpr std::size_t kQueryValueBytes = 256;
/// Bodies up to these sizes are not worth a pass to count their JSON values.
constexpr std::size_t kLargeQueryBytes = 4 << 10;
constexpr std::size_t kLargeDocumentsBytes = 1 << 20;

Error request_too_large() {
  return Error::too_large("the request entity is too large");
}

}  // namespace

Request::Request(Node& on, Exchange& through)
    : node(on),
      exchange(through),
      head(through.head()),
      settings(on.settings()),
      call(through.executor(), on.pool(), through.cancelled()),
      memory(on.memory(), nullptr),
      body_limit(settings.max_request_size()) {}

bool Request::is_zipped() const {
  if (kept_body_) return false;
  if (head.header_has("content-encoding", "gzip")) return true;
  if (head.header("content-encoding").empty() || head.header_has("content-encoding", "identity")) return false;
  throw Error(ErrorKind::unsupported_media_type, "bad_content_type",
              "Only gzip and identity content encodings are supported.");
}

void Request::claim_for_body(std::uint64_t bytes) {
  if (bytes > body_limit) throw request_too_large();
  memory.resize(std::max(memory.size(), kBodyMemoryFactor * bytes));
}

Task<std::string> Request::raw_body() {
  if (kept_body_) co_return *kept_body_;
  // An encoding that is not supported is refused before the body is read.
  std::ignore = is_zipped();
  if (head.content_length > body_limit) throw request_too_large();
  std::string raw;
  while (true) {
    const auto part = co_await exchange.read_body();
    if (part.empty()) break;
    claim_for_body(raw.size() + part.size());
    raw += part;
    // A large body may have arrived whole, and other connections must not wait until all of it is copied.
    if (raw.size() / kBodyBytesInTurn != (raw.size() - part.size()) / kBodyBytesInTurn) co_await yield_to(call.home());
  }
  // The time that the client took to send the body does not count against the timeout.
  reset_deadline();
  co_return raw;
}

std::string Request::unzip(std::string_view raw, Budget& budget) {
  Gunzipper gunzipper;
  gunzipper.feed(raw);
  std::string text;
  for (auto piece = gunzipper.next(); !piece.empty(); piece = gunzipper.next()) {
    claim_for_body(text.size() + piece.size());
    text += piece;
    budget.spend(1 + piece.size() / 128);
  }
  gunzipper.finish();
  return text;
}

std::string Request::parse_body(std::string_view text, Content content) {
  const auto for_text = memory.size();
  if (content == Content::query && text.size() > kLargeQueryBytes) {
    memory.resize(for_text + kQueryValueBytes * count_json_values(text));
  } else if (text.size() > kLargeDocumentsBytes) {
    memory.resize(std::min(for_text + kCheckedValueBytes * count_json_values(text), memory.most()));
  }
  auto checked = parse_json(text, settings.max_json_depth(), envelope_depth);
  if (content == Content::documents) memory.resize(for_text);
  return checked;
}

Task<std::string> Request::text_body() {
  auto raw = co_await raw_body();
  if (raw.empty() || kept_body_ || !is_zipped()) co_return raw;
  co_return co_await call.attempt([&](Budget& budget) { return unzip(raw, budget); });
}

Task<std::string_view> Request::keep_body() {
  if (!kept_body_) kept_body_ = co_await text_body();
  co_return *kept_body_;
}

Task<JsonView> Request::json_body(Content content) {
  const auto raw = co_await raw_body();
  if (raw.empty()) co_return JsonView();

  const bool zipped = !kept_body_ && is_zipped();
  body_ = co_await call.attempt([&](Budget& budget) {
    const auto unzipped = zipped ? unzip(raw, budget) : std::string();
    const std::string_view text = zipped ? unzipped : raw;
    budget.spend(text.size() / 128);
    return text.empty() ? std::string() : parse_body(text, content);
  });
  co_return JsonView(body_);
}

Task<JsonView> Request::json_object_body(Content content) {
  require_json_content_type();
  const auto body = co_await json_body(content);
  if (!body) throw Error::bad_request("The request needs a JSON body.");
  if (!body.is_object()) throw Error::bad_request("Request body must be a JSON object");
  co_return body;
}

Options Request::options(JsonView body) const {
  Options all(settings.max_json_depth());
  all.add(body);
  all.add(target);
  return all;
}

std::string Request::joined_arguments(std::size_t first) const {
  return fmt::to_string(fmt::join(std::span(arguments).subspan(first), "/"));
}

std::vector<Scope> Request::scopes() const {
  return partitions.empty() ? std::vector{scope} : std::vector<Scope>(partitions.begin(), partitions.end());
}

Clock::duration Request::time_limit() const {
  return std::chrono::milliseconds(is_by_partition() ? settings.partition_timeout_ms() : settings.request_timeout_ms());
}

PartitionShare* Request::name_document(std::string_view id) {
  if (!database->partitioned()) return nullptr;
  if (scope ? !scope->contains(id) && !is_local_id(id) : !author.reaches(id)) return nullptr;
  const auto partition = scope ? scope : PartitionKey::of_document(id);
  if (!partition) return nullptr;
  auto& share = name_partition(*partition);
  ++share.documents;
  return &share;
}

void Request::name_in_batch(std::string_view id, std::uint64_t bytes) {
  if (auto* share = name_document(id)) {
    share->is_of_batch = true;
    share->bytes_in += bytes;
  }
}

void Request::reset_deadline() {
  call.budget().set_deadline(Clock::now() + time_limit());
}

void Request::require_json_content_type() const {
  // A form in a browser cannot send this type, so another site cannot use a visitor's login.
  if (head.media_type() == "application/json") return;
  throw Error(ErrorKind::unsupported_media_type, "bad_content_type", "Content-Type must be application/json");
}

bool Request::names_this_node() const {
  const auto& name = target.segments.at(1);
  // Scripts spell out the names that a CouchDB has when it runs alone.
  const bool is_default = name == "nonode@nohost" || name == "couchdb@127.0.0.1" || name == "couchdb@localhost";
  return name == "_local" || name == node.name() || (is_default && node.cluster().is_standalone());
}

void Request::require_this_node() const {
  if (!names_this_node()) throw no_such_node(target.segments.at(1));
}

bool Request::is_secure() const {
  return exchange.peer().secure || head.header("x-forwarded-proto") == "https";
}

std::string Request::url(std::string_view path) const {
  const auto host = head.header("host");
  return (host.empty() ? "" : (is_secure() ? "https://" : "http://") + std::string(host)).append(path);
}

}  // namespace sectional
