#include "server/replication_spec/endpoint.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <array>

#include "base/near_miss.hpp"
#include "base/text.hpp"
#include "model/ids.hpp"

namespace sectional::replicator {
namespace {

constexpr std::string_view kPartitionMark = "/_partition/";
constexpr auto kMembers = std::to_array<std::string_view>({"url", "headers", "auth"});

class Url {
 public:
  /// A relative reference is resolved against what was set before.
  bool set(const std::string& text, unsigned flags = 0) {
    return text.find('\0') == std::string::npos &&
           curl_url_set(url_.get(), CURLUPART_URL, text.c_str(), flags) == CURLUE_OK;
  }

  std::optional<std::string> part(CURLUPart which_part, unsigned flags = 0) const {
    char* text = nullptr;
    if (curl_url_get(url_.get(), which_part, &text, flags) != CURLUE_OK) return std::nullopt;
    const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
    return text;
  }

  std::string host() const { return lower_case(part(CURLUPART_HOST).value_or("")); }

  std::string origin() const {
    const auto port = part(CURLUPART_PORT, CURLU_NO_DEFAULT_PORT);
    return part(CURLUPART_SCHEME).value_or("") + "://" + host() + (port ? ":" + *port : "");
  }

 private:
  std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url_{curl_url(), curl_url_cleanup};
};

Error invalid_endpoint(const std::string& role, const std::string& fault) {
  return Error::bad_request("`" + role + "` " + fault + ".");
}

Endpoint parse_name(const std::string& text, const std::string& role) {
  const auto mark = std::min(text.find(kPartitionMark), text.size());
  try {
    check_database_name(text.substr(0, mark));
  } catch (const Error&) {
    // That error quotes the name, which may be a mistyped URL with a password in it.
    throw invalid_endpoint(role, "is neither an http or https URL nor a legal database name");
  }
  Endpoint endpoint{.database_path = "/" + url_encode(text.substr(0, mark)), .label = excerpt(text, 500)};
  if (mark < text.size()) {
    const auto key = PartitionKey::parse(text.substr(mark + kPartitionMark.size()));
    endpoint.partition_path = std::string(kPartitionMark) + url_encode(key.text());
  }
  return endpoint;
}

Endpoint parse_url(const std::string& text, const std::string& role) {
  Url url;
  if (!url.set(text))
    throw invalid_endpoint(role, "is not a valid URL. Percent-encode any special characters in its login");
  if (url.part(CURLUPART_QUERY) || url.part(CURLUPART_FRAGMENT)) {
    throw invalid_endpoint(role, "must be a URL without a query or a fragment");
  }
  auto path = url.part(CURLUPART_PATH).value_or("");
  path.erase(path.find_last_not_of('/') + 1);
  const auto mark = std::min(path.find(kPartitionMark), path.size());
  if (mark == 0) throw invalid_endpoint(role, "names no database");

  Endpoint endpoint{url.origin(), path.substr(0, mark), path.substr(mark), excerpt(url.origin() + path, 500) + "/"};
  // A raw slash in a password moves the rest of it into the path, which is shown.
  if (endpoint.database_path.find('@') != std::string::npos) {
    throw invalid_endpoint(role, "has `@` in its path. Percent-encode any special characters in its login");
  }
  if (const auto name = url.part(CURLUPART_USER, CURLU_URLDECODE)) {
    endpoint.login = {*name, url.part(CURLUPART_PASSWORD, CURLU_URLDECODE).value_or("")};
  }
  return endpoint;
}

Headers parse_headers(JsonView json, const std::string& role) {
  if (!json.is_object()) throw invalid_endpoint(role + ".headers", "must be an object");
  Headers headers;
  for (const auto& member : json.members()) {
    if (!member.value.is_string()) throw invalid_endpoint(role + ".headers", "must have strings for values");
    auto name = lower_case(member.name.as_string());
    auto value = member.value.as_string();
    if (name.empty() || name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~") != name.npos ||
        std::ranges::any_of(value, [](unsigned char c) { return (c < 0x20 && c != '\t') || c == 0x7f; })) {
      throw invalid_endpoint(role + ".headers", "has a character that cannot stand in a header");
    }
    // These headers describe each request's own body and answer, so the replicator sets them itself.
    const bool ours =
        name.starts_with("content-") || name == "transfer-encoding" || name == "accept" || name == "accept-encoding";
    if (!ours) headers.emplace_back(std::move(name), std::move(value));
  }
  return headers;
}

void take_auth(Endpoint& endpoint, JsonView json, const std::string& role) {
  const auto basic = json["basic"];
  endpoint.iam_api_key = json["iam"]["api_key"].string_or("");
  if (!endpoint.iam_api_key.empty() && !basic) return endpoint.login.reset();
  if (json["iam"] || !basic["username"].is_string() || !basic["password"].is_string()) {
    throw invalid_endpoint(role + ".auth",
                           "must hold either `basic`, with a `username` and a `password`, or `iam`, with an `api_key`");
  }
  endpoint.login = {basic["username"].as_string(), basic["password"].as_string()};
}

std::optional<Login> basic_login(const Headers& headers) {
  constexpr std::string_view kScheme = "basic ";
  const auto header = std::ranges::find(headers, "authorization", &Headers::value_type::first);
  if (header == headers.end() || !lower_case(header->second).starts_with(kScheme)) return std::nullopt;
  const auto text = from_base64(trim(std::string_view(header->second).substr(kScheme.size()))).value_or("");
  const auto colon = text.find(':');
  if (colon == std::string::npos) return std::nullopt;
  return Login{text.substr(0, colon), text.substr(colon + 1)};
}

bool is_given(JsonView json) {
  return json && !json.is_null() && json.text() != "{}";
}

/// Decodes a path as a server may, taking `+` for a space.
std::string decoded(const std::string& path) {
  Url url;
  auto text = url.set("http://localhost" + path) ? url.part(CURLUPART_PATH, CURLU_URLDECODE).value_or(path) : path;
  std::ranges::replace(text, '+', ' ');
  return text;
}

}  // namespace

std::string Login::basic_token() const {
  return to_base64(name + ":" + password);
}

Endpoint Endpoint::parse(JsonView json, const std::string& role) {
  if (!json) throw invalid_endpoint(role, "is missing");
  for (const auto& member : json.members())
    refuse_near_miss("`" + role + "` member", member.name.as_string(), kMembers);
  const auto address = json.is_object() ? json["url"] : json;
  if (!address.is_string()) throw invalid_endpoint(role, "must be a URL, a database's name, or an object with a `url`");
  const auto text = address.as_string();
  const auto start = lower_case(text.substr(0, 8));
  auto endpoint = start.starts_with("http://") || start == "https://" ? parse_url(text, role) : parse_name(text, role);

  if (is_given(json["headers"])) endpoint.headers = parse_headers(json["headers"], role);
  if (is_given(json["auth"])) take_auth(endpoint, json["auth"], role);
  const bool uses_iam = !endpoint.iam_api_key.empty();
  if (endpoint.is_local() && (endpoint.login || uses_iam || !endpoint.headers.empty())) {
    throw invalid_endpoint(
        role, "is a name, which is used with the caller's own rights. Give a URL to use `auth` or `headers`");
  }
  if (!endpoint.login && !uses_iam) endpoint.login = basic_login(endpoint.headers);
  if (endpoint.login || uses_iam) {
    std::erase_if(endpoint.headers, [](const auto& header) { return header.first == "authorization"; });
  }
  return endpoint;
}

void Endpoint::set_proxy(JsonView url, std::string_view name) {
  const auto text = url.string_or("");
  const auto scheme = lower_case(text.substr(0, text.find("://")));
  Url parsed;
  if ((scheme != "http" && scheme != "https" && scheme != "socks5") || !parsed.set(text, CURLU_NON_SUPPORT_SCHEME)) {
    throw invalid_endpoint(std::string(name), "must be a URL that starts with http://, https:// or socks5://");
  }
  if (!is_local()) proxy = text;
}

bool Endpoint::is_at(const std::string& address) const {
  const bool has_scheme = address.find("://") != std::string::npos;
  Url ours;
  Url theirs;
  if (!ours.set(origin) || !theirs.set(has_scheme ? address : "http://" + address)) return false;
  if (has_scheme) return theirs.origin() == origin;
  const auto port = theirs.part(CURLUPART_PORT);
  return theirs.host() == ours.host() && (!port || port == ours.part(CURLUPART_PORT, CURLU_DEFAULT_PORT));
}

bool Endpoint::is_other_partition_than(const Endpoint& other) const {
  if (partition_path.empty() || other.partition_path.empty()) return false;
  return decoded(partition_path) != decoded(other.partition_path);
}

std::optional<std::string> Endpoint::redirect(const std::string& target, std::string_view location) const {
  Url url;
  if (!url.set(origin + target) || !url.set(std::string(location)) || url.origin() != origin) return std::nullopt;
  const auto query = url.part(CURLUPART_QUERY);
  return url.part(CURLUPART_PATH).value_or("/") + (query ? "?" + *query : "");
}

}  // namespace sectional::replicator
