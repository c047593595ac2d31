#include "http/api/documents/update_function.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace sectional {
namespace {

/// Headers that an update function may not set, because they frame the message or would act on the whole origin.
constexpr auto kReservedHeaders = std::to_array<std::string_view>(
    {"alt-svc", "clear-site-data", "connection", "content-length", "content-security-policy", "date", "keep-alive",
     "nel", "report-to", "server", "set-cookie", "strict-transport-security", "trailer", "transfer-encoding",
     "upgrade"});

void add_returned_header(Response& response, const std::string& name, const std::string& value) {
  const auto lower = lower_case(name);
  if (lower.empty() || lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos) {
    throw render_error("`" + excerpt(name) + "` is not a header's name.");
  }
  if (lower == "content-type") {
    const auto is_printable = [](char next) { return next >= 0x20 && next < 0x7f; };
    if (!std::ranges::all_of(value, is_printable)) throw render_error("`Content-Type` must be printable ASCII.");
    response.content_type = value;
  } else if (std::ranges::count(kReservedHeaders, lower) == 0 && !lower.starts_with("access-control-")) {
    response.add_header(lower == "cache-control" ? "Cache-Control" : name, value);
  }
}

Response returned_body(JsonView returned) {
  if (const auto json = returned["json"]) return Response::of_json(std::string(json.text()));
  if (const auto base64 = returned["base64"]) {
    auto bytes = base64.is_string() ? from_base64(base64.as_string()) : std::nullopt;
    if (!bytes) throw render_error("The response's `base64` is not Base64.");
    return {200, std::move(*bytes), "application/binary"};
  }
  const auto text = returned.is_object() ? returned["body"] : returned;
  if (text && !text.is_string()) throw render_error("The response, or its `body`, must be a string.");
  return {200, text ? text.as_string() : "", "text/html; charset=utf-8"};
}

}  // namespace

Error render_error(const std::string& reason) {
  return Error::internal("render_error", reason);
}

Response update_response(JsonView returned, int default_status) {
  auto response = returned_body(returned);
  const auto code = returned["code"];
  const auto status = code ? code.as_integer().value_or(0) : default_status;
  if (status < 200 || status > 599) throw render_error("The response's `code` must be from 200 to 599.");
  response.status = static_cast<int>(status);
  if (status == 204 || status == 304) response.body.clear();
  for (const auto& [name, value] : returned["headers"].members()) {
    add_returned_header(response, name.as_string(), value.is_string() ? value.as_string() : std::string(value.text()));
  }
  response.add_header("Content-Security-Policy", "sandbox");
  response.add_header("X-Content-Type-Options", "nosniff");
  return response;
}

}  // namespace sectional
