#include "query/search/facets.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "query/search/index/rows.hpp"

namespace sectional::search {
namespace {

void add_count(Facets& facets, ValueCounts& field, std::string_view value, std::uint64_t count) {
  if (const auto found = field.counts.find(value); found != field.counts.end()) {
    found->second += count;
    return;
  }
  field.counts.emplace(value, count);
  std::size_t distinct = 0;
  for (const auto& each : facets.counts) distinct += each.counts.size();
  if (distinct > kMaxCountedValues) {
    throw Error::bad_request("`counts` may find at most " + std::to_string(kMaxCountedValues) +
                             " distinct values. Narrow the query, or count with a view.");
  }
}

}  // namespace

void Facets::add_document(std::span<const DocumentValue> values, Budget& budget) {
  for (auto& field : counts) {
    budget.spend(1 + values.size() / 16);
    for (const auto& value : values) {
      if (value.kind == DocumentValue::Kind::facet_text && value.field == field.field)
        add_count(*this, field, value.bytes, 1);
    }
  }
  for (auto& field : ranges) {
    budget.spend(1 + field.ranges.size() * values.size() / 64);
    for (auto& bucket : field.ranges) {
      const auto falls_in = [&](const DocumentValue& value) {
        return value.kind == DocumentValue::Kind::facet_number && value.field == field.field &&
               bucket.range.contains(decode_number(value.bytes));
      };
      if (std::ranges::any_of(values, falls_in)) ++bucket.count;
    }
  }
}

void Facets::add(const Facets& other, Budget& budget) {
  for (std::size_t field = 0; field < counts.size(); ++field) {
    for (const auto& [value, count] : other.counts.at(field).counts) {
      budget.spend();
      add_count(*this, counts[field], value, count);
    }
  }
  for (std::size_t field = 0; field < ranges.size(); ++field) {
    auto& buckets = ranges[field].ranges;
    for (std::size_t i = 0; i < buckets.size(); ++i) buckets[i].count += other.ranges.at(field).ranges.at(i).count;
  }
}

}  // namespace sectional::search
