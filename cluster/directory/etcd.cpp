#include "cluster/directory/etcd.hpp"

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
constexpr int kKeysPerPage = 256;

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

std::string lease_json(Session lease) {
  return R"({"ID":")" + std::to_string(static_cast<std::int64_t>(lease)) + R"("})";
}

Error failure(const std::string& endpoint, std::string_view reason) {
  return Error::unavailable("etcd at " + endpoint + " cannot be used: " + excerpt(reason, 300));
}

void put_condition(JsonWriter& json, const std::string& key, EtcdRevision revision) {
  json.begin_object().member("key", to_base64(key)).member("target", "MOD");
  json.member("mod_revision", std::to_string(revision)).end_object();
}

void put_change(JsonWriter& json, const std::string& prefix, const Put& put) {
  json.begin_object().key(put.value ? "request_put" : "request_delete_range").begin_object();
  json.member("key", to_base64(prefix + put.key));
  if (put.value) json.member("value", to_base64(*put.value));
  if (put.lease != Session{}) json.member("lease", std::to_string(static_cast<std::int64_t>(put.lease)));
  json.end_object().end_object();
}

void put_reads(JsonWriter& json, const std::string& prefix, const Etcd::Transaction& transaction) {
  json.begin_object().key("request_range").begin_object().member("key", to_base64(prefix + transaction.key_to_read));
  json.end_object().end_object();
  if (transaction.prefix_to_count.empty()) return;
  const auto counted = prefix + transaction.prefix_to_count;
  put_keys(json.begin_object().key("request_range").begin_object(), counted, counted).member("count_only", true);
  json.end_object().end_object();
}

}  // namespace

Etcd::Etcd(std::vector<std::string> endpoints, HttpClient::Options connection, std::string prefix)
    : endpoints_(std::move(endpoints)), connection_(std::move(connection)), prefix_(std::move(prefix)) {}

HttpClient::Options Etcd::options_for(std::size_t endpoint, std::chrono::milliseconds silence) const {
  auto options = connection_;
  options.origin = endpoints_[endpoint];
  options.idle_timeout = silence;
  return options;
}

std::string Etcd::post(const std::string& path, const std::string& body, bool may_repeat) {
  for (auto tries = may_repeat ? endpoints_.size() : 1;;) {
    auto endpoint = current_.load();
    std::unique_ptr<HttpClient> client;
    if (const std::lock_guard lock(mutex_); auto idle = idle_.extract(endpoint)) client = std::move(idle.mapped());
    try {
      if (!client) client = std::make_unique<HttpClient>(options_for(endpoint, kLongestSilence), std::stop_token());
      const auto reply = client->send({"POST", path, body, {{"content-type", "application/json"}}});
      if (!reply.ok()) throw Error::unavailable(reply.body);
      auto answer = parse_json(reply.body, kMostDepth);
      if (JsonView(answer)["error"]) throw Error::unavailable(answer);
      const std::lock_guard lock(mutex_);
      idle_.emplace(endpoint, std::move(client));
      return answer;
    } catch (const Error& error) {
      const auto& name = endpoints_[endpoint];
      current_.compare_exchange_strong(endpoint, (endpoint + 1) % endpoints_.size());
      if (--tries == 0) throw failure(name, error.reason());
    }
  }
}

Listing Etcd::list(EtcdRevision& revision) {
  Listing listing;
  revision = 0;
  for (auto from = prefix_;;) {
    std::string body;
    JsonWriter json(body);
    put_keys(json.begin_object(), from, prefix_).member("limit", kKeysPerPage);
    json.member("revision", std::to_string(revision)).end_object();
    const auto text = post("/v3/kv/range", body, true);
    const JsonView page(text);
    if (revision == 0) revision = number(page["header"]["revision"]);
    for (const auto pair : page["kvs"].elements()) {
      from = bytes(pair["key"]);
      listing[from.substr(prefix_.size())] = stored_of(pair);
    }
    if (!page["more"].is_true()) return listing;
    from = key_after(from);
  }
}

Etcd::Outcome Etcd::commit(const Transaction& transaction) {
  std::string body;
  JsonWriter json(body);
  json.begin_object().key("compare").begin_array();
  for (const auto& [key, revision] : transaction.conditions) put_condition(json, prefix_ + key, revision);
  for (const auto& put : transaction.puts) {
    if (put.expected) put_condition(json, prefix_ + put.key, *put.expected);
  }
  json.end_array().key("success").begin_array();
  for (const auto& put : transaction.puts) put_change(json, prefix_, put);
  put_reads(json, prefix_, transaction);
  put_reads(json.end_array().key("failure").begin_array(), prefix_, transaction);
  json.end_array().end_object();

  const auto text = post("/v3/kv/txn", body, transaction.puts.empty());
  const JsonView answer(text);
  const bool succeeded = answer["succeeded"].is_true();
  const auto first_read = succeeded ? transaction.puts.size() : 0;
  const auto read = [&](std::size_t i) { return answer["responses"].at(first_read + i)["response_range"]; };
  return {succeeded, stored_of(read(0)["kvs"].at(0)), static_cast<std::size_t>(number(read(1)["count"]))};
}

void Etcd::watch(EtcdRevision after, const std::stop_token& stop, const std::function<void(Listing)>& on_changes) {
  std::string body;
  JsonWriter json(body);
  put_keys(json.begin_object().key("create_request").begin_object(), prefix_, prefix_);
  json.member("start_revision", std::to_string(after + 1)).end_object().end_object();
  const auto endpoint = current_.load();
  std::string lines;
  HttpRequest request{"POST", "/v3/watch", body, {{"content-type", "application/json"}}};
  request.download = [&](std::string_view more) {
    lines += more;
    for (auto end = lines.find('\n'); end != std::string::npos; lines.erase(0, end + 1), end = lines.find('\n')) {
      const auto text = parse_json(std::string_view(lines).substr(0, end), kMostDepth);
      const auto result = JsonView(text)["result"];
      if (!result || result["canceled"].is_true()) throw Error::unavailable(text);
      Listing changes;
      for (const auto event : result["events"].elements()) {
        changes[bytes(event["kv"]["key"]).substr(prefix_.size())] = stored_of(event["kv"]);
      }
      if (!changes.empty()) on_changes(std::move(changes));
    }
  };
  try {
    HttpClient(options_for(endpoint, kLongestQuietWatch), stop).send(request);
  } catch (const Error& error) {
    throw failure(endpoints_[endpoint], error.reason());
  }
}

Session Etcd::grant(std::chrono::seconds life) {
  const auto answer = post("/v3/lease/grant", R"({"TTL":)" + std::to_string(life.count()) + "}", true);
  return Session{number(JsonView(answer)["ID"])};
}

bool Etcd::keep_alive(Session lease) {
  const auto answer = post("/v3/lease/keepalive", lease_json(lease), true);
  return number(JsonView(answer)["result"]["TTL"]) > 0;
}

void Etcd::revoke(Session lease) {
  post("/v3/lease/revoke", lease_json(lease), false);
}

}  // namespace sectional::cluster
