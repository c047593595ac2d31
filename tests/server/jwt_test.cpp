#include "server/access/jwt.hpp"

#include <catch2/catch.hpp>

#include "base/text.hpp"
#include "tests/support/manual_time.hpp"

namespace sectional {

using namespace std::chrono_literals;

TEST_CASE("a token is valid from its nbf until just before its exp") {
  ManualTime time;
  const auto start = time.seconds_since_1970();
  const auto claims =
      R"({"sub":"ada","nbf":)" + std::to_string(start + 10) + R"(,"exp":)" + std::to_string(start + 70) + "}";
  const auto message = to_base64url(R"({"alg":"HS256"})") + '.' + to_base64url(claims);
  const auto token = message + '.' + to_base64url(hmac(Digest::sha256, "secret", message));
  const JwtVerifier verifier(SettingValues{{SettingName{"jwt_keys", "hmac:_default"}, to_base64("secret")}});

  CHECK_THROWS_WITH(verifier.verify(token, time.wall()), "nbf not in past");
  time.advance(10s);
  CHECK((verifier.verify(token, time.wall()).expires - time.wall()).count() == 60'000);
  time.advance(60s - 1ms);
  CHECK(verifier.verify(token, time.wall()).user.name.value() == "ada");
  time.advance(1ms);
  CHECK_THROWS_WITH(verifier.verify(token, time.wall()), "exp not in future");
}

}  // namespace sectional
