#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "base/json/json_view.hpp"
#include "server/rights/author.hpp"

namespace sectional {

inline constexpr std::string_view kAdminRole = "_admin";
/// Lets a user read each node's metrics, and gives no other right.
inline constexpr std::string_view kMetricsRole = "_metrics";

bool is_server_admin(const UserContext& user);
/// The `userCtx` that design functions get. Without a database, it is the form that `/_session` shows.
std::string user_context_json(const UserContext& user, std::string_view database = {});
/// An HTTP entity tag, with its quotes, for the security object that has this text.
std::string security_etag(std::string_view json);

/// What someone may do in a database, or in one partition of it.
class Rights {
 public:
  enum Right : unsigned {
    /// Reading documents of every kind, queries and feeds.
    read = 1,
    /// Writing ordinary documents.
    write = 2,
    /// Reading and writing design documents.
    design = 4,
    /// Reading and writing local documents.
    checkpoint = 8,
    read_security = 16,
    write_security = 32,
    /// Compaction, purging and limits.
    maintain = 64,
  };
  static constexpr unsigned kMember = read | write | checkpoint | read_security;
  static constexpr unsigned kAdmin = kMember | design | write_security | maintain;

  void grant(unsigned rights) { bits_ |= rights; }
  bool has(unsigned rights) const { return (bits_ & rights) == rights; }
  bool empty() const { return bits_ == 0; }

 private:
  unsigned bits_ = 0;
};

/// A database's `_security` object, parsed. It is immutable.
///
/// It is public only if it says so in one of CouchDB's two ways: it is `{}`, or its `members` names nobody.
class Security {
 public:
  static constexpr std::string_view kAdminsOnly = R"({"members":{"roles":["_admin"]},"admins":{"roles":["_admin"]}})";

  /// Throws `bad_request`, naming the member that is wrong. A misspelt or misplaced member is only reported by
  /// `misspelling`, since stored objects may have one.
  explicit Security(JsonView json);

  /// The object as it was given, including the members that this server ignores.
  const std::string& json() const { return json_; }
  /// What is wrong, if a member is misspelt or misplaced. Such an object is never public, and must not be saved.
  const std::optional<std::string>& misspelling() const { return misspelling_; }
  /// An object that grants the same rights, and has no misspelt or misplaced member.
  std::string corrected_json() const;
  /// The user's rights in the whole database, without those that they have as a partition's member.
  Rights rights_of(const UserContext& user) const;
  bool has_partition_members() const { return own_partition_ || writer_role_prefix_ || reader_role_prefix_; }
  /// The partitions of which the user is a member, sorted.
  std::vector<PartitionKey> partitions_of(const UserContext& user) const;
  /// The user's rights in the whole database, and those that they have as a member of all these partitions.
  Rights rights_in(const UserContext& user, std::span<const PartitionKey> partitions) const;
  /// Returns `rights_in` for the author's user, and sets the author's flags by them.
  Rights authorise(Author& author, std::span<const PartitionKey> partitions) const;

 private:
  using Names = std::set<std::string, std::less<>>;

  struct Group {
    Names names;
    Names roles;

    static Group parse(JsonView json, const std::string& path);
    bool includes(const UserContext& user) const;
  };

  unsigned member_rights(const UserContext& user, std::span<const PartitionKey> partitions) const;
  void parse_cloudant(JsonView json);
  void parse_partition_members(JsonView json);

  std::string json_;
  Group admins_;
  Group members_;
  bool public_ = false;
  std::optional<std::string> misspelling_;
  /// The rights that the `cloudant` member grants to each name, and to `nobody`.
  std::map<std::string, unsigned, std::less<>> grants_;
  unsigned anonymous_grants_ = 0;
  bool own_partition_ = false;
  std::optional<std::string> writer_role_prefix_;
  std::optional<std::string> reader_role_prefix_;
};

}  // namespace sectional
