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

Error illegal_partition(const std::string& reason) {
  return Error::illegal_id("illegal_partition", reason);
}

std::optional<Error> plain_id_error(std::string_view id) {
  if (id.empty()) return illegal_id("Document id must not be empty");
  if (id.starts_with('_')) return illegal_id("Only reserved document ids may start with underscore.");
  return std::nullopt;
}

}  // namespace

PartitionKey PartitionKey::parse(std::string_view text) {
  if (text.empty()) throw illegal_partition("Partition must not be empty");
  if (text.starts_with('_')) throw illegal_partition("Partition must not start with an underscore");
  if (text.find(':') != std::string_view::npos) throw illegal_partition("Partition must not contain a colon");
  if (!is_utf8(text)) throw illegal_partition("Partition must be valid UTF-8");
  return PartitionKey(text);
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
  if (colon == 0) return illegal_partition("Partition must not be empty");
  return plain_id_error(id.substr(colon + 1));
}

void check_database_name(std::string_view name) {
  if (name == "_users" || name == "_replicator" || name == "_global_changes") return;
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
