#include "http/message/errors.hpp"

#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "http/message/refusals.hpp"

namespace sectional {
namespace {

constexpr std::size_t kMostReasonBytes = 4096;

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

}  // namespace

void put_error_members(JsonWriter& json, const Error& error) {
  metrics::count_if_refusal(error);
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
