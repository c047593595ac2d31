#include "http/api/documents/keyed_write.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "base/crypto/crypto.hpp"
#include "base/text.hpp"
#include "http/api/common/new_ids.hpp"
#include "http/message/errors.hpp"
#include "server/write/writes.hpp"

namespace sectional {
namespace {

constexpr std::string_view kKeyHeader = "idempotency-key";
constexpr std::size_t kMostKeyBytes = 255;
constexpr std::size_t kDigestBytes = 16;

/// A digest of the caller, their key, and where it counts.
std::string digest_of_key(const Request& request, std::string_view place) {
  const auto key = request.head.header(kKeyHeader);
  if (key.size() > kMostKeyBytes) throw Error::bad_request("An Idempotency-Key has at most 255 bytes.");
  std::string parts(1, request.author.user.name ? 'u' : 'a');
  put_sized(parts, request.author.user.name.value_or(""));
  put_sized(parts, key);
  put_sized(parts, place);
  return sha256({parts}).substr(0, kDigestBytes);
}

/// A digest of all that says what the request is to do. A body that was streamed counts by its edit.
std::string digest_of_request(const Request& request, const Edit& first) {
  const auto& head = request.head;
  std::string parts;
  put_sized(parts, head.method);
  // The database's name is left out, since a restore may change it.
  for (const auto& segment : std::span(request.target.segments).subspan(1)) put_sized(parts, segment);
  for (const auto& [name, value] : request.target.parameters) put_sized(parts, name + '=' + value);
  for (const auto* name : {"if-match", "if-none-match", "destination"}) put_sized(parts, head.header(name));
  put_sized(parts, head.media_type());
  if (head.method != "COPY") {
    for (const auto& [name, blob] : first.blobs) put_sized(parts, blob.digest);
  }
  const bool is_multipart = head.media_type() == "multipart/related";
  if (is_multipart && !first.revisions.empty()) put_sized(parts, first.revisions.newest().text());
  return sha256({parts, is_multipart ? first.body : request.checked_body().text()}).substr(0, kDigestBytes);
}

Idempotency idempotency_of(const Request& request, const Edit& first) {
  if (is_design_id(first.id)) refuse_idempotency_key(request, "a design document");
  // The answer is kept in the document's partition, even if it is a refusal.
  if (!request.author.reaches(first.id)) throw out_of_reach();
  const bool is_partitioned = request.database->partitioned();
  const auto partition = request.scope ? request.scope : is_partitioned ? PartitionKey::of_document(first.id) : Scope();
  const auto& place = partition ? partition->text() : first.id;
  return {digest_of_key(request, place), digest_of_request(request, first), partition, routing_hash(place)};
}

Task<WriteAnswer> write_with_key(Request& request, WriteRequest edits, WriteFunction write,
                                 std::optional<Error> refusal) {
  auto key = idempotency_of(request, edits.edits.front());
  auto answer = refusal ? WriteAnswer::of_failure(edits.edits.size(), *refusal) : WriteAnswer();
  if (!refusal) {
    edits.idempotency = key;
    auto writing = write_for(request, WriteTarget::of(request), std::move(edits), write);
    answer = co_await writing;
  }
  const auto* error = answer.error();
  const bool is_settled = error == nullptr || answer.is_repeat || error->kind() == ErrorKind::unprocessable;
  // A fault of the server is not kept, so that the next try can succeed.
  if (is_settled || std::ranges::any_of(answer.results, is_server_fault)) co_return answer;
  key.refusals = std::move(answer.results);
  WriteRequest keep{.idempotency = std::move(key)};
  auto keeping = write_documents(request.call, *request.database, request.author, std::move(keep));
  co_return co_await keeping;
}

}  // namespace

bool has_idempotency_key(const Request& request) {
  return !request.head.header(kKeyHeader).empty();
}

void refuse_idempotency_key(const Request& request, std::string_view what) {
  if (!has_idempotency_key(request)) return;
  throw Error::bad_request("An Idempotency-Key cannot be honoured for " + std::string(what) +
                           ". It holds for the write of one document, a patch, a transaction or an atomic batch.");
}

std::string new_document_id(const Request& request) {
  if (request.scope) return request.scope->id_prefix() + time_ordered_uuid();
  return has_idempotency_key(request) ? to_hex(digest_of_key(request, "")) : new_id(request.settings);
}

Task<std::optional<Error>> refusal_in(const Request& request, Task<void> check) {
  try {
    co_await check;
    co_return std::nullopt;
  } catch (const Error& error) {
    if (error.is_server_fault() || !has_idempotency_key(request)) throw;
    co_return error;
  }
}

Task<WriteAnswer> write_once(Request& request, WriteRequest edits, WriteFunction write, std::optional<Error> refusal) {
  if (has_idempotency_key(request) && !edits.edits.empty())
    return write_with_key(request, std::move(edits), write, std::move(refusal));
  if (refusal) throw *refusal;
  return write_for(request, WriteTarget::of(request), std::move(edits), write);
}

Response failure_response(const WriteAnswer& answer) {
  if (!answer.is_repeat) throw *answer.error();
  return marking_repeat(error_response(*answer.error()), answer);
}

Response marking_repeat(Response response, const WriteAnswer& answer) {
  if (answer.is_repeat) response.add_header("Idempotent-Replayed", "true");
  return response;
}

}  // namespace sectional
