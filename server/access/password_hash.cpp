#include "server/access/password_hash.hpp"

#include <algorithm>
#include <array>

#include "base/json/json_writer.hpp"
#include "base/text.hpp"

namespace sectional {
namespace {

using namespace std::string_view_literals;

constexpr auto kPbkdf2Prefix = "-pbkdf2"sv;
constexpr auto kSimplePrefix = "-hashed-"sv;

std::string derive(const PasswordHash& hash, std::string_view password) {
  return to_hex(hash.iterations == 0 ? sha1({password, hash.salt})
                                     : pbkdf2(hash.digest, password, hash.salt, hash.iterations));
}

std::optional<PasswordHash> parse_simple(std::string_view text) {
  const auto comma = text.find(',');
  if (comma == std::string_view::npos) return std::nullopt;
  return PasswordHash{Digest::sha1, std::string(text.substr(0, comma)), std::string(text.substr(comma + 1)), 0};
}

}  // namespace

std::optional<Digest> digest_named(std::string_view name) {
  if (name == "sha") return Digest::sha1;
  if (name == "sha224") return Digest::sha224;
  if (name == "sha256") return Digest::sha256;
  if (name == "sha384") return Digest::sha384;
  if (name == "sha512") return Digest::sha512;
  return std::nullopt;
}

PasswordHash PasswordHash::of(std::string_view password, std::string salt, int iterations) {
  PasswordHash hash{Digest::sha256, "", std::move(salt), iterations};
  hash.key = derive(hash, password);
  return hash;
}

bool PasswordHash::is_hash(std::string_view text) {
  return text.starts_with(kPbkdf2Prefix) || text.starts_with(kSimplePrefix);
}

std::optional<PasswordHash> PasswordHash::parse(std::string_view text) {
  if (text.starts_with(kSimplePrefix)) return parse_simple(text.substr(kSimplePrefix.size()));
  if (!text.starts_with(kPbkdf2Prefix)) return std::nullopt;
  text.remove_prefix(kPbkdf2Prefix.size());
  const auto dash = text.find('-');
  if (dash == std::string_view::npos || (dash > 0 && text[0] != ':')) return std::nullopt;
  const auto digest = dash == 0 ? Digest::sha1 : digest_named(text.substr(1, dash - 1));
  text.remove_prefix(dash + 1);
  const auto first = text.find(',');
  const auto last = text.rfind(',');
  const auto iterations = parse_integer<int>(text.substr(last + 1));
  if (!digest || first == last || !iterations || *iterations < 1) return std::nullopt;
  return PasswordHash{*digest, std::string(text.substr(0, first)),
                      std::string(text.substr(first + 1, last - first - 1)), *iterations};
}

std::optional<PasswordHash> PasswordHash::of_user(JsonView document) {
  const auto scheme = document["password_scheme"];
  const bool simple = !scheme || scheme.equals("simple");
  const auto key = document[simple ? "password_sha" : "derived_key"];
  const auto salt = document["salt"];
  if (!key.is_string() || !salt.is_string()) return std::nullopt;
  if (simple) return PasswordHash{Digest::sha1, key.as_string(), salt.as_string(), 0};

  const auto digest = digest_named(document["pbkdf2_prf"].string_or("sha"));
  const auto iterations = parse_integer<int>(document["iterations"].text());
  const bool wraps_simple = scheme.equals("simple+pbkdf2");
  if (!(scheme.equals("pbkdf2") || wraps_simple) || !digest || !iterations || *iterations < 1) return std::nullopt;
  return PasswordHash{*digest, key.as_string(), salt.as_string(), *iterations, wraps_simple};
}

bool PasswordHash::is_member(JsonView name) {
  constexpr std::array kNames{"password_scheme"sv, "password_sha"sv, "pbkdf2_prf"sv,
                              "derived_key"sv,     "iterations"sv,   "salt"sv};
  return std::ranges::any_of(kNames, [&](std::string_view known) { return name.equals(known); });
}

bool PasswordHash::matches(std::string_view password) const {
  if (wraps_simple) return secrets_equal(derive(*this, derive({Digest::sha1, {}, salt, 0}, password)), key);
  return secrets_equal(derive(*this, password), key);
}

std::string PasswordHash::text() const {
  return "-pbkdf2:sha256-" + key + ',' + salt + ',' + std::to_string(iterations);
}

void PasswordHash::put_members(JsonWriter& json) const {
  json.member("password_scheme", "pbkdf2").member("pbkdf2_prf", "sha256").member("iterations", iterations);
  json.member("derived_key", key).member("salt", salt);
}

}  // namespace sectional
