#include "server/replicator/peer/peer_session.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>

#include "base/async/stop.hpp"
#include "base/json/json_parse.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "server/replicator/peer/refusal.hpp"

namespace sectional::replicator {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kCookieStart = "AuthSession=";
constexpr int kMostRedirects = 5;
constexpr std::chrono::milliseconds kFirstRetryDelay = 250ms;
constexpr std::chrono::milliseconds kFirstThrottledDelay = 100ms;
constexpr std::chrono::milliseconds kLongestRetryDelay = 30s;
constexpr std::chrono::seconds kLongestRetryAfter = 1h;
/// A request that has met nothing but 429 for this long fails.
constexpr auto kLongestThrottling = 10min;
constexpr std::chrono::milliseconds kFirstSpacing = 20ms;
constexpr std::chrono::milliseconds kLongestSpacing = 500ms;

std::chrono::milliseconds take_and_double(std::chrono::milliseconds& delay) {
  return std::exchange(delay, std::min(2 * delay, kLongestRetryDelay));
}

bool is_transient(int status) {
  return status == 408 || (status >= 500 && status != 501);
}

bool is_redirect(int status) {
  return status == 301 || status == 302 || status == 307 || status == 308;
}

std::chrono::milliseconds lifetime_of(std::string_view set_cookie) {
  constexpr std::string_view kAttribute = "max-age=";
  const auto text = lower_case(set_cookie);
  const auto start = text.find(kAttribute);
  const auto rest = start == std::string::npos ? "" : text.substr(start + kAttribute.size());
  return std::chrono::seconds(parse_integer<std::uint32_t>(rest.substr(0, rest.find(';'))).value_or(600));
}

/// `error: reason`, or nothing for a body that is not in CouchDB's shape.
std::string stated_error(const std::string& body) {
  const auto text = parse_json_or_missing(body, 16);
  const auto reason = JsonView(text)["reason"];
  return JsonView(text)["error"].string_or("") + (reason.is_string() ? ": " + reason.as_string() : "");
}

void add_default(Headers& headers, const std::string& name, const std::string& value) {
  if (std::ranges::count(headers, name, &Headers::value_type::first) == 0) headers.emplace_back(name, value);
}

}  // namespace

PeerSession::PeerSession(const Endpoint& endpoint, Options options, const std::stop_token& stop)
    : endpoint_(endpoint),
      client_(options.connection, stop),
      time_(options.time),
      retries_(options.retries),
      before_try_(std::move(options.before_try)),
      stop_(stop) {
  if (endpoint.iam_api_key.empty()) return;
  options.connection.origin = options.iam_token_url;
  token_.emplace(endpoint.iam_api_key, std::move(options.connection), time_, stop);
}

HttpReply PeerSession::send(const HttpRequest& request, const std::function<void()>& check_body) {
  const auto stop_waiting = time_.now() + kLongestThrottling;
  auto retry_delay = kFirstRetryDelay;
  auto throttled_delay = kFirstThrottledDelay;
  for (auto tries_left = retries_;;) {
    auto reply = try_once(request, check_body, tries_left == 0);
    const std::chrono::milliseconds asked = reply ? std::min(reply->retry_after(), kLongestRetryAfter) : 0s;
    if (reply && reply->status == 429) {
      if (time_.now() >= stop_waiting) throw failure(request, *reply);
      spacing_ = std::clamp(2 * spacing_, kFirstSpacing, kLongestSpacing);
      pause(stop_, asked > 0ms ? asked : take_and_double(throttled_delay));
    } else if (!reply || (tries_left > 0 && is_transient(reply->status))) {
      --tries_left;
      pause(stop_, std::max(asked, take_and_double(retry_delay)));
    } else {
      spacing_ = spacing_ * 3 / 4;
      return std::move(*reply);
    }
  }
}

/// Returns nothing after a failure of the network. On the last try it throws instead.
std::optional<HttpReply> PeerSession::try_once(const HttpRequest& request, const std::function<void()>& check_body,
                                               bool is_last) {
  if (spacing_ > 0ms) pause(stop_, spacing_);
  before_try_();
  try {
    auto reply = token_ ? send_with_token(*token_, request) : send_logged_in(request);
    if (check_body && reply.status == 200) check_body();
    return reply;
  } catch (const Error& error) {
    if (!is_last && error.kind() == ErrorKind::unavailable) return std::nullopt;
    throw replication_failed("Cannot use " + endpoint_.label + ": " + redact(error.reason()));
  }
}

HttpReply PeerSession::send_logged_in(const HttpRequest& request) {
  const bool due = endpoint_.login && time_.now() >= next_login_;
  if (due) {
    if (auto reply = log_in(); reply.status == 429) return reply;
  }
  auto reply = send_following_redirects(request);
  if (reply.status == 401 && !cookie_.empty()) {
    // A cookie that is refused although it is new will never work, as where a proxy in front wants the password.
    if (due) {
      cookie_.clear();
    } else if (auto login = log_in(); login.status == 429) {
      return login;
    }
    reply = send_following_redirects(request);
  }
  if (!cookie_.empty()) keep_cookie(reply);
  return reply;
}

