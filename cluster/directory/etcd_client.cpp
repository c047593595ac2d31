#include "cluster/directory/etcd_client.hpp"

#include "base/error.hpp"
#include "base/json/json_parse.hpp"
#include "base/json/json_writer.hpp"
#include "base/key_range.hpp"
#include "base/text.hpp"

namespace sectional::cluster {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongestSilence = 1500ms;
constexpr auto kLongestQuietWatch = 1h;
constexpr std::size_t kMostDepth = 16;
/// A value can have 1.5 MB.
constexpr int kKeysPerPage = 32;
/// The codes of gRPC, which the gateway passes on.
constexpr std::int64_t kFailedPrecondition = 9;
constexpr std::int64_t kUnavailable = 14;

/// etcd's gateway sends 64-bit numbers as strings, and leaves out whatever is 0, empty or false.
std::int64_t number(JsonView json) {
  return json.is_string() ? parse_integer<std::int64_t>(json.as_string()).value_or(0) : 0;
}

std::string bytes(JsonView json) {
  return json.is_string() ? from_base64(json.as_string()).value_or("") : "";
}

EtcdValue stored_of(JsonView pair) {
  return {bytes(pair["value"]), number(pair["mod_revision"]), number(pair["version"])};
}

JsonWriter& put_keys(JsonWriter& json, const std::string& first, const std::string& prefix) {
  return json.member("key", to_base64(first)).member("range_end", to_base64(key_after_prefix(prefix).value()));
}

std::string lease_json(EtcdLease lease) {
  return R"({"ID":")" + std::to_string(static_cast<std::int64_t>(lease)) + R"("})";
}

Error failure(const std::string& endpoint, std::string_view reason) {
  return Error::unavailable("etcd at " + endpoint + " cannot be used: " + excerpt(reason, 500));
}

void put_condition(JsonWriter& json, const std::string& key, EtcdRevision revision) {
  json.begin_object().member("key", to_base64(key)).member("target", "MOD");
  json.member("mod_revision", std::to_string(revision)).end_object();
}

void put_change(JsonWriter& json, const std::string& prefix, const Put& put) {
  json.begin_object().key(put.value ? "request_put" : "request_delete_range").begin_object();
  json.member("key", to_base64(prefix + put.key));
  if (put.value) json.member("value", to_base64(*put.value));
  if (put.lease != EtcdLease{}) json.member("lease", std::to_string(static_cast<std::int64_t>(put.lease)));
  json.end_object().end_object();
}

void put_read(JsonWriter& json, const std::string& key) {
  json.begin_object().key("request_range").begin_object().member("key", to_base64(key)).end_object().end_object();
}

HttpRequest post_of(const std::string& path, std::string_view body) {
  return {"POST", path, body, {{"content-type", "application/json"}}};
}

/// The JSON of a failure, or an empty object if a proxy or a plain HTTP error has sent something else.
std::string failure_json(const HttpReply& reply) {
  return reply.header("content-type").starts_with("application/json") ? parse_json(reply.body, kMostDepth) : "{}";
}

}  // namespace

HttpClient::Options EtcdClient::options_for(std::size_t endpoint, std::chrono::milliseconds silence) const {
  auto connection = options_.connection;
  connection.origin = options_.endpoints[endpoint];
  connection.idle_timeout = silence;
  return connection;
}

Error EtcdClient::refusal_in(const HttpReply& reply) const {
  if (reply.status == 404 && failure_json(reply) == "{}") {
    return Error::unavailable(
        "It does not serve its JSON gateway. Set `enable-grpc-gateway: true` in its configuration file.");
  }
  const auto text = failure_json(reply);
  const JsonView failure(text);
  auto reason = failure["message"].string_or(reply.body);
  if (failure["code"].as_integer() == kUnavailable && !options_.connection.certificate_file.empty()) {
    reason +=
        ". If this lasts: etcd's gateway shows etcd's own --cert-file as a client, so with --client-cert-auth "
        "that certificate needs the extended key usage clientAuth too.";
  }
  return Error::unavailable(reason);
}

std::string EtcdClient::log_in(HttpClient& client) const {
  const auto body = json_object(
      [this](JsonWriter& json) { json.member("name", options_.user).member("password", options_.password); });
  const auto reply = client.send(post_of("/v3/auth/authenticate", body));
  if (reply.ok()) return JsonView(parse_json(reply.body, kMostDepth))["token"].string_or("");
  // Logins are off. Going on lets an operator give the nodes their user first, and turn logins on afterwards.
  if (JsonView(failure_json(reply))["code"].as_integer() == kFailedPrecondition) return "";
  throw refusal_in(reply);
}

void EtcdClient::send(HttpClient& client, HttpRequest request) {
  std::unique_lock lock(mutex_);
  auto token = options_.user.empty() ? "" : token_;
  lock.unlock();
  for (const auto headers = request.headers;; request.headers = headers) {
    const bool is_fresh = !token;
    if (is_fresh) {
      token = log_in(client);
      const std::lock_guard again(mutex_);
      token_ = token;
    }
    if (!token->empty()) request.headers.emplace_back("authorization", *token);
    const auto reply = client.send(request);
    if (reply.ok()) return;
    // These two come before anything is carried out, for a token that has expired or is missing.
    if (options_.user.empty() || is_fresh || (reply.status != 400 && reply.status != 401)) throw refusal_in(reply);
    token.reset();
  }
}

