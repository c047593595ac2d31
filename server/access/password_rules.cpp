#include "server/access/password_rules.hpp"

#include "base/json/json_parse.hpp"
#include "base/json/json_view.hpp"
#include "base/text.hpp"

namespace sectional {
namespace {

/// A list of Erlang's strings and tuples is JSON once its tuples are written as arrays.
std::string as_json(std::string_view term) {
  std::string json(term);
  bool quoted = false;
  for (std::size_t i = 0; i < json.size(); ++i) {
    if (quoted && json[i] == '\\') {
      ++i;
    } else if (json[i] == '"') {
      quoted = !quoted;
    } else if (!quoted && (json[i] == '{' || json[i] == '}')) {
      json[i] = json[i] == '{' ? '[' : ']';
    }
  }
  return parse_json(json, 2);
}

std::invalid_argument malformed(const std::string& cause) {
  return std::invalid_argument(
      R"(Setting chttpd_auth/password_regexp must be a list such as [{".{10,}", "Too short."}, "\\d"]. )" + cause);
}

}  // namespace

PasswordRules::PasswordRules(std::string_view setting) {
  if (trim(setting).empty()) return;
  try {
    const auto json = as_json(setting);
    if (!JsonView(json).is_array()) throw malformed("It has no brackets.");
    for (const auto item : JsonView(json).elements()) {
      const auto pattern = item.is_array() ? item.at(0) : item;
      const auto reason = item.at(1);
      if (!pattern.is_string() || (reason && !reason.is_string()) || item.size() > 2) {
        throw malformed("An item is a pattern, or a pattern with a reason.");
      }
      rules_.push_back({mango::Regex(pattern.as_string()), reason ? " " + reason.as_string() : ""});
    }
  } catch (const Error& error) {
    throw malformed(error.reason());
  }
}

std::optional<Error> PasswordRules::error_of(std::string_view password, Budget& budget) const {
  for (const auto& [pattern, reason] : rules_) {
    if (!pattern.search(password, budget))
      return Error::bad_request("Password does not conform to requirements." + reason);
  }
  return std::nullopt;
}

}  // namespace sectional