HttpReply PeerSession::send_with_token(IamToken& token, const HttpRequest& request) {
  const bool is_new = token.renew_if_due();
  auto reply = send_following_redirects(request);
  if (reply.status != 401 || is_new) return reply;
  token.renew();
  return send_following_redirects(request);
}

HttpReply PeerSession::send_following_redirects(HttpRequest request) {
  add_default(request.headers, "accept", "application/json");
  if (request.method != "GET") add_default(request.headers, "content-type", "application/json");
  for (auto& header : credentials()) request.headers.push_back(std::move(header));
  for (int hops = 0;; ++hops) {
    auto reply = client_.send(request);
    if (!is_redirect(reply.status) || hops == kMostRedirects) return reply;
    auto next = endpoint_.redirect(request.target, reply.header("location"));
    if (!next) throw Error::internal("redirect", "it redirects to another host, port or scheme. Give that URL instead");
    request.target = std::move(*next);
  }
}

HttpReply PeerSession::log_in() {
  std::string body;
  JsonWriter json(body);
  json.begin_object().member("name", endpoint_.login->name).member("password", endpoint_.login->password).end_object();
  const auto root = endpoint_.database_path.substr(0, endpoint_.database_path.rfind('/'));
  cookie_.clear();
  next_login_ = Deadline::min();
  HttpRequest request{"POST", root + "/_session", body, endpoint_.headers};
  request.headers.emplace_back("content-type", "application/json");
  auto reply = client_.send(request);
  if (reply.status != 429) next_login_ = time_.now() + 1h;
  if (reply.ok()) keep_cookie(reply);
  return reply;
}

void PeerSession::keep_cookie(const HttpReply& reply) {
  for (const auto& [name, value] : reply.headers) {
    if (name != "set-cookie" || !value.starts_with(kCookieStart)) continue;
    const auto cookie = value.substr(0, value.find(';'));
    if (cookie == kCookieStart) continue;
    cookie_ = cookie;
    // An open database takes an expired cookie for an anonymous caller's, and then refuses documents one by one.
    next_login_ = time_.now() + lifetime_of(value) / 2;
  }
}

Headers PeerSession::credentials() const {
  auto headers = endpoint_.headers;
  if (!cookie_.empty()) {
    const auto given = std::ranges::find(headers, "cookie", &Headers::value_type::first);
    if (given == headers.end()) {
      headers.emplace_back("cookie", cookie_);
    } else {
      given->second += "; " + cookie_;
    }
  } else if (endpoint_.login) {
    headers.emplace_back("authorization", "Basic " + endpoint_.login->basic_token());
  } else if (token_) {
    headers.emplace_back("authorization", "Bearer " + token_->text());
  }
  return headers;
}

Error PeerSession::failure(const HttpRequest& request, const HttpReply& reply) const {
  const auto stated = reply.too_large ? "the answer is too large" : stated_error(reply.body);
  const auto path = request.target.substr(0, request.target.find('?'));
  auto reason = request.method + " " + excerpt(endpoint_.origin + path, 500) + " answered " +
                std::to_string(reply.status) + (stated.empty() ? ", but not in CouchDB's JSON" : ", " + redact(stated));
  if (reply.status / 100 == 4 && path.find("%2F", endpoint_.path().size()) != std::string::npos) {
    reason += " (see that no proxy turns %2F into /)";
  }
  // The status may be a proxy's, and then says nothing about what the caller asked for.
  if (stated.empty() && reply.status != 401) return replication_failed(reason);
  if (reply.status == 400) return Error::bad_request(reason);
  if (reply.status == 401) return Error::unauthorized(reason);
  if (reply.status == 403) return Error::forbidden(reason);
  if (reply.status == 404) return Error::not_found(reason);
  return replication_failed(reason);
}

std::string PeerSession::redact(std::string text) const {
  std::vector<std::string> secrets;
  for (const auto& [name, value] : endpoint_.headers) secrets.push_back(value.substr(value.rfind(' ') + 1));
  if (!cookie_.empty()) secrets.push_back(cookie_.substr(kCookieStart.size()));
  if (const auto& login = endpoint_.login) secrets.insert(secrets.end(), {login->basic_token(), login->password});
  if (token_) secrets.insert(secrets.end(), {token_->text(), endpoint_.iam_api_key});
  secrets.push_back(endpoint_.proxy);
  text.resize(std::min<std::size_t>(text.size(), 1 << 16));
  for (const auto& secret : secrets) {
    if (!secret.empty()) boost::replace_all(text, secret, "*****");
  }
  return excerpt(text, 500);
}

}  // namespace sectional::replicator
