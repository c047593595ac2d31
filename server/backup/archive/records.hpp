#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time_source.hpp"
#include "model/routing.hpp"

// What an `Archive` holds. A *chain* is one unbroken stretch of a shard's log, in segments, with the bases from which a
// restore can start to follow it. Times in names are milliseconds since 1970.
//
//     nodes/NODE                      a `Heartbeat`, the only file that is ever replaced
//     catalog/server.settings.TIME    the settings
//     catalog/DB.description.TIME     a `Description` of the database with that uuid
//     catalog/DB.deleted.TIME         says that it was deleted by then
//     catalog/DB.base.…               a `Base`, written once its parts are
//     catalog/DB.end.CHAIN            the last `Progress` of a chain whose shard is gone
//     data/DB/CHAIN/base.TIME.PART    a part of a snapshot
//     data/DB/CHAIN/log.…             a `Segment`

namespace sectional::backups {

/// A place in a shard's log. The commit time tells it from the same position in a history that was rolled back.
struct LogPoint {
  std::uint64_t position = 0;
  /// That of the latest entry up to there that has one.
  WallTime time;

  auto operator<=>(const LogPoint&) const = default;
};

/// What a database is, apart from its documents. The last six members are the bodies that their routes take.
struct Description {
  std::string name;
  bool partitioned = false;
  bool global_by_default = false;
  std::uint64_t shards = 0;
  /// The database's `n`, or 0 for the server's default.
  std::uint64_t copies = 0;
  std::string security;
  std::string revs_limit;
  std::string purged_infos_limit;
  std::string expiry = R"({"rules":[]})";
  std::string auto_purge = "{}";
  std::string quotas = R"({"partitions":{}})";

  bool operator==(const Description&) const = default;
};

/// A state of a shard from which its chain goes on.
struct Base {
  enum class Kind {
    /// The shard was created empty.
    empty,
    /// Resharding made it from the ends of the `sources`.
    resharded,
    snapshot,
  };

  std::string database;
  std::string chain;
  std::uint32_t shard = 0;
  HashRange range{};
  Kind kind = Kind::empty;
  /// The earliest moment that can be restored from it. It is 0 for one that was resharded.
  WallTime time;
  std::uint64_t position = 0;
  /// How many files a snapshot has, and their size.
  std::uint64_t parts = 0;
  std::uint64_t bytes = 0;
  /// The numbers of shards. This is the record's content, and all else is in its name.
  std::vector<std::uint32_t> sources;

  std::string name() const;
  static std::optional<Base> of_name(std::string_view name);
  std::string part_name(std::uint64_t part) const;
};

/// A file with the entries that follow `after`, through `last`.
struct Segment {
  LogPoint after;
  LogPoint last;

  std::string name(const std::string& database, const std::string& chain) const;
  static std::optional<Segment> of_name(std::string_view name);
};

/// How far a chain goes.
struct Progress {
  std::string database;
  std::string chain;
  std::uint32_t shard = 0;
  LogPoint reached;
  /// Every write to the shard that was acknowledged before this time is in the chain.
  WallTime until;
  /// What it costs to follow the chain from its newest base, in bytes.
  std::uint64_t weight = 0;
  /// Whether the shard has been resharded or deleted, and the chain has its last entry.
  bool has_ended = false;
  /// False while the chain's first snapshot is being sent.
  bool has_base = false;

  bool is_beyond(const Progress& other) const {
    return std::tie(has_ended, reached.position, until) >
           std::tie(other.has_ended, other.reached.position, other.until);
  }
};

/// What a node writes at the end of each round. A segment counts only once a heartbeat or an end leads to it.
struct Heartbeat {
  /// A random id of the process that wrote it.
  std::string writer;
  /// When the writer will have written again, if it runs.
  WallTime expires;
  /// By their ids, the chains that the node has added to.
  std::map<std::string, Progress> chains;
  /// For the databases that the node describes, by uuid, the time of the newest description.
  std::map<std::string, WallTime> described;
};

/// By `section/key`.
using SavedSettings = std::map<std::string, std::string>;

namespace names {
inline const std::string kNodes = "nodes";
inline const std::string kCatalog = "catalog";
inline const std::string kData = "data";
/// Takes the place of a database's uuid.
inline const std::string kServer = "server";
inline const std::string kSettings = "settings";
inline const std::string kDescription = "description";
inline const std::string kDeleted = "deleted";
inline const std::string kBase = "base";
inline const std::string kEnd = "end";

std::string of_record(const std::string& database, const std::string& kind, WallTime time);
std::string of_end(const Progress& progress);
std::string of_chain(const std::string& database, const std::string& chain);
/// The pieces between the dots of a file's own name.
std::vector<std::string_view> pieces(std::string_view name);
std::optional<WallTime> time_in(std::string_view piece);
}  // namespace names

/// Records are JSON. `decode` throws `data_corruption`.
template <class Record>
std::string encode(const Record& record);
template <class Record>
Record decode(const std::string& text);

}  // namespace sectional::backups
