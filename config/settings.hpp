#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <forward_list>
#include <string>
#include <string_view>
#include <vector>

namespace sectional {

/// One typed setting. Its value is a number: the number itself, or the place of a word among `choices`.
/// Any thread may read it while `Config` changes it.
class Setting {
 public:
  struct Spec {
    std::string_view section;
    std::string_view key;
    /// As it would be written in a file.
    std::string_view default_text;
    std::uint64_t min = 1;
    std::uint64_t max = std::uint64_t{1} << 62;
    /// If not empty, the words that the setting accepts instead of numbers.
    std::vector<std::string_view> choices;
    /// Whether a number past `max` is accepted, and counts as `max`.
    bool is_capped = false;
  };

  /// Adds itself to `all`.
  Setting(std::vector<Setting*>& all, Spec spec);

  std::uint64_t operator()() const { return value_.load(std::memory_order_relaxed); }
  bool is(std::string_view choice) const { return spec_.choices.at((*this)()) == choice; }

  const Spec& spec() const { return spec_; }
  /// Throws `std::invalid_argument` with a message that names the setting and what it accepts.
  std::uint64_t parse(std::string_view text) const;
  void assign(std::string_view text) { value_.store(parse(text), std::memory_order_relaxed); }

 private:
  Spec spec_;
  std::atomic<std::uint64_t> value_;
};

/// One setting whose value is text. Any thread may read it, without a lock, while `Config` changes it.
class TextSetting {
 public:
  struct Spec {
    std::string_view section;
    std::string_view key;
    std::string_view default_text;
    /// If set, it throws `std::invalid_argument` for a value that the setting does not accept.
    void (*check)(std::string_view) = nullptr;
  };

  /// Adds itself to `all`.
  TextSetting(std::vector<TextSetting*>& all, Spec spec);

  /// The text lives as long as the setting, even after a change.
  const std::string& operator()() const { return *value_.load(std::memory_order_acquire); }

  const Spec& spec() const { return spec_; }
  /// Only one thread may assign at a time.
  void assign(std::string_view text);

 private:
  Spec spec_;
  /// Every distinct value that the setting has had, since a reader may still hold an earlier one.
  std::forward_list<std::string> history_;
  std::atomic<const std::string*> value_;
};

/// These throw `std::invalid_argument`. The first takes a number of days, and the section of its setting.
std::chrono::milliseconds parse_retention(std::string_view text, std::string_view section = "backup");
void check_destination(std::string_view text);
void check_s3_endpoint(std::string_view text);
void check_uuid_text(std::string_view text);

/// Every setting that the server acts on, with its default. `config/sectional.ini` describes them.
struct Settings {
  static constexpr std::uint64_t kMaxMilliseconds = 365ULL * 24 * 3600 * 1000;
  static constexpr std::uint64_t kMaxBodyBytes = 1ULL << 30;

  std::vector<Setting*> all;
  std::vector<TextSetting*> texts;

  TextSetting audit_retention_days{
      texts, {"audit", "retention_days", "365", [](std::string_view text) { parse_retention(text, "audit"); }}};

  TextSetting backup_destination{texts, {"backup", "destination", "", check_destination}};
  Setting backup_interval_s{all, {"backup", "interval_s", "10", 1, 24 * 3600}};
  TextSetting backup_retention_days{
      texts, {"backup", "retention_days", "7", [](std::string_view text) { parse_retention(text); }}};
  TextSetting backup_key_file{texts, {"backup", "key_file", ""}};
  TextSetting backup_s3_endpoint{texts, {"backup", "s3_endpoint", "", check_s3_endpoint}};
  TextSetting backup_s3_region{texts, {"backup", "s3_region", "us-east-1"}};
  TextSetting backup_s3_access_key{texts, {"backup", "s3_access_key_id", ""}};
  TextSetting backup_s3_secret_key{texts, {"backup", "s3_secret_access_key", ""}};
  Setting backup_max_log_bytes{all, {"backup", "max_log_bytes", "10737418240", 0}};

