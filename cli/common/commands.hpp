#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// The commands other than `serve`, each with its arguments. `main.cpp` fills those in. Each returns the exit status.

namespace sectional {

/// The arguments that name a database, and say how to reach its server. An empty one was not given.
struct DatabaseOptions {
  /// The server's URL. If it is empty, `SECTIONAL_URL` is used.
  std::string url;
  /// The file with the password, for a URL that names only a user. If it is empty, `password_variable` is used.
  std::string password_file;
  /// The file of the certificate authorities to trust, in place of the system's.
  std::string ca_file;
  std::string name;
  /// The argument that gave the URL, and the variable that may hold its password.
  std::string url_flag = "--url";
  std::string password_variable = "SECTIONAL_PASSWORD";
};

/// The arguments that name a file of records.
struct FileOptions {
  std::string path;
  std::optional<std::string> delimiter;
  std::optional<std::uint64_t> header_line;
  std::string encoding = "UTF-8";
};

struct StatusOptions {
  /// It has no name.
  DatabaseOptions server;
  bool json = false;
};

/// Prints whether a server or its cluster is healthy, and what to do if not. Returns 1 if there is a problem.
int print_status(const StatusOptions& options);

struct CheckOptions {
  std::string data;
  /// The server's files of settings.
  std::vector<std::string> configs;
  bool repair = false;
  bool json = false;
};

/// Verifies the data folder of a stopped server. Returns 1 if a problem remains.
int check(const CheckOptions& options);

struct ImportOptions {
  FileOptions file;
  DatabaseOptions database;
  /// The fields that make the partition key, as `FIELD[,FIELD]`.
  std::optional<std::string> partition_by;
  std::optional<std::string> id;
  bool overwrite = false;
  bool dry_run = false;
  /// The file that gets the bad rows, or empty.
  std::string rejects;
};

/// Stores a file's records as documents. Returns 1 after bad rows.
int import_file(const ImportOptions& options);

struct ExportOptions {
  DatabaseOptions database;
  std::optional<std::string> partition;
};

/// Prints each live document, with its attachments, as a line of JSON. Returns 1 if any was too large.
int export_documents(const ExportOptions& options);

struct BackupOptions {
  DatabaseOptions database;
  std::string folder;
  std::optional<std::string> range;
};

/// Saves a database that is in use, a shard at a time. If it fails, the folder is left as it was.
int back_up(const BackupOptions& options);

/// The arguments that name a backup. An empty one was not given.
struct FromOptions {
  /// A folder, or `s3://bucket/prefix`.
  std::string location;
  std::string key_file;
  std::string s3_endpoint;
  std::string s3_region;
};

/// Reads every file of a backup. Returns 1 if any is damaged, missing or foreign.
int verify_backup(const FromOptions& options);

struct RestoreOptions {
  /// With `all`, it has no name.
  DatabaseOptions database;
  FromOptions from;
  std::optional<std::uint64_t> shards;
  bool all = false;
  bool dry_run = false;
  /// The database in the backup, if it has another name there.
  std::optional<std::string> source;
  std::optional<std::string> at;
  std::optional<std::string> partition;
  std::optional<std::string> as;
};

/// Fills new or empty databases from a backup, or puts one partition of a database back. It checks the backup and the
/// databases before it writes anything.
int restore(const RestoreOptions& options);

struct MigrateOptions {
  /// The two servers. Neither has a name.
  DatabaseOptions from{.url_flag = "--from", .password_variable = "SECTIONAL_FROM_PASSWORD"};
  DatabaseOptions to;
  /// If empty, and there is no `prefix`, all databases are meant.
  std::vector<std::string> databases;
  /// What the names of per-user databases start with, and the database that they are folded into.
  std::string prefix;
  std::string into;
  bool follow = false;
  bool check = false;
};

/// Copies databases from a CouchDB or a Cloudant, which it only reads. Returns 1 unless both sides end with the same
/// leaves, or with `check`, if anything would not work.
int migrate_server(const MigrateOptions& options);

struct AdviseOptions {
  FileOptions file;
  /// The candidate keys, each as `FIELD[,FIELD]`.
  std::vector<std::string> keys;
  std::optional<std::string> time;
  bool json = false;
};

/// Prints how well fields of a file would do as the partition key. Returns 1 after bad rows.
int advise(const AdviseOptions& options);

/// Counts are at least 1.
struct PlanOptions {
  std::optional<std::string> size;
  std::uint64_t replicas = 3;
  std::optional<std::uint64_t> nodes;
  std::optional<std::uint64_t> shards;
  bool global_queries = false;
  bool json = false;
};

/// Prints how many shards a database needs.
int plan(const PlanOptions& options);

}  // namespace sectional
