#include "cli/common/remote.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "base/json/json_parse.hpp"
#include "base/json/json_writer.hpp"
#include "base/text.hpp"
#include "config/secrets.hpp"
#include "model/ids.hpp"
#include "server/backup/restorer.hpp"

namespace sectional {
namespace {

/// Longer than the server's own time limit for a request.
constexpr std::chrono::seconds kSilenceLimit{120};
constexpr std::chrono::milliseconds kFirstPause{250};
constexpr int kRetries = 6;
constexpr std::size_t kMaxReplyDepth = 1000;

replicator::Endpoint parse_endpoint(std::string_view url, std::string_view database, const std::string& flag) {
  const auto scheme = lower_case(url.substr(0, url.find("://")));
  if ((scheme != "http" && scheme != "https") || url.find_first_not_of(":/", scheme.size()) == url.npos) {
    throw Error::bad_request(flag + " takes a server's address, such as http://admin:secret@127.0.0.1:5984.");
  }
  check_database_name(database);
  url = url.substr(0, url.find_last_not_of('/') + 1);
  const auto address = json_string(std::string(url) + "/" + url_encode(database));
  return replicator::Endpoint::parse(JsonView(address), flag);
}

/// Builds the endpoint, taking the URL and the password from the arguments, a file or the environment.
replicator::Endpoint endpoint_of(const DatabaseOptions& options) {
  const auto text =
      options.url.empty() && options.url_flag == "--url" ? secret_from_environment("SECTIONAL_URL") : options.url;
  if (!text) throw Error::bad_request("--url is required, unless SECTIONAL_URL is set.");
  auto endpoint = parse_endpoint(*text, options.name, options.url_flag);
  const bool lacks_password = endpoint.login && endpoint.login->password.empty();
  if (!options.password_file.empty()) {
    if (!lacks_password)
      throw Error::bad_request("--password-file needs a URL with a name and no password: http://NAME@HOST.");
    endpoint.login->password = secret_from_file(options.password_file);
  } else if (lacks_password) {
    endpoint.login->password = secret_from_environment(options.password_variable).value_or("");
  }
  return endpoint;
}

HttpClient::Options connection_to(const replicator::Endpoint& endpoint, const DatabaseOptions& options) {
  if (!options.ca_file.empty() && !std::ifstream(options.ca_file)) {
    throw Error::bad_request("Cannot read the file of --cacert, " + options.ca_file + ".");
  }
  return {.origin = endpoint.origin,
          .idle_timeout = kSilenceLimit,
          .ca_file = options.ca_file,
          .parent_socket = secret_from_environment(Restorer::kSocketVariable).value_or("")};
}

void add_default(Headers& headers, const std::string& name, std::string value) {
  if (std::ranges::count(headers, name, &Headers::value_type::first) == 0) {
    headers.emplace_back(name, std::move(value));
  }
}

/// The reply's body, ready for `JsonView`, or empty if it is not JSON.
std::string json_body(const HttpReply& reply) {
  try {
    return parse_json(reply.body, kMaxReplyDepth);
  } catch (const Error&) {
    return {};
  }
}

std::string text_of(JsonView value) {
  return excerpt(value.is_string() ? value.as_string() : std::string(value.text()), 500);
}

}  // namespace

Remote::Remote(const DatabaseOptions& options)
    : endpoint_(endpoint_of(options)),
      label_(endpoint_.origin + endpoint_.database_path),
      url_flag_(options.url_flag),
      connection_(connection_to(endpoint_, options)),
      client_(connection_, {}) {}

HttpReply Remote::send(HttpRequest request) {
  request.target.insert(0, endpoint_.database_path.substr(endpoint_.database_path.rfind('/')));
  return send_to_server(request);
}

HttpReply Remote::send_to_server(const HttpRequest& request) {
  for (int retry = 0;; ++retry) {
    auto reply = send_to_server_once(request);
    if ((reply.status != 503 && reply.status != 429) || retry == kRetries) return reply;
    std::this_thread::sleep_for(kFirstPause * (1 << retry));
  }
}

HttpReply Remote::send_to_server_once(HttpRequest request) {
  request.target.insert(0, endpoint_.database_path, 0, endpoint_.database_path.rfind('/'));
  add_default(request.headers, "accept", "application/json");
  if (request.method != "GET") add_default(request.headers, "content-type", "application/json");
  if (const auto& login = endpoint_.login) {
    add_default(request.headers, "authorization", "Basic " + login->basic_token());
  }
  try {
    return client_.send(request);
  } catch (const Error& error) {
    throw Error(error.kind(), error.name(), fmt::format("No answer from {}: {}", endpoint_.origin, error.reason()));
  }
}

std::string Remote::json_of(const HttpReply& reply) const {
  auto body = reply.ok() && !reply.too_large ? json_body(reply) : "";
  if (body.empty()) throw failure(reply);
  return body;
}

std::string Remote::json(std::string method, std::string target, std::string_view body) {
  return json_of(send({.method = std::move(method), .target = std::move(target), .body = body}));
}

bool Remote::is_database_error(const HttpReply& reply) {
  return JsonView(json_body(reply))["error"].is_string();
}

Error Remote::failure(const HttpReply& reply) const {
  if (reply.too_large) return Error::internal("too_large", label_ + " gave an answer too large to hold in memory.");
  const auto body = json_body(reply);
  const JsonView refusal(body);
  if (!refusal["error"].is_string()) {
    return Error::internal("bad_answer", fmt::format("{} answered {}, but not as a database does. Check {}.", label_,
                                                     reply.status, url_flag_));
  }
  const auto hint =
      reply.status == 401 && !endpoint_.login ? " Put a login in " + url_flag_ + ": http://NAME:PASSWORD@HOST." : "";
  return Error::internal(refusal["error"].as_string(),
                         fmt::format("{} answered {} {}{}", label_, reply.status, describe_refusal(refusal), hint));
}

std::string describe_refusal(JsonView refusal) {
  return text_of(refusal["error"]) + ": " + text_of(refusal["reason"]);
}

}  // namespace sectional