  Setting port{all, {"chttpd", "port", "5984", 0, 65535}};
  Setting request_timeout_ms{all, {"chttpd", "request_timeout_ms", "60000", 1, kMaxMilliseconds}};
  Setting idle_timeout_ms{all, {"chttpd", "idle_timeout_ms", "60000", 1, kMaxMilliseconds}};
  Setting max_request_size{all, {"chttpd", "max_http_request_size", "67108864", 1, kMaxBodyBytes, {}, true}};
  Setting max_request_memory{all, {"chttpd", "max_request_memory", "1073741824", 1 << 20}};
  Setting max_connections{all, {"chttpd", "max_connections", "30000", 16}};
  Setting compress_responses{all, {"chttpd", "compress_responses", "true", 0, 0, {"false", "true"}}};
  Setting plus_is_space{all, {"chttpd", "decode_plus_to_space", "true", 0, 0, {"false", "true"}}};
  Setting enable_cors{all, {"chttpd", "enable_cors", "false", 0, 0, {"false", "true"}}};
  Setting require_valid_user{all, {"chttpd", "require_valid_user", "false", 0, 0, {"false", "true"}}};
  Setting require_valid_user_except_for_up{
      all, {"chttpd", "require_valid_user_except_for_up", "false", 0, 0, {"false", "true"}}};

  Setting password_iterations{all, {"chttpd_auth", "iterations", "600000", 1, 100'000'000}};
  Setting min_password_iterations{all, {"chttpd_auth", "min_iterations", "0", 0, 100'000'000}};
  Setting max_password_iterations{all, {"chttpd_auth", "max_iterations", "2000000", 1, 100'000'000, {}, true}};
  Setting session_timeout_s{all, {"chttpd_auth", "timeout", "600", 1, 10 * kMaxMilliseconds / 1000}};
  Setting persistent_cookies{all, {"chttpd_auth", "allow_persistent_cookies", "true", 0, 0, {"false", "true"}}};
  Setting couchdb_cookies{all, {"chttpd_auth", "accept_couchdb_cookies", "false", 0, 0, {"false", "true"}}};
  Setting proxy_use_secret{all, {"chttpd_auth", "proxy_use_secret", "true", 0, 0, {"false", "true"}}};
  TextSetting users_database{texts, {"chttpd_auth", "authentication_db", "_users"}};
  TextSetting password_regexp{texts, {"chttpd_auth", "password_regexp", ""}};

  Setting cors_credentials{all, {"cors", "credentials", "false", 0, 0, {"false", "true"}}};
  Setting cors_max_age_s{all, {"cors", "max_age", "600", 0}};

  Setting default_q{all, {"cluster", "q", "8", 1, 65536}};
  Setting max_q{all, {"cluster", "max_q", "997", 1, 65536}};
  Setting auto_split_bytes{all, {"cluster", "auto_split_bytes", "20000000000", 0}};
  Setting default_n{all, {"cluster", "n", "3", 1, 255}};
  Setting cluster_port{all, {"cluster", "port", "0", 0, 65535}};
  Setting lease_s{all, {"cluster", "lease_s", "5", 2, 600}};
  Setting compact_etcd{all, {"cluster", "compact_etcd", "true", 0, 0, {"false", "true"}}};
  Setting rebuild_after_ms{all, {"cluster", "rebuild_after_ms", "60000", 0, kMaxMilliseconds}};
  Setting max_moves{all, {"cluster", "max_moves", "4", 1, 16}};
  Setting move_bytes_per_second{all, {"cluster", "move_bytes_per_second", "50000000", 1000}};
  Setting max_log_bytes{all, {"cluster", "max_log_bytes", "1073741824", 0}};

  Setting maintenance_mode{all, {"couchdb", "maintenance_mode", "false", 0, 0, {"false", "true", "nolb"}}};
  Setting max_attachment_size{all, {"couchdb", "max_attachment_size", "1073741824"}};
  Setting max_document_size{all, {"couchdb", "max_document_size", "8000000", 1, kMaxBodyBytes, {}, true}};
  Setting max_json_depth{all, {"couchdb", "max_json_depth", "256", 8, 1000}};
  Setting max_partition_size{all, {"couchdb", "max_partition_size", "10737418240", 0}};
  Setting script_timeout_ms{all, {"couchdb", "os_process_timeout", "5000", 1, kMaxMilliseconds}};
  Setting users_security_editable{all, {"couchdb", "users_db_security_editable", "false", 0, 0, {"false", "true"}}};
  TextSetting users_database_suffix{texts, {"couchdb", "users_db_suffix", "_users"}};
  TextSetting server_uuid{texts, {"couchdb", "uuid", "", check_uuid_text}};

