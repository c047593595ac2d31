#include "server/access/session_token.hpp"

#include <fmt/format.h>

#include "base/bytes.hpp"
#include "base/text.hpp"

namespace sectional {
namespace {

constexpr std::size_t kMacBytes = 32;
constexpr std::size_t kRandomBytes = 8;
/// A time below this counts seconds: as milliseconds, it would be in 1973.
constexpr std::int64_t kLeastMilliseconds = 100'000'000'000;

std::string claim_of(const Account& account, std::string_view session, WallTime issued) {
  return fmt::format("{}:{:X}:", account.name, issued.time_since_epoch().count()).append(session);
}

std::string mac_of(const Account& account, std::string_view claim, std::string_view secret) {
  const auto& hash = account.credential->hash();
  // The proxy's tokens are MACs of a bare name under the same secret, so this key must not be that secret.
  return hmac(Digest::sha256, sha256({secret, ":", hash.salt, ":", hash.key}), claim);
}

}  // namespace

std::string SessionToken::new_session(WallTime now) {
  std::string session;
  put_fixed64(session, static_cast<std::uint64_t>(now.time_since_epoch().count()));
  return session + random_bytes(kRandomBytes);
}

std::string SessionToken::issue(const Account& account, std::string_view session, std::string_view secret,
                                WallTime now) {
  const auto claim = claim_of(account, session, now);
  return to_base64url(claim + mac_of(account, claim, secret));
}

std::optional<SessionToken> SessionToken::parse(std::string_view text) {
  const auto bytes = from_base64(text).value_or("");
  const auto first = bytes.find(':');
  const auto second = bytes.find(':', first + 1);
  if (second == std::string::npos) return std::nullopt;
  const auto time = parse_integer<std::int64_t>(std::string_view(bytes).substr(first + 1, second - first - 1), 16);
  if (!time || *time < 0) return std::nullopt;
  const auto rest = bytes.substr(second + 1);
  if (*time < kLeastMilliseconds && rest.size() <= kMacBytes) {
    const WallTime issued{std::chrono::seconds(*time)};
    std::string session;
    put_fixed64(session, static_cast<std::uint64_t>(issued.time_since_epoch().count()));
    return SessionToken{bytes.substr(0, first), issued, session + std::string(kRandomBytes, '\0'), rest, true};
  }
  const auto session_bytes = rest.size() - std::min(rest.size(), kMacBytes);
  return SessionToken{bytes.substr(0, first), WallTime(std::chrono::milliseconds(*time)), rest.substr(0, session_bytes),
                      rest.substr(session_bytes)};
}

bool SessionToken::is_signed_for(const Account& account, std::string_view secret) const {
  if (is_couchdbs) {
    const auto claim = fmt::format("{}:{:X}", account.name, issued.time_since_epoch() / std::chrono::seconds(1));
    const auto key = std::string(secret) + account.credential->hash().salt;
    return secrets_equal(hmac(mac.size() == kMacBytes ? Digest::sha256 : Digest::sha1, key, claim), mac);
  }
  return secrets_equal(mac_of(account, claim_of(account, session, issued), secret), mac);
}

WallTime SessionToken::started() const {
  if (session.size() < sizeof(std::uint64_t)) return {};
  return WallTime(std::chrono::milliseconds(ByteReader(session).fixed64()));
}

}  // namespace sectional