std::string EtcdClient::post(const std::string& path, const std::string& body, bool may_repeat) {
  const auto& endpoints = options_.endpoints;
  for (auto tries = may_repeat ? endpoints.size() : 1;;) {
    auto endpoint = current_.load();
    std::unique_ptr<HttpClient> client;
    if (const std::lock_guard lock(mutex_); auto idle = idle_.extract(endpoint)) client = std::move(idle.mapped());
    try {
      if (!client) client = std::make_unique<HttpClient>(options_for(endpoint, kLongestSilence), std::stop_token());
      std::string text;
      auto request = post_of(path, body);
      request.download = [&](std::string_view more) { text += more; };
      send(*client, std::move(request));
      auto answer = parse_json(text, kMostDepth);
      const std::lock_guard lock(mutex_);
      if (JsonView(answer)["error"]) {
        token_.reset();
        throw Error::unavailable(answer);
      }
      idle_.emplace(endpoint, std::move(client));
      return answer;
    } catch (const Error& error) {
      const auto& name = endpoints[endpoint];
      current_.compare_exchange_strong(endpoint, (endpoint + 1) % endpoints.size());
      if (--tries == 0) throw failure(name, error.reason());
    }
  }
}

EtcdValue EtcdClient::get(const std::string& key) {
  const auto answer = post("/v3/kv/range", R"({"key":")" + to_base64(options_.prefix + key) + R"("})", true);
  return stored_of(JsonView(answer)["kvs"].at(0));
}

Listing EtcdClient::list(EtcdRevision& revision) {
  Listing listing;
  revision = 0;
  for (auto from = options_.prefix;;) {
    std::string body;
    JsonWriter json(body);
    put_keys(json.begin_object(), from, options_.prefix).member("limit", kKeysPerPage);
    json.member("revision", std::to_string(revision)).end_object();
    const auto text = post("/v3/kv/range", body, true);
    const JsonView page(text);
    if (revision == 0) revision = number(page["header"]["revision"]);
    for (const auto pair : page["kvs"].elements()) {
      from = bytes(pair["key"]);
      listing[from.substr(options_.prefix.size())] = stored_of(pair);
    }
    if (!page["more"].is_true()) return listing;
    from = key_after(from);
  }
}

Etcd::Outcome EtcdClient::commit(const Transaction& transaction) {
  std::string body;
  JsonWriter json(body);
  json.begin_object().key("compare").begin_array();
  for (const auto& [key, revision] : transaction.conditions) put_condition(json, options_.prefix + key, revision);
  for (const auto& put : transaction.puts) {
    if (put.expected) put_condition(json, options_.prefix + put.key, *put.expected);
  }
  json.end_array().key("success").begin_array();
  for (const auto& put : transaction.puts) put_change(json, options_.prefix, put);
  put_read(json, options_.prefix + transaction.key_to_read);
  put_read(json.end_array().key("failure").begin_array(), options_.prefix + transaction.key_to_read);
  json.end_array().end_object();

  const auto text = post("/v3/kv/txn", body, transaction.puts.empty());
  const JsonView answer(text);
  const bool succeeded = answer["succeeded"].is_true();
  const auto read = answer["responses"].at(succeeded ? transaction.puts.size() : 0)["response_range"];
  return {succeeded, stored_of(read["kvs"].at(0))};
}

void EtcdClient::watch(EtcdRevision after, const std::stop_token& stop,
                       const std::function<void(Listing)>& on_changes) {
  std::string body;
  JsonWriter json(body);
  put_keys(json.begin_object().key("create_request").begin_object(), options_.prefix, options_.prefix);
  json.member("start_revision", std::to_string(after + 1)).end_object().end_object();
  const auto endpoint = current_.load();
  std::string lines;
  auto request = post_of("/v3/watch", body);
  request.download = [&](std::string_view more) {
    lines += more;
    if (more.find('\n') == std::string_view::npos) return;
    for (auto end = lines.find('\n'); end != std::string::npos; lines.erase(0, end + 1), end = lines.find('\n')) {
      const auto text = parse_json(std::string_view(lines).substr(0, end), kMostDepth);
      const auto result = JsonView(text)["result"];
      if (!result || result["canceled"].is_true()) throw Error::unavailable(text);
      Listing changes;
      for (const auto event : result["events"].elements()) {
        changes[bytes(event["kv"]["key"]).substr(options_.prefix.size())] = stored_of(event["kv"]);
      }
      if (!changes.empty()) on_changes(std::move(changes));
    }
  };
  try {
    HttpClient client(options_for(endpoint, kLongestQuietWatch), stop);
    send(client, request);
  } catch (const Error& error) {
    throw failure(options_.endpoints[endpoint], error.reason());
  }
}

EtcdLease EtcdClient::grant(std::chrono::seconds life) {
  const auto answer = post("/v3/lease/grant", R"({"TTL":)" + std::to_string(life.count()) + "}", true);
  return EtcdLease{number(JsonView(answer)["ID"])};
}

bool EtcdClient::keep_alive(EtcdLease lease) {
  const auto answer = post("/v3/lease/keepalive", lease_json(lease), true);
  return number(JsonView(answer)["result"]["TTL"]) > 0;
}

void EtcdClient::revoke(EtcdLease lease) {
  post("/v3/lease/revoke", lease_json(lease), false);
}

void EtcdClient::compact(EtcdRevision before) {
  post("/v3/kv/compaction", R"({"revision":")" + std::to_string(before) + R"("})", false);
}

bool EtcdClient::is_full() {
  const auto answer = post("/v3/maintenance/alarm", R"({"action":"GET"})", true);
  for (const auto alarm : JsonView(answer)["alarms"].elements()) {
    if (alarm["alarm"].equals("NOSPACE")) return true;
  }
  return false;
}

}  // namespace sectional::cluster
