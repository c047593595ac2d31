#include "model/ids.hpp"

#include "base/text.hpp"

namespace sectional {
namespace {

constexpr std::size_t kMaxDatabaseName = 238;
/// Ids are limited because each is repeated in several storage keys.
constexpr std::size_t kMaxIdBytes = 7168;

Error illegal_id(const std::string& reason) {
  return Error::illegal_id("illegal_docid", reason);
}

/// Why no partition can have this key, or null if one can.
const char* fault_of_key(std::string_view text) {
  if (text.empty()) return "Partition must not be empty";
  if (text.starts_with('_')) return "Partition must not start with an underscore";
  if (text.find(':') != std::string_view::npos) return "Partition must not contain a colon";
  return is_utf8(text) ? nullptr : "Partition must be valid UTF-8";
}

std::optional<Error> plain_id_error(std::string_view id) {
  if (id.empty()) return illegal_id("Document id must not be empty");
  if (id.starts_with('_')) return illegal_id("Only reserved document ids may start with underscore.");
  return std::nullopt;
}

}  // namespace

PartitionKey PartitionKey::parse(std::string_view text) {
  if (const auto* fault = fault_of_key(text)) throw Error::illegal_id("illegal_partition", fault);
  return PartitionKey(text);
}

std::optional<PartitionKey> PartitionKey::try_parse(std::string_view text) {
  return fault_of_key(text) == nullptr ? std::optional(PartitionKey(text)) : std::nullopt;
}

std::optional<PartitionKey> PartitionKey::of_document(std::string_view id) {
  const auto colon = id.find(':');
  if (colon == 0 || colon == std::string_view::npos || id.starts_with('_')) return std::nullopt;
  return PartitionKey(id.substr(0, colon));
}

std::optional<Error> document_id_error(std::string_view id, bool partitioned) {
  if (id.size() > kMaxIdBytes) {
    return illegal_id("Document id is too long: the limit is " + std::to_string(kMaxIdBytes) + " bytes");
  }
  if (!is_utf8(id)) return illegal_id("Document id must be valid UTF-8");
  if (id == kDesignPrefix || id == kLocalPrefix) return illegal_id("Illegal document id `" + std::string(id) + "`");
  if (is_design_id(id) || is_local_id(id)) return std::nullopt;
  if (auto error = plain_id_error(id); error || !partitioned) return error;
  const auto colon = id.find(':');
  if (colon == std::string_view::npos) return illegal_id("Doc id must be of form partition:id");
  if (colon == 0) return Error::illegal_id("illegal_partition", "Partition must not be empty");
  return plain_id_error(id.substr(colon + 1));
}

bool is_system_database(std::string_view name) {
  return name == "_users" || name == "_replicator" || name == "_global_changes" || name == kAuditDatabase;
}

void check_database_name(std::string_view name) {
  if (is_system_database(name)) return;
  const auto illegal = [&](const std::string& why) {
    return Error::invalid("illegal_database_name", "Name: '" + excerpt(name) + "'. " + why);
  };
  if (name.size() > kMaxDatabaseName) {
    throw Error::invalid("database_name_too_long",
                         "A name has at most " + std::to_string(kMaxDatabaseName) + " characters.");
  }
  if (name.empty() || name[0] < 'a' || name[0] > 'z' ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_$()+-/") != std::string_view::npos) {
    throw illegal(
        "Only lowercase characters (a-z), digits (0-9), and any of the characters _, $, (, ), +, -, and / are "
        "allowed. Must begin with a letter.");
  }
}

}  // namespace sectional
