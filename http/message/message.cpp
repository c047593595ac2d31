#include "http/message/message.hpp"

#include "base/text.hpp"

namespace sectional {

std::string_view RequestHead::header(std::string_view lower_case_name) const {
  for (const auto& [name, value] : headers) {
    if (name == lower_case_name) return value;
  }
  return {};
}

std::string RequestHead::media_type() const {
  const auto value = header("content-type");
  return lower_case(value.substr(0, value.find_first_of("; \t")));
}

bool RequestHead::header_has(std::string_view lower_case_name, std::string_view lower_case_word) const {
  return lower_case(header(lower_case_name)).find(lower_case_word) != std::string::npos;
}

Response Response::of_json(std::string json, int status) {
  json += '\n';
  return {status, std::move(json)};
}

Response Response::ok(int status) {
  return of_json(R"({"ok":true})", status);
}

void put_header(std::string& out, std::string_view name, std::string_view value) {
  out.append(name).append(": ");
  for (const char next : value) {
    if (next >= 0x20 && next < 0x7f) {
      out += next;
    } else {
      out += '%';
      put_hex(out, {&next, 1});
    }
  }
  out += "\r\n";
}

}  // namespace sectional
