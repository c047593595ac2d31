#include "server/access/session_token.hpp"

#include <fmt/format.h>

#include "model/text.hpp"

namespace sectional {
namespace {

std::string claim_of(const Account& account, SessionToken::Time issued) {
  return fmt::format("{}:{:X}:", account.name, issued.time_since_epoch().count());
}

std::string mac_of(const Account& account, SessionToken::Time issued, std::string_view secret) {
  const auto& hash = account.credential->hash();
  // The proxy's tokens are MACs of a bare name under the same secret, so this key must not be that secret.
  return hmac(Digest::sha256, sha256({secret, ":", hash.salt, ":", hash.key}), claim_of(account, issued));
}

}  // namespace

std::string SessionToken::issue(const Account& account, std::string_view secret, Time now) {
  return to_base64url(claim_of(account, now) + mac_of(account, now, secret));
}

std::optional<SessionToken> SessionToken::parse(std::string_view text) {
  const auto bytes = from_base64(text).value_or("");
  const auto first = bytes.find(':');
  const auto second = bytes.find(':', first + 1);
  if (second == std::string::npos) return std::nullopt;
  const auto time = parse_integer<std::int64_t>(std::string_view(bytes).substr(first + 1, second - first - 1), 16);
  if (!time || *time < 0) return std::nullopt;
  return SessionToken{bytes.substr(0, first), Time(std::chrono::milliseconds(*time)), bytes.substr(second + 1)};
}

bool SessionToken::is_signed_for(const Account& account, std::string_view secret) const {
  return secrets_equal(mac_of(account, issued, secret), mac);
}

}  // namespace sectional
