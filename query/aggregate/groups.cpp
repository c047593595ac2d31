#include "query/aggregate/groups.hpp"

#include "base/error.hpp"
#include "model/collation.hpp"

namespace sectional::aggregate {
namespace {

constexpr std::size_t kMostGroups = 100'000;
constexpr std::ptrdiff_t kMostMebibytes = 64;
/// What the containers and the allocator take.
constexpr std::ptrdiff_t kBytesOfSpelling = 80;
constexpr std::ptrdiff_t kBytesOfGroup = 128;
constexpr std::ptrdiff_t kBytesOfTally = 64;

Error too_many_groups(const std::string& limit) {
  return Error::invalid("too_many_groups",
                        "The aggregation has more than " + limit + ". Narrow the selector, or group by fewer values.")
      .because(ErrorCause::row_limit);
}

}  // namespace

std::string Groups::Group::encode() const {
  std::string out;
  put_sized(out, key);
  for (const auto& tally : tallies) tally->encode(out);
  return out;
}

Groups::Groups(const Request& request, Budget& budget) : request_(request), budget_(budget) {
  if (request.group_by.empty()) group_of("[]");
}

void Groups::add(std::span<JsonView> values) {
  if (!request_.unwind) return add_row(values);
  const auto array = values[*request_.unwind];
  if (array && !array.is_array() && !array.is_null()) return add_row(values);
  for (const auto element : array.elements()) {
    budget_.spend();
    request_.matches.projection->fields().replace(*request_.unwind, element, values);
    add_row(values);
  }
}

void Groups::add_row(std::span<const JsonView> values) {
  key_ = '[';
  for (const auto& [name, field, bucket] : request_.group_by) {
    const auto value = bucket ? bucket->start_of(values[field]) : values[field];
    if (key_.size() > 1) key_ += ',';
    key_ += value ? value.text() : "null";
  }
  key_ += ']';
  auto& tallies = group_of(key_).tallies;
  auto bytes = key_.size();
  for (std::size_t at = 0; at < tallies.size(); ++at) {
    const auto& computed = request_.compute[at];
    const auto value = computed.function == Function::count ? JsonView() : values[computed.field];
    bytes += value.text().size();
    grow(tallies[at]->add(value));
  }
  budget_.spend(bytes / 256 + tallies.size() / 16);
}

void Groups::merge(std::string_view encoded) {
  budget_.spend(1 + encoded.size() / 32);
  ByteReader reader(encoded);
  for (const auto& tally : group_of(std::string(reader.sized())).tallies) grow(tally->merge(reader));
}

Groups::Group& Groups::group_of(const std::string& key) {
  if (const auto known = by_text_.find(key); known != by_text_.end()) return *known->second;
  const auto [entry, is_new] = groups_.try_emplace(collation_key(JsonView(key)));
  auto& group = entry->second;
  // Of equal keys, such as 1 and 1.0, the same spelling always wins.
  if (is_new || key < group.key) group.key = key;
  by_text_.emplace(key, &group);
  grow(kBytesOfSpelling + std::ssize(key));
  if (!is_new) return group;
  if (groups_.size() > kMostGroups) throw too_many_groups(std::to_string(kMostGroups) + " groups");
  for (const auto& computed : request_.compute) group.tallies.push_back(Tally::of(computed.function, computed.percent));
  grow(kBytesOfGroup + std::ssize(entry->first) + std::ssize(key) + kBytesOfTally * std::ssize(group.tallies));
  return group;
}

void Groups::grow(std::ptrdiff_t bytes) {
  bytes_ += bytes;
  if (bytes_ > kMostMebibytes << 20)
    throw too_many_groups(std::to_string(kMostMebibytes) + " MiB of groups and values");
}

}  // namespace sectional::aggregate
