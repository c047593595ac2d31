#include "server/rights/security.hpp"

#include <algorithm>
#include <array>

#include "base/crypto/crypto.hpp"
#include "base/json/json_writer.hpp"
#include "base/near_miss.hpp"
#include "base/text.hpp"

namespace sectional {
namespace {

Error malformed(const std::string& path, const char* expected) {
  return Error::bad_request("In the security object, `" + excerpt(path) + "` must be " + expected + ".");
}

/// A missing list is empty.
std::set<std::string, std::less<>> strings_of(JsonView list, const std::string& path) {
  if (list && !list.is_array_of_strings()) throw malformed(path, "an array of strings");
  const auto strings = list.strings();
  return {strings.begin(), strings.end()};
}

unsigned rights_of_cloudant_role(std::string_view role) {
  if (role == "_reader") return Rights::read;
  if (role == "_writer") return Rights::write | Rights::checkpoint;
  if (role == "_admin") return Rights::kAdmin;
  if (role == "_design") return Rights::design;
  if (role == "_replicator") return Rights::checkpoint;
  if (role == "_security") return Rights::read_security | Rights::write_security;
  if (role == "_db_updates" || role == "_shards") return 0;
  throw Error::bad_request("`" + excerpt(role) +
                           "` is not a role. Use _reader, _writer, _admin, _design, _replicator or _security.");
}

constexpr auto kTopNames =
    std::to_array<std::string_view>({"admins", "members", "cloudant", "partition_members", "couchdb_auth_only"});
constexpr auto kGroupNames = std::to_array<std::string_view>({"names", "roles"});
/// Top-level members that were probably meant to restrict access, if they stand beside an empty `members`.
constexpr auto kStrayNames = std::to_array<std::string_view>({"names", "roles", "readers"});

/// `readers` is the name that CouchDB had for members at first, and still obeys.
std::string members_name(JsonView security) {
  return !security["members"] && security["readers"] ? "readers" : "members";
}

std::string unknown_member(const std::string& path, std::string_view advice) {
  return "In the security object, `" + excerpt(path) + "` is unknown. " + std::string(advice);
}

std::string misspelt_member(const std::string& prefix, const std::string& name, std::string_view meant) {
  return unknown_member(prefix + name, "Did you mean `" + prefix + std::string(meant) + "`?");
}

/// Describes a misspelt member of a group. If the group names nobody, any unknown member counts as a mistake; otherwise
/// it may be an application's own.
std::optional<std::string> misspelling_in_group(JsonView group, const std::string& path) {
  const bool names_nobody = group["names"].size() + group["roles"].size() == 0;
  for (const auto& member : group.members()) {
    const auto name = member.name.as_string();
    if (const auto meant = near_miss(name, kGroupNames)) return misspelt_member(path + ".", name, *meant);
    if (names_nobody && std::ranges::count(kGroupNames, name) == 0) {
      return unknown_member(path + "." + name, "`" + path + "` lists `names` and `roles`.");
    }
  }
  return std::nullopt;
}

/// Describes the first misspelt or misplaced member. `looks_public` is whether the object would be public without it.
std::optional<std::string> misspelling_in(JsonView security, bool looks_public) {
  const auto members = members_name(security);
  for (const auto& member : security.members()) {
    const auto name = member.name.as_string();
    if (name == "admins" || name == members) {
      if (auto misspelling = misspelling_in_group(member.value, name)) return misspelling;
    } else if (const auto meant = near_miss(name, kTopNames)) {
      return misspelt_member("", name, *meant);
    } else if (looks_public && (std::ranges::count(kStrayNames, name) != 0 || near_miss(name, kStrayNames))) {
      return unknown_member(name, "Name the members in `" + members + ".names` and `" + members + ".roles`.");
    }
  }
  return std::nullopt;
}

}  // namespace

bool is_server_admin(const UserContext& user) {
  return std::ranges::find(user.roles, kAdminRole) != user.roles.end();
}

std::string user_context_json(const UserContext& user, std::string_view database) {
  return json_object([&](JsonWriter& json) {
    if (!database.empty()) json.member("db", database);
    user.name ? json.member("name", *user.name) : json.key("name").null();
    json.key("roles").array_of(user.roles);
  });
}

std::string security_etag(std::string_view json) {
  return '"' + to_hex(sha256({json})).substr(0, 32) + '"';
}

Security::Group Security::Group::parse(JsonView json, const std::string& path) {
  if (json && !json.is_object()) throw malformed(path, "an object");
  return {strings_of(json["names"], path + ".names"), strings_of(json["roles"], path + ".roles")};
}

bool Security::Group::includes(const UserContext& user) const {
  return (user.name && names.contains(*user.name)) ||
         std::ranges::any_of(user.roles, [&](const std::string& role) { return roles.contains(role); });
}

Security::Security(JsonView json) : json_(json.text()) {
  if (!json.is_object()) throw Error::bad_request("The security object must be a JSON object.");
  admins_ = Group::parse(json["admins"], "admins");
  const auto members = members_name(json);
  members_ = Group::parse(json[members], members);

  const auto couchdb_only = json["couchdb_auth_only"];
  if (couchdb_only && !couchdb_only.is_bool()) throw malformed("couchdb_auth_only", "a boolean");
  const auto cloudant = couchdb_only.is_true() ? JsonView() : json["cloudant"];
  parse_cloudant(cloudant);
  const auto partition_members = json["partition_members"];
  parse_partition_members(partition_members);
  const bool says_public =
      json.members().empty() || (json[members] && members_.names.empty() && members_.roles.empty());
  const bool looks_public = says_public && !cloudant && !partition_members;
  misspelling_ = misspelling_in(json, looks_public);
  public_ = looks_public && !misspelling_;
}

std::string Security::corrected_json() const {
  if (!misspelling_) return json_;
  return json_object([&](JsonWriter& json) {
    const auto put_group = [&](std::string_view name, const Group& group) {
      json.key(name).begin_object().key("names").array_of(group.names).key("roles").array_of(group.roles).end_object();
    };
    put_group("admins", admins_);
    const bool names_nobody = members_.names.empty() && members_.roles.empty();
    put_group("members", names_nobody ? Group{{}, {std::string(kAdminRole)}} : members_);
    for (const auto& member : JsonView(json_).members()) {
      const auto name = member.name.as_string();
      if (name != "admins" && name != "members" && !near_miss(name, kTopNames)) json.raw(member.text());
    }
  });
}

void Security::parse_cloudant(JsonView json) {
  if (json && !json.is_object()) throw malformed("cloudant", "an object");
  for (const auto& member : json.members()) {
    const auto name = member.name.as_string();
    auto& grants = name == "nobody" ? anonymous_grants_ : grants_[name];
    for (const auto& role : strings_of(member.value, "cloudant." + name)) grants |= rights_of_cloudant_role(role);
  }
}

void Security::parse_partition_members(JsonView json) {
  if (json && !json.is_object()) throw malformed("partition_members", "an object");
  for (const auto& [name, value] : json.members()) {
    if (name.equals("own")) {
      if (!value.is_bool()) throw malformed("partition_members.own", "a boolean");
      own_partition_ = value.is_true();
    } else if (name.equals("role_prefix") || name.equals("reader_role_prefix")) {
      if (!value.is_string()) throw malformed("partition_members." + name.as_string(), "a string");
      (name.equals("role_prefix") ? writer_role_prefix_ : reader_role_prefix_) = value.as_string();
    } else {
      throw malformed("partition_members", "an object with only `own`, `role_prefix` and `reader_role_prefix`");
    }
  }
  if (!writer_role_prefix_ || !reader_role_prefix_) return;
  if (writer_role_prefix_->starts_with(*reader_role_prefix_) ||
      reader_role_prefix_->starts_with(*writer_role_prefix_)) {
    throw Error::bad_request(
        "In the security object, neither of `role_prefix` and `reader_role_prefix` may start with the other, "
        "or one role would open two partitions.");
  }
}

Rights Security::rights_of(const UserContext& user) const {
  Rights rights;
  if (is_server_admin(user) || admins_.includes(user)) {
    rights.grant(Rights::kAdmin);
    return rights;
  }
  if (public_ || members_.includes(user)) rights.grant(Rights::kMember);
  if (!user.name) {
    rights.grant(anonymous_grants_);
  } else if (const auto found = grants_.find(*user.name); found != grants_.end()) {
    rights.grant(found->second);
  }
  return rights;
}

unsigned Security::member_rights(const UserContext& user, std::span<const PartitionKey> partitions) const {
  constexpr unsigned kOfReader = Rights::read | Rights::checkpoint;
  unsigned common = partitions.empty() ? 0 : kOfReader | Rights::write;
  for (const auto& partition : partitions) {
    const auto has_role = [&](const std::optional<std::string>& prefix) {
      return prefix && std::ranges::count(user.roles, *prefix + partition.text()) > 0;
    };
    if ((own_partition_ && user.name == partition.text()) || has_role(writer_role_prefix_)) continue;
    common &= has_role(reader_role_prefix_) ? kOfReader : 0;
  }
  return common;
}

std::vector<PartitionKey> Security::partitions_of(const UserContext& user) const {
  std::set<PartitionKey> keys;
  const auto add = [&](std::string_view text) {
    if (auto key = PartitionKey::try_parse(text)) keys.insert(std::move(*key));
  };
  if (own_partition_ && user.name) add(*user.name);
  for (const std::string_view role : user.roles) {
    for (const auto* prefix : {&writer_role_prefix_, &reader_role_prefix_}) {
      if (*prefix && role.starts_with(**prefix)) add(role.substr((*prefix)->size()));
    }
  }
  return {keys.begin(), keys.end()};
}

Rights Security::rights_in(const UserContext& user, std::span<const PartitionKey> partitions) const {
  auto rights = rights_of(user);
  rights.grant(member_rights(user, partitions));
  return rights;
}

Rights Security::authorise(Author& author, std::span<const PartitionKey> partitions) const {
  auto rights = rights_of(author.user);
  const auto as_member = rights.has(Rights::kMember) ? 0 : member_rights(author.user, partitions);
  rights.grant(as_member);
  author.partition_member = as_member != 0;
  author.may_write_documents = rights.has(Rights::write);
  author.may_write_design = rights.has(Rights::design);
  author.may_write_local = rights.has(Rights::checkpoint);
  return rights;
}

}  // namespace sectional
