#include "server/password_hash.hpp"

#include "model/crypto.hpp"
#include "model/text.hpp"

namespace sectional {
namespace {

constexpr std::string_view kSha256Prefix = "-pbkdf2:sha256-";
constexpr std::string_view kSha1Prefix = "-pbkdf2-";

std::string derive(const PasswordHash& hash, std::string_view password) {
  return to_hex((hash.sha256 ? pbkdf2_sha256 : pbkdf2_sha1)(password, hash.salt, hash.iterations));
}

}  // namespace

PasswordHash PasswordHash::of(std::string_view password, int iterations) {
  PasswordHash hash{true, "", random_uuid(), iterations};
  hash.key = derive(hash, password);
  return hash;
}

bool PasswordHash::is_hash(std::string_view text) {
  return text.starts_with("-pbkdf2") || text.starts_with("-hashed-");
}

std::optional<PasswordHash> PasswordHash::parse(std::string_view text) {
  const bool sha256 = text.starts_with(kSha256Prefix);
  if (!sha256 && !text.starts_with(kSha1Prefix)) return std::nullopt;
  text.remove_prefix((sha256 ? kSha256Prefix : kSha1Prefix).size());
  const auto first = text.find(',');
  const auto last = text.rfind(',');
  const auto iterations = parse_integer<int>(text.substr(last + 1));
  if (first == last || !iterations || *iterations < 1) return std::nullopt;
  return PasswordHash{sha256, std::string(text.substr(0, first)), std::string(text.substr(first + 1, last - first - 1)),
                      *iterations};
}

bool PasswordHash::matches(std::string_view password) const {
  return secrets_equal(derive(*this, password), key);
}

std::string PasswordHash::text() const {
  return std::string(sha256 ? kSha256Prefix : kSha1Prefix) + key + ',' + salt + ',' + std::to_string(iterations);
}

}  // namespace sectional
