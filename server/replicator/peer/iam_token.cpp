#include "server/replicator/peer/iam_token.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/json/json_parse.hpp"
#include "base/json/json_view.hpp"
#include "base/text.hpp"

namespace sectional::replicator {

bool IamToken::renew_if_due() {
  if (time_.now() < renew_at_) return false;
  renew();
  return true;
}

void IamToken::renew() {
  constexpr std::int64_t kUsualLifeSeconds = 3600;
  const auto form = "grant_type=" + url_encode("urn:ibm:params:oauth:grant-type:apikey") +
                    "&response_type=cloud_iam&apikey=" + url_encode(api_key_);
  const auto asked = time_.now();
  const auto reply =
      client_.send({.method = "POST",
                    .body = form,
                    .headers = {{"content-type", "application/x-www-form-urlencoded"}, {"accept", "application/json"}},
                    .max_reply_bytes = 1 << 20});
  const auto text = parse_json_or_missing(reply.body, 16);
  const JsonView answer(text);
  auto token = answer["access_token"].string_or("");
  const auto fits_header = [](unsigned char next) { return std::isgraph(next) != 0; };
  if (!reply.ok() || token.empty() || !std::ranges::all_of(token, fits_header)) {
    const auto reason = "the IAM service of replicator/iam_token_url answered " + std::to_string(reply.status) +
                        " and gave no token. " + answer["errorMessage"].string_or("");
    throw reply.status >= 500 || reply.status == 429 ? Error::unavailable(reason)
                                                     : Error::internal("iam_error", reason);
  }
  const auto life =
      std::clamp<std::int64_t>(answer["expires_in"].as_integer().value_or(kUsualLifeSeconds), 1, kUsualLifeSeconds);
  text_ = std::move(token);
  renew_at_ = asked + std::chrono::milliseconds(life * 500);
}

}  // namespace sectional::replicator