  Setting max_search_hits{all, {"dreyfus", "max_limit", "200"}};
  Setting max_partition_search_hits{all, {"dreyfus", "max_limit_partitions", "2000"}};

  Setting log_format{all, {"log", "format", "text", 0, 0, {"text", "json"}}};
  Setting slow_query_ms{all, {"log", "slow_query_ms", "1000", 0, kMaxMilliseconds}};
  Setting log_level{all,
                    {"log",
                     "level",
                     "info",
                     0,
                     0,
                     {"debug", "info", "notice", "warning", "warn", "error", "err", "critical", "crit", "alert",
                      "emergency", "emerg", "none", "off"}}};

  Setting default_index_scope{all, {"partitions", "default_index_scope", "database", 0, 0, {"database", "global"}}};
  Setting max_partitioned_indexes{all, {"partitions", "max_indexes", "10", 0}};
  Setting max_global_indexes{all, {"partitions", "max_global_indexes", "infinity", 0}};
  Setting max_partition_find_rows{all, {"partitions", "max_find_rows", "2000"}};
  Setting partition_timeout_ms{all, {"partitions", "query_timeout_ms", "5000", 1, kMaxMilliseconds}};

  Setting max_partition_rows{all, {"query_server_config", "partition_query_limit", "2000"}};
  Setting reduce_limit{all, {"query_server_config", "reduce_limit", "true", 0, 0, {"false", "true"}}};

  Setting default_rate_limit{all, {"rate_limits", "_default", "0", 0, 1'000'000'000}};

  Setting enable_tls{all, {"ssl", "enable", "false", 0, 0, {"false", "true"}}};
  Setting tls_port{all, {"ssl", "port", "6984", 0, 65535}};
  Setting allow_plain_http{all, {"ssl", "allow_plain_http", "false", 0, 0, {"false", "true"}}};
  Setting verify_client_certificates{all, {"ssl", "verify_ssl_certificates", "false", 0, 0, {"false", "true"}}};
  Setting require_client_certificate{all, {"ssl", "fail_if_no_peer_cert", "false", 0, 0, {"false", "true"}}};

  TextSetting replication_allowed_hosts{texts, {"replicator", "allowed_hosts", ""}};
  TextSetting iam_token_url{texts, {"replicator", "iam_token_url", "https://iam.cloud.ibm.com/identity/token"}};
  Setting checkpoint_interval_ms{all, {"replicator", "checkpoint_interval", "30000", 1, kMaxMilliseconds}};
  Setting replication_timeout_ms{all, {"replicator", "connection_timeout", "30000", 100, kMaxMilliseconds}};
  Setting replication_turn_ms{all, {"replicator", "interval", "60000", 1, kMaxMilliseconds}};
  Setting max_replication_backoff_ms{all, {"replicator", "max_backoff_ms", "3600000", 1, kMaxMilliseconds}};
  Setting max_replication_jobs{all, {"replicator", "max_jobs", "500", 0, 10'000}};
  Setting min_replication_backoff_ms{all, {"replicator", "min_backoff_ms", "5000", 1, kMaxMilliseconds}};
  Setting replication_retries{all, {"replicator", "retries_per_request", "5", 0, 100}};
  Setting verify_certificates{all, {"replicator", "verify_ssl_certificates", "true", 0, 0, {"false", "true"}}};
  Setting replication_batch_size{all, {"replicator", "worker_batch_size", "500", 1, 10'000}};

  Setting cache_size{all, {"storage", "cache_size", "0", 0}};
  Setting uuid_algorithm{
      all, {"uuids", "algorithm", "sequential", 0, 0, {"sequential", "random", "utc_random", "utc_id", "uuid_v7"}}};
  TextSetting utc_id_suffix{texts, {"uuids", "utc_id_suffix", "", check_uuid_text}};
  Setting max_uuids{all, {"uuids", "max_count", "1000", 1, 1'000'000}};
};

}  // namespace sectional
