#include "server/access/jwt.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/json/json_parse.hpp"
#include "base/text.hpp"
#include "server/access/setting_list.hpp"

namespace sectional {
namespace {

constexpr std::size_t kMostDepth = 32;
constexpr std::string_view kDefaultClaims = "exp";

Error malformed() {
  return Error::bad_request("Malformed token");
}

std::string decode_object(std::string_view part) {
  auto json = parse_json_or_missing(from_base64(part).value_or(""), kMostDepth);
  if (!JsonView(json).is_object()) throw malformed();
  return json;
}

/// Splits at each dot that has no backslash before it.
std::vector<std::string> parse_path(std::string_view text) {
  std::vector<std::string> path(1);
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '.') {
      path.emplace_back();
    } else {
      path.back() += text.substr(i).starts_with("\\.") ? text[++i] : text[i];
    }
  }
  return path;
}

WallTime time_claim(JsonView claims, const std::string& name, WallTime otherwise) {
  const auto claim = claims[name];
  if (claim && !claim.is_number()) throw Error::bad_request("Invalid " + name + " claim");
  return claim ? wall_time_of(claim.as_double()) : otherwise;
}

/// A claim such as `aud` may list several values.
bool has_value(JsonView claim, std::string_view value) {
  return claim.equals(value) || std::ranges::any_of(claim.elements(), [&](JsonView one) { return one.equals(value); });
}

}  // namespace

JwtVerifier::JwtVerifier(const SettingValues& values) {
  for (const auto& [name, text] : values) {
    if (name.section != "jwt_keys") continue;
    try {
      const auto colon = name.key.find(':');
      keys_.try_emplace(name.key, colon == std::string::npos ? "" : name.key.substr(0, colon), text);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument("Setting jwt_keys/" + excerpt(name.key) + " " + error.what() + ".");
    }
  }
  if (const auto name = values.find({"jwt_auth", "roles_claim_name"}); name != values.end())
    roles_path_ = {name->second};
  if (const auto path = values.find({"jwt_auth", "roles_claim_path"}); path != values.end()) {
    roles_path_ = parse_path(path->second);
  }
  const auto list = values.find({"jwt_auth", "required_claims"});
  parse_required_claims(list != values.end() ? std::string_view(list->second) : kDefaultClaims);
}

void JwtVerifier::parse_required_claims(std::string_view list) {
  for (const auto& item : split_setting_list(list)) {
    const auto parts = split_setting_tuple(item);
    if (parts.empty() || parts.size() > 2 || parts[0].find_first_of("{}\" ") != std::string::npos) {
      throw std::invalid_argument(R"(Setting jwt_auth/required_claims must be a list such as exp, {iss, "Issuer"}.)");
    }
    required_.push_back({parts[0], parts.size() == 2 ? std::optional(parts[1]) : std::nullopt});
  }
}

// The algorithm chooses the family in which the key is looked up, so a public key is never taken for a secret.
void JwtVerifier::check_signature(JsonView header, std::string_view message, std::string_view signature) const {
  const auto algorithm = header["alg"].string_or("");
  const std::string family(JwtKey::family_for(algorithm));
  if (family.empty()) throw Error::bad_request("Invalid alg header parameter");
  if (header["crit"]) throw Error::bad_request("The token's crit header parameter is not supported.");
  const auto key = keys_.find(family + ':' + header["kid"].string_or("_default"));
  if (key == keys_.end()) throw Error::bad_request("Unknown kid");
  if (!key->second.verifies(algorithm, message, signature)) throw Error::bad_request("Bad signature");
}

void JwtVerifier::check_required_claims(JsonView header, JsonView claims) const {
  for (const auto& [name, value] : required_) {
    const auto claim = name == "alg" || name == "kid" || name == "typ" ? header[name] : claims[name];
    if (!claim) throw Error::bad_request("Missing " + name + " claim");
    if (value && !has_value(claim, *value)) throw Error::bad_request("Invalid " + name + " claim");
  }
  // RFC 7519, 4.1.3: an issuer signs the tokens of all its applications with the same key.
  if (claims["aud"] && std::ranges::count(required_, "aud", &RequiredClaim::name) == 0) {
    throw Error::bad_request(
        R"(Invalid aud claim: jwt_auth/required_claims must name this server's audience, as in exp, {aud, "orders"}.)");
  }
}

std::vector<std::string> JwtVerifier::roles_of(JsonView claims) const {
  for (const auto& name : roles_path_) claims = claims[name];
  if (!claims || claims.is_array_of_strings()) return claims.strings();
  throw Error::bad_request("The token's roles claim must be an array of strings.");
}

Authentication JwtVerifier::verify(std::string_view token, WallTime now) const {
  if (std::ranges::count(token, '.') != 2) throw malformed();
  const auto first = token.find('.');
  const auto last = token.rfind('.');
  const auto header = decode_object(token.substr(0, first));
  check_signature(JsonView(header), token.substr(0, last), token.substr(last + 1));
  const auto payload = decode_object(token.substr(first + 1, last - first - 1));
  const JsonView claims(payload);
  check_required_claims(JsonView(header), claims);
  const auto expires = time_claim(claims, "exp", WallTime::max());
  if (expires <= now) throw Error::unauthorized("exp not in future");
  if (time_claim(claims, "nbf", now) > now) throw Error::unauthorized("nbf not in past");
  const auto subject = claims["sub"].string_or("");
  if (subject.empty()) throw Error::unauthorized("Token missing sub claim.");
  return {{subject, roles_of(claims), true}, expires};
}

}  // namespace sectional
