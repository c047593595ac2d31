#include "query/index/definition.hpp"

#include "base/bytes.hpp"
#include "base/crypto/crypto.hpp"
#include "model/collation.hpp"

namespace sectional {
namespace {

IndexId digest_of(bool partitioned, std::string_view collator, std::initializer_list<std::string_view> identity) {
  std::string text = partitioned ? "p" : "g";
  put_sized(text, collator);
  for (const auto part : identity) put_sized(text, part);
  // The top bit is set so that a digest never collides with the id of a built-in index.
  return IndexId{ByteReader(sha256({text})).fixed64() | std::uint64_t{1} << 63};
}

}  // namespace

IndexDefinition::IndexDefinition(bool partitioned, std::initializer_list<std::string_view> identity)
    : id_(digest_of(partitioned, collator_version(), identity)),
      portable_id_(digest_of(partitioned, "", identity)),
      partitioned_(partitioned) {}

std::string IndexDefinition::collated(JsonView key) const {
  return collation_key(key, collation());
}

}  // namespace sectional
