#include "http/message/errors.hpp"

#include <array>
#include <atomic>

#include "base/json/json_writer.hpp"
#include "base/text.hpp"

namespace sectional {
namespace {

constexpr std::size_t kMostReasonBytes = 4096;

struct Refusal {
  ErrorCause cause;
  /// The limit's label in the metrics.
  std::string_view limit;
};

constexpr auto kRefusals = std::to_array<Refusal>({
    {ErrorCause::partition_size_limit, "partition_size"},
    {ErrorCause::index_limit, "indexes"},
    {ErrorCause::row_limit, "rows"},
    {ErrorCause::search_hit_limit, "search_hits"},
    {ErrorCause::time_limit, "time"},
    {ErrorCause::rate_limit, "rate"},
    {ErrorCause::login_limit, "logins"},
    {ErrorCause::document_size_limit, "document_size"},
    {ErrorCause::attachment_size_limit, "attachment_size"},
    {ErrorCause::request_memory_limit, "request_memory"},
    {ErrorCause::request_size_limit, "request_size"},
    {ErrorCause::json_depth_limit, "json_depth"},
    {ErrorCause::shard_limit, "shards"},
    {ErrorCause::connection_limit, "connections"},
    {ErrorCause::queue_limit, "queue"},
    {ErrorCause::disk_limit, "disk"},
});

auto& refusal_counts() {
  static std::array<std::atomic<std::uint64_t>, kRefusals.size()> all{};
  return all;
}

}  // namespace

int status_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::invalid:
      return 400;
    case ErrorKind::unauthorized:
      return 401;
    case ErrorKind::forbidden:
      return 403;
    case ErrorKind::not_found:
      return 404;
    case ErrorKind::method_not_allowed:
      return 405;
    case ErrorKind::conflict:
      return 409;
    case ErrorKind::precondition_failed:
      return 412;
    case ErrorKind::too_large:
      return 413;
    case ErrorKind::unsupported_media_type:
      return 415;
    case ErrorKind::range_not_satisfiable:
      return 416;
    case ErrorKind::expectation_failed:
      return 417;
    case ErrorKind::unprocessable:
      return 422;
    case ErrorKind::too_many_requests:
      return 429;
    case ErrorKind::head_too_large:
      return 431;
    case ErrorKind::internal:
      break;
    case ErrorKind::not_implemented:
      return 501;
    case ErrorKind::unavailable:
      return 503;
    case ErrorKind::insufficient_storage:
      return 507;
  }
  return 500;
}

void count_if_refusal(const Error& error) {
  for (std::size_t i = 0; i < kRefusals.size(); ++i) {
    if (error.cause() == kRefusals[i].cause) refusal_counts()[i].fetch_add(1, std::memory_order_relaxed);
  }
}

std::map<std::string_view, std::uint64_t> read_refusals() {
  std::map<std::string_view, std::uint64_t> refusals;
  for (std::size_t i = 0; i < kRefusals.size(); ++i) refusals[kRefusals[i].limit] = refusal_counts()[i];
  return refusals;
}

void put_error_members(JsonWriter& json, const Error& error) {
  count_if_refusal(error);
  json.member("error", error.name()).member("reason", excerpt(error.reason(), kMostReasonBytes));
}

Response error_response(const Error& error) {
  std::string body;
  JsonWriter json(body);
  put_error_members(json.begin_object(), error);
  json.end_object();
  auto response = Response::of_json(std::move(body), status_of(error.kind()));
  if (response.status == 429 || response.status == 503) response.add_header("Retry-After", "1");
  return response;
}

}  // namespace sectional
