#pragma once

#include <optional>
#include <string>

#include "base/json/json_view.hpp"
#include "net/http_client.hpp"

namespace sectional::replicator {

struct Login {
  std::string name;
  std::string password;

  /// What follows `Basic` in an `Authorization` header.
  std::string basic_token() const;
};

/// One end of a replication: a database or one partition of it, on this server or another.
struct Endpoint {
  /// `scheme://host[:port]`, or empty for this server.
  std::string origin;
  /// The database's path, encoded.
  std::string database_path;
  /// `/_partition/{key}`, encoded, or empty.
  std::string partition_path;
  /// The name to show in logs and status. It holds no credentials.
  std::string label;
  /// Taken from `auth`, or else the URL, or else a basic `Authorization` header.
  std::optional<Login> login;
  Headers headers;
  /// The key of `auth.iam`, which takes the place of a login. Empty for none.
  std::string iam_api_key;
  /// The URL of the proxy to go through, or empty.
  std::string proxy;

  /// Reads a URL, a name, or an object with `url`, `headers` and `auth`. `role` is "source" or "target".
  /// Throws `bad_request`, which quotes no value of the input.
  static Endpoint parse(JsonView json, const std::string& role);

  /// Takes the URL in the member `name` of a replication. An endpoint on this server needs no proxy, and ignores it.
  void set_proxy(JsonView url, std::string_view name);

  bool is_local() const { return origin.empty(); }
  std::string path() const { return database_path + partition_path; }
  /// Whether the endpoint is at `address`, which is `host` (any port), `host:port` or `scheme://host[:port]`.
  bool is_at(const std::string& address) const;
  /// Whether both are partitions, and have different keys.
  bool is_other_partition_than(const Endpoint& other) const;
  /// The path and query that a `Location` header leads to from `target`, unless it leaves the origin.
  std::optional<std::string> redirect(const std::string& target, std::string_view location) const;
};

}  // namespace sectional::replicator
